//! Where the left camera sits on the vehicle.

use nalgebra::Rotation3;
use serde::Deserialize;
use trepang_vision::geometry::Point;

/// The vehicle's frame is forward, right, down. With no turn, the camera looks forward and is upright.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mounting {
    pub position_mm: [f64; 3],
    pub roll_deg: f64,
    /// Negative looks down.
    pub pitch_deg: f64,
    pub yaw_deg: f64,
}

impl Mounting {
    pub fn to_vehicle(&self, in_camera: Point) -> Point {
        let turn = Rotation3::from_euler_angles(
            self.roll_deg.to_radians(),
            self.pitch_deg.to_radians(),
            self.yaw_deg.to_radians(),
        );
        turn * in_camera.zxy() + Point::from(self.position_mm)
    }
}
