use trepang_vision::{
    geometry::{Pixel, Size},
    image::{Format, Layout, Picture},
    motion::Motion,
};

const SIZE: Size = Size::new(1280, 720);

#[test]
fn the_pictures_slide_is_found_under_a_fixed_lamp() {
    let film = |slide: [usize; 2]| -> Vec<u8> {
        let shade = |index: usize| {
            let (x, y) = (index % SIZE.width, index / SIZE.width);
            let pebble =
                fastrand::Rng::with_seed(((x + 999 - slide[0]) / 31 * 1000 + (y + 999 - slide[1]) / 27) as u64)
                    .u8(..30);
            pebble + (200.0 - (x as f64 - 640.0).hypot(y as f64 - 360.0) / 4.0) as u8
        };
        (0..SIZE.area()).map(shade).collect()
    };
    let mut motion = Motion::default();
    let mut follow =
        |bytes: &[u8]| motion.follow(&Picture::new(bytes, Layout::packed(SIZE, Format::Grey)).unwrap().brightness());
    assert_eq!(follow(&film([0, 0])), None);
    assert!((follow(&film([47, 130])).unwrap() - Pixel::new(47.0, 130.0)).norm() < 8.0);
    assert_eq!(follow(&vec![90; SIZE.area()]), None);
}
