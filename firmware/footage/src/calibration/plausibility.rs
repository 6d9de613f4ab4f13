//! Refuses a rig that no real pair of cameras could be.

use trepang_vision::camera::Rig;

/// The share of the baseline that may lie along the line of sight.
const MOST_FORWARD: f64 = 0.6;

pub fn check(rig: &Rig) -> Result<(), String> {
    let (frame, baseline) = (rig.size.bounds(), rig.baseline());
    for (side, camera) in [("left", &rig.left), ("right", &rig.right)] {
        let (focal, centre) = (camera.focal, camera.centre);
        if !(0.1..50.0).contains(&(focal.x / frame.extent().x)) || !(0.5..2.0).contains(&(focal.y / focal.x)) {
            return Err(format!(
                "the {side} focal length, {} by {}, is not in pixels of {}",
                focal.x, focal.y, rig.size
            ));
        }
        if (centre - frame.centre()).component_div(&frame.extent()).amax() > 0.2 {
            return Err(format!(
                "the {side} centre, ({}, {}), is far from the middle of {}",
                centre.x, centre.y, rig.size
            ));
        }
    }
    if !(5.0..=5000.0).contains(&baseline) {
        return Err(format!("the baseline is {baseline:.4} mm, not from 5 to 5000: check its unit"));
    }
    // Such a rig could be measured with, but it is nearly always a slip, and a real one can name its eyes the other way.
    if rig.is_reversed() {
        return Err(
            "the right camera lies to the left of the left one: check the baseline's sign, and the eyes' order".into(),
        );
    }
    if rig.baseline_direction().z.abs() > MOST_FORWARD {
        return Err(
            "one camera lies ahead of the other, not beside, above or below it: check the order of T's terms".into()
        );
    }
    if rig.rotation.angle() > 0.5 || !rig.rotation.matrix().sum().is_finite() {
        return Err("the cameras are turned over 0.5 rad apart; the angles must be in radians".into());
    }
    Ok(())
}
