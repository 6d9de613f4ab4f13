//! The bytes here were worked out from `docs/wire.md` alone, not by this crate.
#![cfg(test)]

use trepang_wire::*;

fn pinned() -> Vec<(Packet, Vec<u8>)> {
    let messages = [
        (
            Message::Status(Status {
                version: 1,
                boot_id: 0xdead_beef,
                time_ms: 61_000,
                state: State::Measuring,
                faults: Faults::FROZEN | Faults::BAD_FRAME,
                provider: Provider::TensorrtFp16,
                frame_rate: Tenths(299),
                frames_dropped: 3,
                packets_dropped: 4,
                over_capacity: 5,
                animals: 6,
                transect: 7,
                temperature_c: -2,
            }),
            "000302010801efbeadde48ee0108010401042b01030101020401010205010102060101020706fe1b73ef2400",
        ),
        (
            Message::Sighting(Sighting {
                time_ms: 61_200,
                track: 7,
                position_mm: Position { x: -120, y: 45, z: 860 },
                heading_deg: 135,
                length_mm: Tenths(1521),
                sigma_mm: Tenths(40),
                breadth_mm: 41,
                flags: Flags::CUT_OFF,
            }),
            "000602010110ef01020701010488ff2d075c0387f105280329010531645ab300",
        ),
        (
            Message::Animal(Animal {
                boot_id: 0xdead_beef,
                track: 7,
                time_ms: 60_000,
                transect: 2,
                length_mm: Tenths(1513),
                sigma_mm: Tenths(31),
                breadth_mm: Tenths(402),
                views: 12,
                flags: Flags::empty(),
            }),
            "0009020102efbeadde0701010360ea01020204e9051f0492010c0101054b47651400",
        ),
        (
            Message::TimeReply { controller_time: 0x1122_3344_5566_7788, time_ms: 9 },
            "000d020103887766554433221109010105f337ce5400",
        ),
        (Message::TimeRequest { controller_time: 0x1122_3344_5566_7788 }, "00100201048877665544332211581cd3f900"),
        (Message::Start, "0008020105b2c8b49500"),
        (Message::Stop, "00080201060899bd0c00"),
        (Message::Transect { number: 513 }, "000a0201070102f08504f600"),
        (Message::Rate { per_second: 200 }, "0009020108c82abde9d700"),
        (Message::Acknowledge { boot_id: 0xdead_beef, track: 7 }, "0009020109efbeadde07010105c92da05400"),
    ];
    messages.map(|(message, hex)| (Packet { sequence: 0x0102, message }, bytes(hex))).into()
}

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn decode(line: &[u8]) -> Vec<Result<Packet, Error>> {
    let mut decoder = Decoder::new();
    line.iter().filter_map(|&byte| decoder.feed(byte)).collect()
}

#[test]
fn every_message_has_its_pinned_bytes() {
    for (packet, bytes) in pinned() {
        assert_eq!(packet.encode(&mut [0; MAX_FRAME]).unwrap(), bytes, "{packet:?}");
        assert_eq!(decode(&bytes), [Ok(packet)]);
    }
}

#[test]
fn a_sighting_is_32_bytes_whatever_it_holds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let sighting = Sighting {
            time_ms: rng.u32(..),
            track: rng.u32(..),
            position_mm: Position { x: rng.i16(..), y: rng.i16(..), z: rng.i16(..) },
            heading_deg: rng.u8(..),
            length_mm: Tenths(rng.u16(..)),
            sigma_mm: Tenths(rng.u16(..)),
            breadth_mm: rng.u8(..),
            flags: Flags::from_bits_retain(rng.u16(..)),
        };
        let (packet, mut frame) =
            (Packet { sequence: rng.u16(..), message: Message::Sighting(sighting) }, [0; MAX_FRAME]);
        let line = packet.encode(&mut frame).unwrap();
        assert_eq!((line.len(), decode(line)), (32, vec![Ok(packet)]));
    }
}

#[test]
fn any_changed_dropped_or_added_byte_costs_at_most_its_own_packet() {
    let all = pinned();
    let ((before, before_bytes), (after, after_bytes)) = (&all[1], &all[2]);
    for (packet, sound) in &all {
        for at in 0..sound.len() {
            let splice = |new: &[u8], removed| [&sound[..at], new, &sound[at + removed..]].concat();
            let changed = (0..=255).flat_map(|byte| [splice(&[byte], 1), splice(&[byte], 0)]);
            for damaged in changed.chain([splice(&[], 1)]) {
                let heard: Vec<_> =
                    decode(&[&before_bytes[..], &damaged, after_bytes].concat()).into_iter().flatten().collect();
                assert!(
                    heard == [*before, *after] || heard == [*before, *packet, *after],
                    "{damaged:02x?} gave {heard:?}"
                );
            }
        }
    }
}

#[test]
fn noise_invents_nothing_and_hides_nothing() {
    let (mut rng, (packet, bytes)) = (fastrand::Rng::with_seed(2), pinned().remove(2));
    for _ in 0..2000 {
        let top = [3, 127, 255][rng.usize(..3)];
        let noise: Vec<u8> = (0..rng.usize(..400)).map(|_| rng.u8(..=top)).collect();
        assert_eq!(decode(&[noise, bytes.clone()].concat()).into_iter().flatten().collect::<Vec<_>>(), [packet]);
    }
}

#[test]
fn a_new_kind_is_passed_over_but_another_version_is_refused() {
    let (sighting, line) = pinned().remove(1);
    let (new_kind, version_two) = (bytes("00020109636162633bb2689900"), bytes("0002010109026162639184775b00"));
    assert_eq!(decode(&[new_kind, line.clone()].concat()), [Err(Error::Unknown), Ok(sighting)]);
    assert_eq!(decode(&[version_two, line].concat()), [Err(Error::Version(2)); 2]);
}

#[test]
fn a_value_that_does_not_fit_is_sent_as_none() {
    for value in [f64::NAN, f64::INFINITY, -1.0, 6553.6] {
        assert_eq!(Tenths::new(Some(value)).get(), None);
    }
    assert_eq!(Tenths::new(Some(152.06)).get(), Some(152.1));
    assert_eq!(Position::new(Some([0.0, 0.0, 40_000.0])).get(), None);
    assert_eq!(Position::new(Some([-1.6, 1.4, 900.0])).get(), Some([-2, 1, 900]));
}
