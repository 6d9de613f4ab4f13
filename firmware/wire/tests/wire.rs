//! The bytes here were worked out from `docs/wire.md` alone, not by this crate.
#![cfg(test)]

use std::process::Command;

use trepang_wire::*;

fn pinned() -> Vec<(Packet, Vec<u8>)> {
    let messages = [
        (
            Message::Status(Status {
                version: 1,
                boot_id: 0xdead_beef,
                time_ms: 61_000,
                state: State::Measuring,
                faults: Faults::FROZEN | Faults::BAD_FRAME,
                provider: Provider::TensorrtFp16,
                frame_rate: Tenths(299),
                frames_dropped: 3,
                packets_dropped: 4,
                over_capacity: 5,
                animals: 6,
                measured: 5,
                mean_length_mm: Tenths(1666),
                vehicle_frame: true,
                transect: 7,
                temperature_c: -2,
            }),
            "000302010801efbeadde48ee01040104010105042b01030101020401010205010102060101020501010482060707fe0189adc3c700",
        ),
        (
            Message::Sighting(Sighting {
                time_ms: 61_200,
                track: 7,
                position_mm: Position { x: -120, y: 45, z: 860 },
                heading_deg: 135,
                length_mm: Tenths(1521),
                sigma_mm: Tenths(40),
                breadth_mm: 41,
                flags: Flags::CUT_OFF,
            }),
            "000602010110ef01020701010488ff2d075c0387f105280329010531645ab300",
        ),
        (
            Message::Animal(Animal {
                boot_id: 0xdead_beef,
                track: 7,
                time_ms: 60_000,
                transect: 2,
                length_mm: Tenths(1513),
                sigma_mm: Tenths(31),
                breadth_mm: Tenths(402),
                views: 12,
                flags: Flags::empty(),
            }),
            "0009020102efbeadde0701010360ea01020204e9051f0492010c0101054b47651400",
        ),
        (
            Message::TimeReply { controller_time: 0x1122_3344_5566_7788, time_ms: 9 },
            "000d020103887766554433221109010105f337ce5400",
        ),
        (Message::TimeRequest { controller_time: 0x1122_3344_5566_7788 }, "00100201048877665544332211581cd3f900"),
        (Message::Start, "0008020105b2c8b49500"),
        (Message::Stop, "00080201060899bd0c00"),
        (Message::Transect { number: 513 }, "000a0201070102f08504f600"),
        (Message::Rate { per_second: 200 }, "0009020108c82abde9d700"),
        (Message::Acknowledge { boot_id: 0xdead_beef, track: 7 }, "0009020109efbeadde07010105c92da05400"),
    ];
    messages.map(|(message, hex)| (Packet { sequence: 0x0102, message }, bytes(hex))).into()
}

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn decode(line: &[u8]) -> Vec<Result<Packet, Error>> {
    let mut decoder = Decoder::new();
    line.iter().filter_map(|&byte| decoder.feed(byte)).collect()
}

#[test]
fn every_message_has_its_pinned_bytes() {
    for (packet, bytes) in pinned() {
        assert_eq!(packet.encode(&mut [0; MAX_FRAME]).unwrap(), bytes, "{packet:?}");
        assert_eq!(decode(&bytes), [Ok(packet)]);
    }
}

#[test]
fn a_sighting_is_32_bytes_whatever_it_holds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let sighting = Sighting {
            time_ms: rng.u32(..),
            track: rng.u32(..),
            position_mm: Position { x: rng.i16(..), y: rng.i16(..), z: rng.i16(..) },
            heading_deg: rng.u8(..),
            length_mm: Tenths(rng.u16(..)),
            sigma_mm: Tenths(rng.u16(..)),
            breadth_mm: rng.u8(..),
            flags: Flags::from_bits_retain(rng.u16(..)),
        };
        let (packet, mut frame) =
            (Packet { sequence: rng.u16(..), message: Message::Sighting(sighting) }, [0; MAX_FRAME]);
        let line = packet.encode(&mut frame).unwrap();
        assert_eq!((line.len(), decode(line)), (32, vec![Ok(packet)]));
    }
}

#[test]
fn any_changed_dropped_or_added_byte_costs_at_most_its_own_packet() {
    let all = pinned();
    let ((before, before_bytes), (after, after_bytes)) = (&all[1], &all[2]);
    for (packet, sound) in &all {
        for at in 0..sound.len() {
            let splice = |new: &[u8], removed| [&sound[..at], new, &sound[at + removed..]].concat();
            let changed = (0..=255).flat_map(|byte| [splice(&[byte], 1), splice(&[byte], 0)]);
            for damaged in changed.chain([splice(&[], 1)]) {
                let heard: Vec<_> =
                    decode(&[&before_bytes[..], &damaged, after_bytes].concat()).into_iter().flatten().collect();
                assert!(
                    heard == [*before, *after] || heard == [*before, *packet, *after],
                    "{damaged:02x?} gave {heard:?}"
                );
            }
        }
    }
}

#[test]
fn noise_invents_nothing_and_hides_nothing() {
    let (mut rng, (packet, bytes)) = (fastrand::Rng::with_seed(2), pinned().remove(2));
    for _ in 0..2000 {
        let top = [3, 127, 255][rng.usize(..3)];
        let noise: Vec<u8> = (0..rng.usize(..400)).map(|_| rng.u8(..=top)).collect();
        assert_eq!(decode(&[noise, bytes.clone()].concat()).into_iter().flatten().collect::<Vec<_>>(), [packet]);
    }
}

#[test]
fn a_new_kind_is_passed_over_but_another_version_is_refused() {
    let (sighting, line) = pinned().remove(1);
    let (new_kind, version_two) = (bytes("00020109636162633bb2689900"), bytes("0002010109026162639184775b00"));
    assert_eq!(decode(&[new_kind, line.clone()].concat()), [Err(Error::Unknown), Ok(sighting)]);
    assert_eq!(decode(&[version_two, line].concat()), [Err(Error::Version(2)); 2]);
}

#[test]
fn a_value_that_does_not_fit_is_sent_as_none() {
    for value in [f64::NAN, f64::INFINITY, -1.0, 6553.6] {
        assert_eq!(Tenths::new(Some(value)).get(), None);
    }
    assert_eq!(Tenths::new(Some(152.06)).get(), Some(152.1));
    assert_eq!(Position::new(Some([0.0, 0.0, 40_000.0])).get(), None);
    assert_eq!(Position::new(Some([-1.6, 1.4, 900.0])).get(), Some([-2, 1, 900]));
}

#[test]
fn acoustic_summaries_have_their_pinned_bytes_and_are_never_all_zero() {
    let Message::Status(status) = pinned()[0].0.message else { panic!("the first is a status") };
    assert_eq!((status.summary_8(), status.summary_2()), ([0x9c, 6, 0, 5, 0, 0x82, 6, 0xfe], [0xd1, 6]));
    assert_eq!((Status::default().summary_8()[0], Status::default().summary_2()[0]), (0x80, 0x80));
}

/// The C decoder's reading of a line, and its own bytes for each command.
fn run_c(line: &[u8]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let (program, input) = (folder.path().join("print"), folder.path().join("line"));
    let strict = [
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pedantic",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover",
    ];
    assert!(
        Command::new("cc")
            .args(strict)
            .args(["c/trepang.c", "c/print.c", "-o"])
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    std::fs::write(&input, line).unwrap();
    let output = Command::new(program)
        .env("ASAN_OPTIONS", "detect_leaks=0")
        .stdin(std::fs::File::open(input).unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn the_c_decoder_reads_the_rust_encoder_through_noise_and_its_commands_match() {
    let (mut rng, all) = (fastrand::Rng::with_seed(3), pinned());
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let (mut line, mut expected) = (Vec::new(), all[4..].iter().map(|(_, bytes)| hex(bytes)).collect::<Vec<_>>());
    let readings = [
        "258 status 1 3735928559 61000 1 260 4 299 3 4 5 6 5 1666 7 -2 1",
        "258 sighting 61200 7 -120 45 860 135 1521 40 41 1",
        "258 animal 3735928559 7 60000 2 1513 31 402 12 0",
        "258 time 1234605616436508552 9",
    ];
    for _ in 0..2000 {
        let kind = rng.usize(..readings.len());
        let mut bytes = all[kind].0.encode(&mut [0; MAX_FRAME]).unwrap().to_vec();
        let at = rng.usize(1..bytes.len() - 1);
        match rng.u8(..4) {
            0 => bytes[at] ^= rng.u8(1..),
            1 => drop(bytes.remove(at)),
            _ => expected.push(readings[kind].to_owned()),
        }
        line.extend((0..rng.usize(..100)).map(|_| rng.u8(..)).chain(bytes));
    }
    assert_eq!(run_c(&line), expected);
}
