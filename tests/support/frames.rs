//! One simulated scene as cameras would send it, sound or with a fault.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::{path::PathBuf, sync::LazyLock};

use image::{GenericImage, RgbImage, imageops};
use serde_json::Value;
use trepang_desk::simulator::{Dive, OPTICS};
use trepang_vision::{camera::Rig, geometry::Size};
use trepang_wire::Faults;

pub const EYE: Size = Size::new(672, 376);
/// Frames of the scene, which differ only in their noise.
pub const TAKES: usize = 3;
pub const PICTURE_FAULTS: [Faults; 6] = [
    Faults::EYES_EXCHANGED,
    Faults::SAME_EYE_TWICE,
    Faults::EYE_DARK,
    Faults::FROZEN,
    Faults::ROLLED,
    Faults::MISCALIBRATED,
];

pub static SCENE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(concat!("scene-", env!("CARGO_CRATE_NAME")));
    std::fs::remove_dir_all(&folder).ok();
    dive().save(&folder, || {}).unwrap();
    folder
});

/// The labels of the scene's sea cucumbers.
static ANIMALS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let labels = scene_file("labels.json");
    labels["annotations"].as_array().unwrap().iter().filter(|label| label["length_mm"].is_number()).cloned().collect()
});

fn dive() -> Dive {
    Dive::new(8, TAKES, 1000.0, EYE).unwrap()
}

pub fn scene_file(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(SCENE.join(name)).unwrap()).unwrap()
}

/// Whether a length is that of the scene's largest animal, which is the one that [`true_trunk_model`] traces.
pub fn is_right(length_mm: f64) -> bool {
    is_length_of(largest_animal(), length_mm)
}

/// Whether a length is that of the animal at this position, in the left camera's coordinates.
pub fn is_right_at(position_mm: [i16; 3], length_mm: f64) -> bool {
    static RIG: LazyLock<Rig> = LazyLock::new(|| dive().calibrated_rig().unwrap());
    let pixel = RIG.left.project(position_mm.map(f64::from).into()).unwrap();
    let distance = |label: &&Value| {
        let [x, y, width, height]: [f64; 4] = serde_json::from_value(label["bbox"].clone()).unwrap();
        (x + width / 2.0 - pixel.x).hypot(y + height / 2.0 - pixel.y) as u64
    };
    is_length_of(ANIMALS.iter().min_by_key(distance).unwrap(), length_mm)
}

fn is_length_of(label: &Value, length_mm: f64) -> bool {
    (length_mm / label["length_mm"].as_f64().unwrap() - 1.0).abs() < 0.08
}

fn largest_animal() -> &'static Value {
    let traced = ANIMALS.iter().filter(|label| label["keypoints"].is_array());
    traced.max_by_key(|label| label["area"].as_f64().unwrap() as u64).unwrap()
}

/// A list of numbers from the label of the scene's largest animal.
pub fn largest_label(key: &str) -> Vec<f32> {
    let label = largest_animal();
    label[key].as_array().unwrap().iter().map(|value| value.as_f64().unwrap() as f32).collect()
}

/// An ONNX model that always gives the true trunk of the scene's largest animal. Emulators take seconds
/// over the shipped network, and with this one the length still comes from the pixels.
pub fn true_trunk_model() -> Vec<u8> {
    trunk_model(0.0, 1.0)
}

/// The same with only that curve's part from t = `from` to `to`, which may run on past its tips.
pub fn trunk_model(from: f64, to: f64) -> Vec<u8> {
    const SHRINK: f32 = 8.0;
    let numbers = |key| largest_label(key).into_iter().map(|value| value / SHRINK).collect::<Vec<_>>();
    let [x, y, width, height] = numbers("bbox")[..] else { panic!("a box is four numbers") };
    let controls = numbers("keypoints");
    // De Casteljau's steps, some at one end of the part and the rest at the other, give the part's control points.
    let control = |index: usize, axis: usize| {
        let start: Vec<f32> = controls.iter().copied().skip(axis).step_by(3).collect();
        let steps = (0..4).map(|step| if step < index { to as f32 } else { from as f32 });
        steps.fold(start, |values, t| values.windows(2).map(|pair| pair[0] + (pair[1] - pair[0]) * t).collect())[0]
    };
    let part = (0..5).flat_map(|index| (0..3).map(move |axis| (index, axis))).map(|(index, axis)| control(index, axis));
    let column = [x + width / 2.0, y + height / 2.0, width, height, 0.9].into_iter().chain(part);
    let input = vec![1, 3, EYE.height as u64 / SHRINK as u64, EYE.width as u64 / SHRINK as u64];
    let model = crate::onnx::Model {
        input,
        table: column.map(|value| vec![value]).collect(),
        half_precision: false,
        erratic: false,
        metadata: Vec::new(),
    };
    std::fs::read(model.save()).unwrap()
}

/// The `[camera]` section for the scene, less its devices and format.
pub fn camera_settings(calibration: &str) -> String {
    format!("[camera]\ncalibration = \"{calibration}\"\noptics = \"{OPTICS}\"\neye_size = \"{EYE}\"\n")
}

fn rolled(image: &RgbImage, right: u32, down: u32) -> RgbImage {
    let (width, height) = image.dimensions();
    RgbImage::from_fn(width, height, |x, y| image[((x + width - right) % width, (y + height - down) % height)])
}

pub fn eyes(take: usize) -> [RgbImage; 2] {
    ["left", "right"].map(|side| image::open(SCENE.join(format!("{side}/{take:04}.jpg"))).unwrap().into_rgb8())
}

pub fn side_by_side(take: usize, fault: Faults) -> RgbImage {
    let [left, right] = eyes(if fault == Faults::FROZEN { 0 } else { take });
    let eyes = match fault {
        Faults::EYES_EXCHANGED => [right, left],
        Faults::SAME_EYE_TWICE => [left.clone(), left],
        Faults::EYE_DARK => [left, imageops::brighten(&right, -200)],
        Faults::MISCALIBRATED => [left, rolled(&right, 0, 25)],
        _ => [left, right],
    };
    let mut both = RgbImage::new(2 * EYE.width as u32, EYE.height as u32);
    eyes.iter().zip([0, EYE.width as u32]).for_each(|(eye, x)| both.copy_from(eye, x, 0).unwrap());
    if fault == Faults::ROLLED { rolled(&both, 45, 0) } else { both }
}

/// `format` is as the configuration names it. Each row is followed by `padding` bytes.
pub fn encode(image: &RgbImage, format: &str, padding: usize) -> Vec<u8> {
    let (width, height) = image.dimensions();
    let ycbcr = |x: u32, y: u32| {
        let [red, green, blue] = image[(x, y)].0.map(f32::from);
        let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
        [16.0 + luma * 0.859, 128.0 + (blue - luma) * 0.496, 128.0 + (red - luma) * 0.627]
            .map(|value| value.round() as u8)
    };
    let plane = |rows: Vec<u32>, pair: &dyn Fn([u8; 3], u8) -> Vec<u8>| -> Vec<u8> {
        let row = |y| {
            (0..width).step_by(2).flat_map(move |x| pair(ycbcr(x, y), ycbcr(x + 1, y)[0])).chain(vec![0xff; padding])
        };
        rows.into_iter().flat_map(row).collect()
    };
    let rows = |step| (0..height).step_by(step).collect();
    match format {
        "yuyv" => plane(rows(1), &|[y, u, v], next| vec![y, u, next, v]),
        "uyvy" => plane(rows(1), &|[y, u, v], next| vec![u, y, v, next]),
        "grey" => plane(rows(1), &|[y, ..], next| vec![y, next]),
        "nv12" => [plane(rows(1), &|[y, ..], next| vec![y, next]), plane(rows(2), &|[_, u, v], _| vec![u, v])].concat(),
        _ => mjpeg(image),
    }
}

/// As webcams send it, with no Huffman tables.
fn mjpeg(image: &RgbImage) -> Vec<u8> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let source = turbojpeg::Image {
        pixels: &image.as_raw()[..],
        width,
        height,
        pitch: 3 * width,
        format: turbojpeg::PixelFormat::RGB,
    };
    let mut jpeg = turbojpeg::compress(source, 92, turbojpeg::Subsamp::Sub2x1).unwrap().to_vec();
    let mut at = 2;
    while jpeg[at + 1] != 0xda {
        let end = at + 2 + usize::from(u16::from_be_bytes([jpeg[at + 2], jpeg[at + 3]]));
        if jpeg[at + 1] == 0xc4 { drop(jpeg.drain(at..end)) } else { at = end }
    }
    jpeg
}
