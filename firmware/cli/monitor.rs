//! `trepang monitor`

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Context, Result, bail};
use embedded_io::Read;
use serde::Serialize;
use serde_json::json;
use trepang_board::Uart;
use trepang_wire::{Animal, Decoder, Error, Message, Sighting, Status};

use crate::{
    output,
    records::{AnimalRecord, Lengths, fault_names, flag_names},
};

#[derive(clap::Args)]
pub struct Baud {
    /// The serial line's speed
    #[arg(long, default_value_t = 115_200, value_parser = clap::value_parser!(u32).range(300..=12_000_000))]
    pub baud: u32,
}

/// Decode the packets on a serial line, or in a file of them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang monitor /dev/ttyUSB0")]
pub struct Monitor {
    /// A serial port or a file
    port: PathBuf,
    #[command(flatten)]
    baud: Baud,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Monitor {
    pub fn run(self) -> Result<()> {
        let name = self.port.display();
        let mut port = Uart::listen(&self.port, self.baud.baud).with_context(|| format!("cannot open {name}"))?;
        let (mut decoder, mut heard, mut buffer) = (Decoder::new(), HashSet::new(), [0; 4096]);
        let (mut sound, mut damaged, mut bytes) = (0_u64, 0_u64, 0);
        while let count @ 1.. = port.read(&mut buffer).with_context(|| format!("cannot read {name}"))? {
            bytes += count;
            for packet in buffer[..count].iter().filter_map(|&byte| decoder.feed(byte)) {
                sound += u64::from(packet.is_ok());
                match packet.map(|packet| packet.message) {
                    Ok(Message::Status(status)) => self.print_status(&status)?,
                    Ok(Message::Sighting(sighting)) => self.print_sighting(&sighting)?,
                    Ok(Message::Animal(animal)) if heard.insert((animal.boot_id, animal.track)) => {
                        self.print_animal(&animal)?
                    }
                    Ok(Message::Animal(_)) => {}
                    Ok(other) if self.json => output::json(&json!({"type": "control", "message": other}))?,
                    Ok(other) => output::line(format_args!("{other:?}"))?,
                    Err(error @ Error::Version(_)) => bail!(error),
                    Err(error) => {
                        damaged += 1;
                        if damaged.is_power_of_two() {
                            log::warn!("skipped a {error} ({damaged} so far)");
                        }
                    }
                }
            }
        }
        log::info!("{bytes} bytes: {sound} packets, {damaged} damaged, {} animals", heard.len());
        Ok(())
    }

    fn print_status(&self, status: &Status) -> Result<()> {
        let (time_s, faults, rate) =
            (seconds(status.time_ms), fault_names(status.faults), status.frame_rate.get().unwrap_or(0.0));
        if !self.json {
            let Status { state, provider, frames_dropped, animals, .. } = status;
            return output::line(format_args!(
                "{time_s:8.2} s  status   {state:?} on {provider}, {rate} frames/s, {frames_dropped} dropped, {animals} animals  {}",
                faults.join(", ")
            ));
        }
        output::json(&json!({
            "type": "status", "version": status.version, "boot_id": status.boot_id, "time_s": time_s, "state": status.state,
            "faults": faults, "provider": status.provider, "frame_rate": rate, "frames_dropped": status.frames_dropped,
            "packets_dropped": status.packets_dropped, "over_capacity": status.over_capacity, "animals": status.animals,
            "measured": status.measured, "mean_length_mm": status.mean_length_mm.get(), "vehicle_frame": status.vehicle_frame,
            "transect": status.transect, "temperature_c": (status.temperature_c != Status::NO_TEMPERATURE).then_some(status.temperature_c),
        }))
    }

    fn print_sighting(&self, sighting: &Sighting) -> Result<()> {
        let (time_s, track, position) = (seconds(sighting.time_ms), sighting.track, sighting.position_mm.get());
        let lengths = Lengths {
            length_mm: sighting.length_mm.get(),
            sigma_mm: sighting.sigma_mm.get(),
            breadth_mm: (sighting.breadth_mm > 0).then_some(sighting.breadth_mm.into()),
            flags: flag_names(sighting.flags),
        };
        if !self.json {
            let place = position.map(|position| format!(" at {position:?} mm")).unwrap_or_default();
            return output::line(format_args!("{time_s:8.2} s  sighting #{track:<5} {lengths:<14}{place}"));
        }
        let known = json!({"type": "sighting", "time_s": time_s, "track": track, "position_mm": position, "heading_deg": sighting.heading_deg});
        output::json(&Joined { first: known, second: lengths })
    }

    fn print_animal(&self, animal: &Animal) -> Result<()> {
        let [length_mm, sigma_mm, breadth_mm] =
            [animal.length_mm, animal.sigma_mm, animal.breadth_mm].map(|field| field.get());
        let lengths = Lengths { length_mm, sigma_mm, breadth_mm, flags: flag_names(animal.flags) };
        let record =
            AnimalRecord { track: animal.track, time_s: seconds(animal.time_ms), lengths, views: animal.views.into() };
        if !self.json {
            return output::line(record);
        }
        output::json(&Joined { first: record, second: json!({"boot_id": animal.boot_id, "transect": animal.transect}) })
    }
}

/// The fields of two records, as one.
#[derive(Serialize)]
struct Joined<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

fn seconds(milliseconds: u32) -> f64 {
    f64::from(milliseconds) / 1000.0
}
