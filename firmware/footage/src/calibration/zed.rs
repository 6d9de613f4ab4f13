//! Stereolabs' factory files, `SN*.conf`.

use nalgebra::{Rotation3, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point, Size},
};

use super::{CalibrationError, Entries};

pub const MODES: [(&str, Size); 6] = [
    ("2K", Size::new(2208, 1242)),
    ("FHD1200", Size::new(1920, 1200)),
    ("FHD", Size::new(1920, 1080)),
    ("HD", Size::new(1280, 720)),
    ("SVGA", Size::new(960, 600)),
    ("VGA", Size::new(672, 376)),
];

pub fn modes(entries: &Entries) -> impl Iterator<Item = (&'static str, Size)> {
    MODES.into_iter().filter(|(mode, _)| entries.has_section(&format!("LEFT_CAM_{mode}")))
}

pub fn rigs(entries: &Entries) -> Result<Vec<Rig>, CalibrationError> {
    modes(entries).map(|(mode, size)| rig(entries, mode, size)).collect()
}

fn rig(entries: &Entries, mode: &str, size: Size) -> Result<Rig, CalibrationError> {
    // Some generations give a value for each mode, and some one for all.
    let key = |name: &str| {
        let for_mode = format!("{name}_{mode}");
        if entries.has("STEREO", name) && !entries.has("STEREO", &for_mode) { name.to_owned() } else { for_mode }
    };
    let (left, right) = (camera(entries, "LEFT", mode)?, camera(entries, "RIGHT", mode)?);
    let baseline = entries.number("STEREO", "Baseline")?;
    let [ty, tz] = entries.or_zero("STEREO", [&key("TY"), &key("TZ")])?;
    // Unlike the offsets these are never left out, and taking a lost CV for zero would change every length.
    let [rx, cv, rz] = ["RX", "CV", "RZ"].map(|name| entries.number("STEREO", &key(name)));
    let rotation = Rotation3::new(Point::new(rx?, cv?, rz?));
    Ok(Rig { left, right, rotation, translation: Point::new(-baseline, ty, tz), size })
}

fn camera(entries: &Entries, side: &str, mode: &str) -> Result<Camera, CalibrationError> {
    let (section, full_model) = (format!("{side}_CAM_{mode}"), format!("{side}_DISTO"));
    let [fx, fy, cx, cy] = ["fx", "fy", "cx", "cy"].map(|key| entries.number(&section, key));
    let lens = if entries.has_section(&full_model) { &full_model } else { &section };
    let distortion = if entries.has(lens, "k4") && !entries.has(lens, "p1") && !entries.has(lens, "k5") {
        Distortion::Fisheye { k: entries.or_zero(lens, ["k1", "k2", "k3", "k4"])? }
    } else {
        let k = entries.or_zero(lens, ["k1", "k2", "k3", "k4", "k5", "k6"])?;
        Distortion::Rational { k, p: entries.or_zero(lens, ["p1", "p2"])? }
    };
    Ok(Camera::new(Vector2::new(fx?, fy?), Pixel::new(cx?, cy?), distortion))
}
