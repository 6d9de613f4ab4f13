//! Exposure and gain, through V4L2's standard controls.

use v4l::{
    Control, Device,
    control::Value,
    v4l_sys::{V4L2_CID_AUTOGAIN, V4L2_CID_EXPOSURE_ABSOLUTE, V4L2_CID_EXPOSURE_AUTO, V4L2_CID_GAIN},
};

use super::settings::Settings;

const MANUAL_EXPOSURE: i64 = 1;

/// Gives a complaint for each setting that the camera lacks.
pub fn apply(device: &Device, settings: &Settings) -> impl Iterator<Item = String> {
    let set = |id, value| device.set_control(Control { id, value: Value::Integer(value) });
    let fix = |name, (automatic, off), id, value: Option<u32>| {
        let value = value?;
        // A camera with no automatic mode has no such control either.
        set(automatic, off).ok();
        set(id, value.into()).err().map(|error| format!("the {name} was not set: {error}"))
    };
    let tenths_of_a_millisecond = settings.exposure_us.map(|microseconds| microseconds.div_ceil(100));
    let complaints = [
        fix("exposure", (V4L2_CID_EXPOSURE_AUTO, MANUAL_EXPOSURE), V4L2_CID_EXPOSURE_ABSOLUTE, tenths_of_a_millisecond),
        fix("gain", (V4L2_CID_AUTOGAIN, 0), V4L2_CID_GAIN, settings.gain),
    ];
    complaints.into_iter().flatten()
}
