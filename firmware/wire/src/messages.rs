//! The messages. Every integer has a fixed width, so each kind of message has one size.

use postcard::fixint::le;
use serde::{Deserialize, Serialize};

use crate::{Faults, Flags, Position, Tenths};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    /// Counts the sender's packets and wraps. A gap means that the line lost some.
    #[serde(with = "le")]
    pub sequence: u16,
    pub message: Message,
}

/// The order of the variants is part of the protocol: add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Message {
    Status(Status),
    Sighting(Sighting),
    Animal(Animal),
    /// The camera's answer to [`Message::TimeRequest`].
    TimeReply {
        #[serde(with = "le")]
        controller_time: u64,
        #[serde(with = "le")]
        time_ms: u32,
    },
    /// From the controller, as are all that follow. Its time, in any unit, is echoed.
    TimeRequest {
        #[serde(with = "le")]
        controller_time: u64,
    },
    Start,
    Stop,
    /// Stamps this number on animals first seen from now on.
    Transect {
        #[serde(with = "le")]
        number: u16,
    },
    /// The most frames a second whose sightings are sent. Zero stops sightings; animals still come.
    Rate {
        per_second: u8,
    },
    /// The animal arrived and need not be repeated.
    Acknowledge {
        #[serde(with = "le")]
        boot_id: u32,
        #[serde(with = "le")]
        track: u32,
    },
}

/// Sent every second, so that an empty seabed differs from a dead camera.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// First in this and every later version.
    pub version: u8,
    #[serde(with = "le")]
    pub boot_id: u32,
    #[serde(with = "le")]
    pub time_ms: u32,
    pub state: State,
    /// Every fault since the last status.
    pub faults: Faults,
    pub provider: Provider,
    pub frame_rate: Tenths,
    #[serde(with = "le")]
    pub frames_dropped: u32,
    /// Packets given up because the line was too slow.
    #[serde(with = "le")]
    pub packets_dropped: u32,
    /// Detections and tracks given up because there were more than the capacity.
    #[serde(with = "le")]
    pub over_capacity: u32,
    /// Animal records so far, against which a controller can check its own count.
    #[serde(with = "le")]
    pub animals: u32,
    /// Those of them that have a length, and its mean.
    #[serde(with = "le")]
    pub measured: u32,
    pub mean_length_mm: Tenths,
    #[serde(with = "le")]
    pub transect: u16,
    /// [`Status::NO_TEMPERATURE`] if there is no sensor.
    pub temperature_c: i8,
    /// Positions are forward, right and down in the vehicle's frame, not the left camera's.
    pub vehicle_frame: bool,
}

impl Status {
    pub const NO_TEMPERATURE: i8 = i8::MIN;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Loading the network or building its engine.
    #[default]
    Starting,
    Measuring,
    /// Stopped by the controller, or by the enable input.
    Stopped,
    /// It should be measuring and cannot: see the faults.
    Blind,
    /// The last status before it exits.
    Finished,
}

/// What runs the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[default]
    None,
    Cpu,
    Cuda,
    TensorrtFp32,
    TensorrtFp16,
    Openvino,
}

impl core::fmt::Display for Provider {
    fn fmt(&self, out: &mut core::fmt::Formatter) -> core::fmt::Result {
        out.write_str(match self {
            Self::None => "no network",
            Self::Cpu => "the CPU",
            Self::Openvino => "OpenVINO",
            Self::Cuda => "CUDA",
            Self::TensorrtFp32 => "TensorRT in FP32",
            Self::TensorrtFp16 => "TensorRT in FP16",
        })
    }
}

/// One animal in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// When the frame was captured.
    #[serde(with = "le")]
    pub time_ms: u32,
    #[serde(with = "le")]
    pub track: u32,
    pub position_mm: Position,
    /// The line between the tips in the left picture, clockwise from its x axis, from 0 to 179.
    pub heading_deg: u8,
    /// Fused over the track so far.
    pub length_mm: Tenths,
    pub sigma_mm: Tenths,
    /// Zero if not measured.
    pub breadth_mm: u8,
    /// Why this frame added no length.
    pub flags: Flags,
}

/// The fused record of a finished track. `boot_id` and `track` name it, so it is harmless to hear twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Animal {
    #[serde(with = "le")]
    pub boot_id: u32,
    #[serde(with = "le")]
    pub track: u32,
    /// When it was first seen.
    #[serde(with = "le")]
    pub time_ms: u32,
    #[serde(with = "le")]
    pub transect: u16,
    pub length_mm: Tenths,
    pub sigma_mm: Tenths,
    pub breadth_mm: Tenths,
    /// Frames that gave a length.
    #[serde(with = "le")]
    pub views: u16,
    pub flags: Flags,
}
