//! Whatever is done to a file, reading it gives a sound result or an error.
#![cfg(test)]

#[path = "../../../tests/support/mutations.rs"]
mod mutations;

use std::io::{Cursor, Write};

use image::{DynamicImage, ImageFormat, RgbImage};
use mutations::mutations;
use tempfile::NamedTempFile;
use trepang_footage::{curves, decode::ImageReading};
use trepang_service::config::Config;
use trepang_vision::image::Image;

const CURVES: &str = r#"{"frames":[{"frame":"a.jpg","animals":[
    {"id":1,"points":[[41,30],[47,32.5],[53,30]],"breadth_px":3}]},
    {"frame":1,"animals":[{"id":1,"points":[[1,2],[1,2],[3,4],[5,4],[7,2],[9,1],[9,9]]}]}]}"#;
const CONFIG: &str = "[camera]\ndevice = 'v'\ncalibration = 'c'\nunit = '24.5mm'\noptics = 'flat-port:8,8,1.33'\n\
    eye_size = '672x376'\n[link]\nudp = '127.0.0.1:1'\n[mounting]\npitch_deg = -60\n[pins]\nled = 'pi:4'\n";

fn saved(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn read_curves(text: &[u8]) -> anyhow::Result<Vec<Vec<curves::Curve>>> {
    curves::read(saved(text).path(), &["a.jpg".into(), "1".into()])
}

#[test]
fn mangled_curves_are_finite_or_refused() {
    read_curves(CURVES.as_bytes()).unwrap();
    for text in mutations(CURVES.as_bytes()) {
        for curve in read_curves(&text).into_iter().flatten().flatten() {
            assert!(curve.trunk.length().is_finite() && curve.breadth_px < 1e6, "{}", String::from_utf8_lossy(&text));
        }
    }
}

#[test]
fn a_spreadsheets_habits_and_absurd_nesting_are_named() {
    let cases = [
        (CURVES.replace("32.5", "32,5"), "line 2"),
        (CURVES.replace("41,30", "41;30"), "line 2"),
        (CURVES.replace("breadth_px", "Breadth px"), "should be spelt breadth_px"),
        (CURVES.replace("\"id\"", &format!("\"note\":{}", "[".repeat(1 << 20))), "recursion limit"),
    ];
    for (text, expected) in cases {
        let message = format!("{:#}", read_curves(text.as_bytes()).err().unwrap());
        assert!(message.contains(expected), "{message}");
    }
    for text in [format!("a = {}", "[".repeat(1 << 19)), format!("{}a = 1", "a.".repeat(1 << 18))] {
        let message = Config::parse(&text, ".".as_ref()).unwrap_err().to_string();
        assert!(message.contains("recurs") && message.len() < 1000, "{message:.1000}");
    }
}

#[test]
fn a_mangled_configuration_is_sound_or_refused() {
    Config::parse(CONFIG, ".".as_ref()).unwrap();
    for text in mutations(CONFIG.as_bytes()) {
        if let Ok(Config { camera, .. }) = Config::parse(&String::from_utf8_lossy(&text), "nowhere".as_ref()) {
            assert!(camera.eye_size.area() >= 256 && camera.unit.is_none_or(|unit| unit.millimetres() > 0.0));
        }
    }
}

#[test]
fn a_mangled_image_is_whole_or_refused() {
    let picture = DynamicImage::from(RgbImage::from_fn(6, 4, |x, y| [40 * x as u8, 60 * y as u8, 9].into()));
    let (mut reading, mut out) = (ImageReading::new(true).unwrap(), Image::default());
    for format in [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Tiff, ImageFormat::Bmp, ImageFormat::Pnm] {
        let mut seed = Cursor::new(Vec::new());
        picture.write_to(&mut seed, format).unwrap();
        for bytes in mutations(seed.get_ref()) {
            assert!(reading.read(saved(&bytes).path(), &mut out).is_err() || out.picture().is_some());
        }
    }
}
