//! The ways in which files spell a lens of OpenCV's model.

use nalgebra::Vector2;
use trepang_vision::{camera::Camera, geometry::Pixel};

use super::{CalibrationError, Side, Storage, matrices};

const MATRIX: [&str; 10] =
    ["K", "M", "CM", "mtx", "cameraMatrix", "camMatrix", "camMats", "intrinsic", "intrinsics", "intrinsicMatrix"];
const TERMS: [&str; 9] = [
    "D",
    "dist",
    "distCoeff",
    "distCoeffs",
    "distCoefs",
    "distortion",
    "distortionCoeff",
    "distortionCoeffs",
    "distortionCoefficients",
];
/// VIAME's keys for distortion, in OpenCV's order. Only the first four are always there.
const VIAME_TERMS: [&str; 8] = ["k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"];
const VIAME_REQUIRED_TERMS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// A matrix and a vector whose keys name their side, such as `K1` and `D1`.
    Matrices,
    /// A key for each number, such as `fx_left`.
    Viame,
    /// Bouguet's toolbox for MATLAB: `fc_left`, `cc_left` and `kc_left`.
    Bouguet,
    /// A file of one camera, whose keys name no side.
    Single,
}

impl Spelling {
    /// How `file` spells the lens of that side, if its keys name one.
    pub fn of(file: &Storage, side: Side) -> Option<Self> {
        if file.has(&with_side(&MATRIX, side)) {
            Some(Self::Matrices)
        } else if file.has(&[format!("fx_{side}")]) {
            Some(Self::Viame)
        } else {
            file.has(&bouguet_keys("fc", side)).then_some(Self::Bouguet)
        }
    }

    pub fn dialect(self) -> &'static str {
        match self {
            Self::Matrices | Self::Single => "OpenCV",
            Self::Viame => "VIAME",
            Self::Bouguet => "MATLAB",
        }
    }

    pub fn read(self, file: &Storage, side: Side) -> Result<Camera, CalibrationError> {
        let model = file.find(&["distortion_model"])?;
        match self {
            Self::Matrices => {
                matrices::camera(file.get(&with_side(&MATRIX, side))?, file.get(&with_side(&TERMS, side))?, model)
            }
            Self::Single => matrices::camera(file.get(&MATRIX)?, file.get(&TERMS)?, model),
            Self::Viame => viame(file, side),
            Self::Bouguet => bouguet(file, side),
        }
    }
}

pub fn is_single(file: &Storage) -> bool {
    file.has(&MATRIX) && file.has(&TERMS)
}

/// No two programs agree on the keys, but nearly all join a side to one of a few words.
fn with_side(words: &[&str], side: Side) -> Vec<String> {
    let marks = match side {
        Side::Left => ["1", "L", "left"],
        Side::Right => ["2", "R", "right"],
    };
    let joined = |word| marks.map(|mark| [format!("{word}{mark}"), format!("{mark}{word}")]);
    words.iter().flat_map(joined).flatten().collect()
}

fn viame(file: &Storage, side: Side) -> Result<Camera, CalibrationError> {
    let key = |name: &str| [format!("{name}_{side}")];
    let number = |name: &str| file.get(&key(name))?.numbers().map(|[number]| number);
    if let Some(skew) = file.find(&key("skew"))? {
        matrices::refuse_skew(number("skew")?, skew)?;
    }
    let mut terms = Vec::new();
    for (index, name) in VIAME_TERMS.into_iter().enumerate() {
        let is_left_out = index >= VIAME_REQUIRED_TERMS && !file.has(&key(name));
        terms.push(if is_left_out { 0.0 } else { number(name)? });
    }
    let focal = Vector2::new(number("fx")?, number("fy")?);
    let centre = Pixel::new(number("cx")?, number("cy")?);
    Ok(Camera::new(focal, centre, matrices::rational(&terms)))
}

/// VIAME's users keep the toolbox's variables in a structure called `Cal`.
fn bouguet_keys(name: &str, side: Side) -> [String; 2] {
    [format!("{name}_{side}"), format!("Cal/{name}_{side}")]
}

/// Unlike MATLAB's own calibrator, the toolbox counts pixels from 0 and orders its terms as OpenCV does.
fn bouguet(file: &Storage, side: Side) -> Result<Camera, CalibrationError> {
    let get = |name| file.get(&bouguet_keys(name, side));
    let focal = Vector2::from(get("fc")?.numbers()?);
    let centre = Pixel::from(get("cc")?.numbers()?);
    if let Some(skew) = file.find(&bouguet_keys("alpha_c", side))? {
        let [share_of_focal] = skew.numbers()?;
        matrices::refuse_skew(share_of_focal * focal.x, skew)?;
    }
    Ok(Camera::new(focal, centre, matrices::rational(&get("kc")?.numbers::<5>()?)))
}
