use trepang_vision::{
    geometry::{Pixel, Size},
    image::{Format, Layout, Picture},
    letterbox::{Letterbox, Placement},
};

fn tensor(bytes: &[u8], layout: Layout, input: Size) -> Vec<u8> {
    let mut tensor = vec![0.0; 3 * input.area()];
    Letterbox::new(input).fill(&Picture::new(bytes, layout).unwrap(), &mut tensor);
    tensor.iter().map(|value| (value * 255.0).round() as u8).collect()
}

#[test]
fn resizing_gives_opencvs_values_and_the_odd_row_of_padding_goes_below() {
    let grey = [10, 200, 33, 90, 255, 77, 0, 141, 18, 60, 250, 101, 7, 180, 129];
    let found = tensor(&grey, Layout::packed(Size::new(5, 3), Format::Grey), Size::new(3, 3));
    assert_eq!(found, [68, 60, 161, 163, 41, 121, 114, 114, 114].repeat(3));
}

#[test]
fn sizes_are_rounded_half_to_even() {
    let height = |picture| Placement::new(Size::new(1280, picture), Size::new(640, 640)).scaled.height;
    assert_eq!([height(721), height(723)], [360, 362]);
    let corner = Placement::new(Size::new(1280, 721), Size::new(640, 640)).to_picture(Pixel::new(640.0, 500.0));
    assert!((corner - Pixel::new(1279.5, 720.5)).norm() < 1e-9);
}

#[test]
fn a_jpegs_planes_give_its_colour_at_odd_sizes() {
    let layout = Layout::packed(Size::new(5, 5), Format::Planar(Size::new(2, 2)));
    let planes = [[124; 36].as_slice(), &[86; 9], &[182; 9]].concat();
    assert_eq!(tensor(&planes, layout, Size::new(1, 1)), [200, 100, 50]);
    assert!(Picture::new(&planes[1..], layout).is_none());
}

/// The same resize, one pixel at a time and in plain floating point.
#[test]
fn every_format_and_scale_agrees_with_a_plain_reference() {
    let mut rng = fastrand::Rng::with_seed(1);
    let planar = |width, height| Format::Planar(Size::new(width, height));
    for format in
        [Format::Grey, Format::Rgb, Format::Yuyv, Format::Uyvy, Format::Nv12, planar(2, 2), planar(2, 1), planar(1, 1)]
    {
        for width in [64, 128, 192, 2 * rng.usize(20..150)] {
            let (layout, input) = (Layout::packed(Size::new(width, width / 2), format), Size::new(64, 32));
            let bytes: Vec<u8> = (0..layout.bytes()).map(|_| rng.u8(..)).collect();
            let (picture, found) = (Picture::new(&bytes, layout).unwrap(), tensor(&bytes, layout, input));
            for index in 0..input.area() {
                let at = Pixel::new((index % 64) as f64 + 0.5, (index / 64) as f64 + 0.5);
                let expected = picture.rgb_at(Placement::new(layout.size, input).to_picture(at));
                let apart = |channel: usize| found[channel * input.area() + index].abs_diff(expected[channel]);
                assert!((0..3).all(|channel| apart(channel) <= 3), "{format:?} at {width}, pixel {index}");
            }
        }
    }
}

#[test]
fn a_window_shows_the_pictures_own_pixels_and_never_leaves_it() {
    let mut rng = fastrand::Rng::with_seed(2);
    for format in [Format::Grey, Format::Rgb, Format::Yuyv, Format::Nv12, Format::Planar(Size::new(2, 2))] {
        let layout = Layout::packed(Size::new(62, 41), format);
        let bytes: Vec<u8> = (0..layout.bytes()).map(|_| rng.u8(..)).collect();
        let picture = Picture::new(&bytes, layout).unwrap();
        let known = picture.window(Pixel::new(29.5, 19.5), Size::new(20, 20));
        assert_eq!(known.rgb_at(Pixel::new(7.0, 9.0)), picture.rgb_at(Pixel::new(27.0, 19.0)), "{format:?}");
        for _ in 0..200 {
            let (centre, side) = (Pixel::from_fn(|_, _| 200.0 * rng.f64() - 70.0), rng.usize(..90));
            let window = picture.window(centre, Size::new(side, side));
            assert_eq!(window.size(), Size::new(side.clamp(1, 62), side.clamp(1, 41)));
            Letterbox::new(Size::new(16, 16)).fill(&window, &mut [0.0; 3 * 16 * 16]);
        }
    }
}
