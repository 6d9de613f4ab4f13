//! ROS 1's `CompressedImage`, which Foxglove shows, and which holds a file's bytes as they are.

use crate::decode::JPEG_START;

pub const NAME: &str = "sensor_msgs/CompressedImage";
pub const SCHEMA: &str = "std_msgs/Header header\nstring format\nuint8[] data\n\
    ================================================================================\n\
    MSG: std_msgs/Header\nuint32 seq\ntime stamp\nstring frame_id\n";

pub fn wrap(sequence: u32, time_ns: u64, file: &[u8]) -> Vec<u8> {
    let header = [sequence, (time_ns / 1_000_000_000) as u32, (time_ns % 1_000_000_000) as u32];
    let mut message = header.map(u32::to_le_bytes).concat();
    for field in [b"camera".as_slice(), if file.starts_with(JPEG_START) { b"jpeg" } else { b"png" }, file] {
        message.extend((field.len() as u32).to_le_bytes());
        message.extend(field);
    }
    message
}

pub fn file_in(message: &[u8]) -> Option<&[u8]> {
    let mut rest = message.get(12..)?;
    let mut field = || {
        let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        rest.split_off(..length as usize)
    };
    let (_camera, _format) = (field()?, field()?);
    field()
}
