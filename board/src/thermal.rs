//! The hottest of the kernel's thermal zones.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

pub struct Thermometer {
    zones: Vec<File>,
}

impl Thermometer {
    /// `folder` is laid out as `/sys/class/thermal` is.
    pub fn new(folder: &Path) -> Self {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let zones = entries.map(|entry| entry.path());
        // An older Jetson's PMIC zone always reads 100 degrees.
        let real = zones.filter(|zone| !std::fs::read(zone.join("type")).is_ok_and(|name| name.starts_with(b"PMIC")));
        Self { zones: real.filter_map(|zone| File::open(zone.join("temp")).ok()).collect() }
    }

    /// A zone that is powered down fails to read, or reads -256, and is passed over.
    pub fn celsius(&self) -> Option<f64> {
        let read = |zone: &File| {
            let mut text = [0; 16];
            let size = zone.read_at(&mut text, 0).ok()?;
            Some(str::from_utf8(&text[..size]).ok()?.trim().parse::<f64>().ok()? / 1000.0)
        };
        self.zones.iter().filter_map(read).filter(|celsius| (-60.0..200.0).contains(celsius)).max_by(f64::total_cmp)
    }
}
