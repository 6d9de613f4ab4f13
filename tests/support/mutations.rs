//! Seeded damage to a good file. `TREPANG_FUZZ_ROUNDS` turns the quick tests into a long run.

const TOKENS: &str = "[ ] { } < > </ : : = \n \r \t - . , ; # \" ' \\ & * ! ? | % 0 9 e9 e308 e-320 nan \0 é";

pub fn mutations(seed: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let rounds = std::env::var("TREPANG_FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    let (mut rng, tokens) = (fastrand::Rng::with_seed(4), TOKENS.split(' ').chain([" "]).collect::<Vec<_>>());
    (0..rounds).map(move |_: usize| {
        let mut bytes = seed.to_vec();
        for _ in 0..rng.usize(1..4) {
            let mut span = |longest: usize| {
                let start = rng.usize(..=bytes.len());
                start..bytes.len().min(start + rng.usize(..=longest))
            };
            let (short, long) = (span(2), span(40));
            let (place, new) = match rng.u8(..6) {
                0 => (long, Vec::new()),
                1 => (short, bytes[long].to_vec()),
                2 => (short.clone(), short.map(|_| rng.u8(..)).collect()),
                _ => (short, tokens[rng.usize(..tokens.len())].into()),
            };
            bytes.splice(place, new);
        }
        bytes
    })
}
