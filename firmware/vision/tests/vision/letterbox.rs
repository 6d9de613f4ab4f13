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
