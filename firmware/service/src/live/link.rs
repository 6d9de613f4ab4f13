//! The link's thread, which alone touches the port, and holds no lock while it does.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use trepang_wire::{Faults, Status};

use super::{
    outbox::Batch,
    shared::Shared,
    statistics::Latencies,
    status::{LinkStatus, ServiceStatus},
};
use crate::{
    allocations,
    link::{Address, Link, Reconnecting},
};

/// With nothing to send, the controller is still listened to this often.
const TICK: Duration = Duration::from_millis(10);
const REOPEN_EVERY_S: f64 = 0.5;

/// Runs until the outbox is closed, and then sends what is left.
pub fn run(shared: &Shared) -> Latencies {
    let boot_id = RandomState::new().hash_one(()) as u32;
    let mut link = Link::configured(&shared.config, boot_id);
    let mut opener = Opener { address: Address::of(&shared.config.link), next_try_s: 0.0, has_complained: false };
    let mut batch = Batch::new();
    let mut latencies = Latencies::default();
    allocations::watch_this_thread();
    while !batch.is_last {
        opener.keep_open(&mut link, shared.now_s());
        shared.outbox.collect(&mut batch, TICK);
        queue(&batch, &mut link);
        describe(&shared.status(), &mut link.status);
        let Ok(()) = link.pump(shared.now_s());
        for report in batch.reports() {
            latencies.add(shared.now_s() - report.time_s);
        }
        let mut service = shared.status();
        service.heartbeats.link_s = shared.now_s();
        service.link = LinkStatus {
            status: link.status,
            is_told_to_stop: !link.orders.measuring,
            whereabouts: link.whereabouts.clone(),
        };
    }
    let Ok(()) = link.close(shared.now_s());
    latencies
}

fn queue(batch: &Batch, link: &mut Link<Reconnecting>) {
    link.drop_frames(batch.frames_dropped, batch.faults);
    link.status.packets_dropped = link.status.packets_dropped.saturating_add(batch.packets_dropped);
    for report in batch.reports() {
        link.publish_sightings(report);
    }
    link.publish_animals(&batch.animals);
}

/// Fills the fields of the next status that the link cannot know.
fn describe(service: &ServiceStatus, status: &mut Status) {
    status.state = service.state;
    status.provider = service.provider;
    status.faults |= service.faults();
    status.temperature_c = service.temperature_c.unwrap_or(Status::NO_TEMPERATURE);
}

/// Opens a port that is absent at the start, or that has vanished.
struct Opener {
    address: Address,
    next_try_s: f64,
    has_complained: bool,
}

impl Opener {
    fn keep_open(&mut self, link: &mut Link<Reconnecting>, now_s: f64) {
        if link.port().0.is_some() || now_s < self.next_try_s {
            return;
        }
        let is_first_try = self.next_try_s == 0.0;
        self.next_try_s = now_s + REOPEN_EVERY_S;
        link.status.faults.set(Faults::LINE_BLOCKED, !is_first_try);
        match self.address.open() {
            Ok(port) => {
                link.port().0 = Some(port);
                log::info!("link: sending to {}", self.address);
                self.has_complained = false;
            }
            Err(error) if !self.has_complained => {
                log::warn!("link: cannot open {}: {error}; animals are kept until it opens", self.address);
                self.has_complained = true;
            }
            Err(_) => {}
        }
    }
}
