//! Writes a calibration as OpenCV's FileStorage JSON, with the unit and optics that OpenCV's own files lack.

use serde_json::{Value, json};

use super::fit::Fit;

pub fn text(fit: &Fit, optics: &str) -> String {
    let rig = fit.rig();
    let mut file = json!({
        "trepang_calibration": 1,
        "unit": "mm",
        "optics": optics,
        "image_width": rig.size.width,
        "image_height": rig.size.height,
        "R": matrix(3, rig.rotation.matrix().transpose().as_slice()),
        "T": matrix(3, rig.translation.as_slice()),
    });
    for (eye, &[fx, fy, cx, cy, k1, k2, p1, p2, k3, k4]) in (1..).zip(fit.lenses()) {
        file[format!("K{eye}")] = matrix(3, &[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]);
        file[format!("D{eye}")] = matrix(1, &[k1, k2, p1, p2, k3, k4, 0.0, 0.0]);
    }
    format!("{file:#}\n")
}

/// `data` runs row by row.
fn matrix(rows: usize, data: &[f64]) -> Value {
    json!({"type_id": "opencv-matrix", "rows": rows, "cols": data.len() / rows, "dt": "d", "data": data})
}
