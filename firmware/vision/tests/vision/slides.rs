//! The picture's slide between stills that lie far apart.

use nalgebra::Rotation2;
use trepang_vision::{
    geometry::{Pixel, Size},
    image::{Format, Layout, Picture},
    motion::Motion,
};

use crate::between;

const SIZE: Size = Size::new(400, 300);

/// Pebbles under a lamp that moves with the camera.
fn still(middle: Pixel, turn: f64) -> Vec<u8> {
    const SIDE: usize = 256;
    let mut pebbles = vec![0; SIDE * SIDE];
    fastrand::Rng::with_seed(30).fill(&mut pebbles);
    let turn = Rotation2::new(turn);
    let shade = |index: usize| {
        let offset = Pixel::new((index % SIZE.width) as f64, (index / SIZE.width) as f64) - SIZE.bounds().centre();
        let place = (middle + turn * offset).map(|axis| ((axis + 5000.0) / 11.0) as usize % SIDE);
        pebbles[place.y * SIDE + place.x] / 6 + (200.0 - offset.norm() / 2.0) as u8
    };
    (0..SIZE.area()).map(shade).collect()
}

fn slide(stills: [Vec<u8>; 2]) -> Option<Pixel> {
    let mut motion = Motion::default();
    let [_, slide] = stills
        .map(|bytes| motion.follow(&Picture::new(&bytes, Layout::packed(SIZE, Format::Grey)).unwrap().brightness()));
    slide
}

#[test]
fn stills_that_overlap_by_half_are_followed_in_any_direction_and_through_a_turn() {
    let mut rng = fastrand::Rng::with_seed(31);
    for _ in 0..24 {
        let (sine, cosine) = between(&mut rng, -3.2, 3.2).sin_cos();
        let moved = Pixel::new(cosine, sine).component_mul(&SIZE.bounds().extent()) / 2.0;
        let turn = between(&mut rng, -0.13, 0.13);
        let found = slide([still(moved / 2.0, turn / 2.0), still(-moved / 2.0, -turn / 2.0)]);
        assert!(found.is_some_and(|found| (found - moved).norm() < 6.0), "{found:?} for {moved:?}, turned {turn}");
    }
}

#[test]
fn stills_with_nothing_in_common_give_no_slide() {
    for apart in 1..12 {
        assert_eq!(slide([still(Pixel::zeros(), 0.0), still(Pixel::new(450.0, 170.0) * f64::from(apart), 0.0)]), None);
    }
}
