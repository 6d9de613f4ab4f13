//! From the pipeline's results to the wire's fixed-width fields.

use trepang_engine::{fusion::Estimate, report};
use trepang_wire::{Animal, Flags, Position, Sighting, Tenths};

use super::Mounting;

/// Wraps after 49 days.
pub fn milliseconds(time_s: f64) -> u32 {
    (time_s * 1e3).round() as u64 as u32
}

/// Length, sigma and flags. A length too great for its field is sent as none, with the reason.
fn lengths(estimate: Option<Estimate>, flags: Flags) -> (Tenths, Tenths, Flags) {
    let length = Tenths::new(estimate.map(|estimate| estimate.length));
    match (estimate, length.get()) {
        (Some(estimate), Some(_)) => (length, Tenths::new(Some(estimate.sigma.max(0.1))), flags),
        (Some(_), None) => (length, Tenths(0), flags | Flags::OUT_OF_RANGE),
        (None, _) => (length, Tenths(0), flags),
    }
}

pub fn sighting(time_s: f64, sighting: &report::Sighting, mounting: Option<&Mounting>) -> Sighting {
    let (length_mm, sigma_mm, flags) = lengths(sighting.so_far, sighting.flags());
    let breadth = sighting.so_far.and_then(|estimate| estimate.breadth);
    Sighting {
        time_ms: milliseconds(time_s),
        track: sighting.track,
        position_mm: Position::new(
            sighting.position.map(|point| mounting.map_or(point, |mounting| mounting.to_vehicle(point)).into()),
        ),
        heading_deg: sighting.trunk.map_or(0, |trunk| trunk.heading_degrees().round() as u8 % 180),
        length_mm,
        sigma_mm,
        breadth_mm: breadth.and_then(|breadth| u8::try_from(breadth.round() as u32).ok()).unwrap_or_default(),
        flags,
    }
}

pub fn animal(boot_id: u32, transect: u16, animal: &report::Animal) -> Animal {
    let (length_mm, sigma_mm, flags) = lengths(animal.estimate, animal.flags);
    Animal {
        boot_id,
        track: animal.track,
        time_ms: milliseconds(animal.first_seen_s),
        transect,
        length_mm,
        sigma_mm,
        breadth_mm: Tenths::new(animal.estimate.and_then(|estimate| estimate.breadth)),
        views: animal.views.try_into().unwrap_or(u16::MAX),
        flags,
    }
}
