//! The columns of `animals.csv`, and what the camera writes in them.

use super::Animal;

pub const COLUMNS: [&str; 15] = [
    "track",
    "length_mm",
    "sigma_mm",
    "breadth_mm",
    "views",
    "flags",
    "utc",
    "time_s",
    "transect",
    "latitude_deg",
    "longitude_deg",
    "depth_m",
    "frame",
    "size_class",
    "weight_g",
];

/// The columns in millimetres.
pub const LENGTHS: [&str; 3] = ["length_mm", "sigma_mm", "breadth_mm"];

/// Empty for a column that the camera does not fill.
pub fn measured_cell(animal: &Animal, column: &str) -> String {
    let stamp = animal.stamp;
    match column {
        "track" => animal.track.to_string(),
        "length_mm" => decimal(animal.length_mm, 1),
        "sigma_mm" => decimal(animal.sigma_mm, 1),
        "breadth_mm" => decimal(animal.breadth_mm, 1),
        "views" => animal.views.to_string(),
        "flags" => inert(&animal.flags),
        "utc" => stamp.utc.map(|utc| format!("{utc:.3}")).unwrap_or_default(),
        "time_s" => decimal(Some(stamp.time_s), 3),
        "transect" => stamp.transect.to_string(),
        "latitude_deg" => decimal(stamp.vehicle.and_then(|fix| fix.latitude_deg), 7),
        "longitude_deg" => decimal(stamp.vehicle.and_then(|fix| fix.longitude_deg), 7),
        "depth_m" => decimal(stamp.vehicle.map(|fix| fix.depth_m), 2),
        "frame" => inert(&animal.frame),
        _ => String::new(),
    }
}

fn decimal(value: Option<f64>, decimals: usize) -> String {
    value.map(|value| format!("{value:.decimals$}")).unwrap_or_default()
}

/// Keeps a spreadsheet from running a name as a formula.
fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{}", if is_formula { "'" } else { "" }, text.replace(char::is_control, " "))
}
