//! MAVLink 2, for ArduSub and BlueOS. Nothing sent here can steer the vehicle.

use std::collections::VecDeque;

use mavlink::{
    MAVLinkV2MessageRaw, MavHeader, MavlinkReader, MavlinkVersion, MessageData,
    dialects::common::{
        GLOBAL_POSITION_INT_DATA, HEARTBEAT_DATA, MavAutopilot, MavMessage, MavModeFlag, MavState, MavType,
        NAMED_VALUE_FLOAT_DATA, TIMESYNC_DATA, TUNNEL_DATA,
    },
};
use trepang_footage::stamp::Fix;
use trepang_wire::{Decoder, Error, Faults, MAX_FRAME, Message, State, Status};

use super::codec::{Bytes, Codec, Outgoing};

pub struct Mavlink {
    header: MavHeader,
    reader: MavlinkReader<VecDeque<u8>>,
    /// The system and component that asked the time with TIMESYNC, and so are answered with it.
    asker: Option<(u8, u8)>,
    fix: Option<Fix>,
}

impl Mavlink {
    pub fn new(system_id: u8, component_id: u8) -> Self {
        let header = MavHeader { system_id: system_id.into(), component_id, sequence: 0 };
        Self { header, reader: MavlinkReader::new(VecDeque::with_capacity(1)), asker: None, fix: None }
    }

    fn put(&mut self, data: &impl MessageData, out: &mut Bytes) {
        let mut raw = MAVLinkV2MessageRaw::new();
        raw.serialize_message_data(self.header, data);
        self.header.sequence = self.header.sequence.wrapping_add(1);
        out.extend_from_slice(raw.raw_bytes()).ok();
    }

    fn put_value(&mut self, name: &[u8; 10], time_boot_ms: u32, value: Option<f64>, out: &mut Bytes) {
        if let Some(value) = value {
            self.put(&NAMED_VALUE_FLOAT_DATA { time_boot_ms, value: value as f32, name: (*name).into() }, out);
        }
    }

    fn is_for_us(&self, system: u8, component: u8) -> bool {
        [0, self.header.system_id].contains(&system.into()) && [0, self.header.component_id].contains(&component)
    }
}

fn heartbeat(status: &Status) -> HEARTBEAT_DATA {
    let system_status = match status.state {
        State::Starting => MavState::MAV_STATE_BOOT,
        State::Measuring if !status.faults.contains(Faults::STALLED) => MavState::MAV_STATE_ACTIVE,
        State::Stopped => MavState::MAV_STATE_STANDBY,
        State::Measuring | State::Blind => MavState::MAV_STATE_CRITICAL,
        State::Finished => MavState::MAV_STATE_POWEROFF,
    };
    HEARTBEAT_DATA {
        custom_mode: status.faults.bits(),
        mavtype: MavType::MAV_TYPE_ONBOARD_CONTROLLER,
        autopilot: MavAutopilot::MAV_AUTOPILOT_INVALID,
        base_mode: MavModeFlag::empty(),
        system_status,
        mavlink_version: 3,
    }
}

/// With no underwater positioning, ArduSub sends zeros and only the depth is real.
fn fix(position: &GLOBAL_POSITION_INT_DATA) -> Fix {
    let degrees = |value: i32| ((position.lat, position.lon) != (0, 0)).then(|| f64::from(value) / 1e7);
    let depth_m = 0.0 - f64::from(position.relative_alt) / 1e3;
    Fix { latitude_deg: degrees(position.lat), longitude_deg: degrees(position.lon), depth_m }
}

impl Codec for Mavlink {
    fn encode(&mut self, outgoing: &Outgoing, out: &mut Bytes) {
        match outgoing.packet.message {
            Message::Status(status) => {
                self.put(&heartbeat(&status), out);
                self.put_value(b"SC_COUNT\0\0", status.time_ms, Some(status.animals.into()), out);
                self.put_value(b"SC_FPS\0\0\0\0", status.time_ms, status.frame_rate.get().or(Some(0.0)), out);
            }
            Message::Animal(animal) if !outgoing.is_repeat => {
                self.put_value(b"SC_LENGTH\0", animal.time_ms, animal.length_mm.get(), out);
                self.put_value(b"SC_SIGMA\0\0", animal.time_ms, animal.sigma_mm.get(), out);
            }
            Message::TimeReply { controller_time, .. } => {
                if let Some((target_system, target_component)) = self.asker.take() {
                    // Zero would make the answer a question.
                    let (tc1, ts1) = (((outgoing.now_s * 1e9) as i64).max(1), controller_time as i64);
                    return self.put(&TIMESYNC_DATA { tc1, ts1, target_system, target_component }, out);
                }
            }
            _ => {}
        }
        let (mut tunnel, mut frame) = (TUNNEL_DATA::DEFAULT, [0; MAX_FRAME]);
        let frame = outgoing.packet.encode(&mut frame).unwrap_or_default();
        tunnel.payload[..frame.len()].copy_from_slice(frame);
        tunnel.payload_length = frame.len() as u8;
        self.put(&tunnel, out);
    }

    fn feed(&mut self, byte: u8) -> Option<Result<Message, Error>> {
        self.reader.get_mut().push_back(byte);
        let raw = self.reader.read_any_raw_message::<MavMessage>().ok()?;
        match raw.message_id() {
            TIMESYNC_DATA::ID => {
                let request = TIMESYNC_DATA::deser(MavlinkVersion::V2, raw.payload()).ok()?;
                (request.tc1 == 0 && self.is_for_us(request.target_system, request.target_component)).then(|| {
                    self.asker = Some((raw.system_id() as u8, raw.component_id()));
                    Ok(Message::TimeRequest { controller_time: request.ts1 as u64 })
                })
            }
            TUNNEL_DATA::ID => {
                let tunnel = TUNNEL_DATA::deser(MavlinkVersion::V2, raw.payload()).ok()?;
                let frame = tunnel.payload.get(..tunnel.payload_length.into())?;
                // Other devices tunnel their own data, which is no fault of the line.
                let mut decoder = Decoder::new();
                let packet = frame.iter().find_map(|&byte| decoder.feed(byte)?.ok())?;
                self.is_for_us(tunnel.target_system, tunnel.target_component).then_some(Ok(packet.message))
            }
            GLOBAL_POSITION_INT_DATA::ID if raw.system_id() == self.header.system_id => {
                self.fix = Some(fix(&GLOBAL_POSITION_INT_DATA::deser(MavlinkVersion::V2, raw.payload()).ok()?));
                None
            }
            _ => None,
        }
    }

    fn take_fix(&mut self) -> Option<Fix> {
        self.fix.take()
    }
}
