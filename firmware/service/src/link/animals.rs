//! Animal records, kept and repeated until the controller is sure to have them.

use std::collections::VecDeque;

use trepang_wire::{Animal, Message};

/// Over two hours of a dense transect behind a dead line. When full, the most repeated record makes way.
const CAPACITY: usize = 4096;
const REPEAT_AFTER_S: f64 = 1.0;
const LONGEST_WAIT_S: f64 = 30.0;
/// For a controller that never acknowledges. With a tenth of packets lost, one animal in a million is.
const BLIND_SENDS: u32 = 6;

struct Entry {
    animal: Animal,
    sends: u32,
    due_s: f64,
}

pub struct Unacknowledged {
    entries: VecDeque<Entry>,
    controller_acknowledges: bool,
}

impl Unacknowledged {
    pub fn new() -> Self {
        Self { entries: VecDeque::with_capacity(CAPACITY), controller_acknowledges: false }
    }

    /// Returns how many records this pushed out before they were ever sent.
    pub fn add(&mut self, animal: Animal) -> u32 {
        let most_sent = || (0..self.entries.len()).rev().max_by_key(|&index| self.entries[index].sends);
        let displaced =
            (self.entries.len() == CAPACITY).then(most_sent).flatten().and_then(|index| self.entries.remove(index));
        self.entries.push_back(Entry { animal, sends: 0, due_s: f64::NEG_INFINITY });
        displaced.is_some_and(|entry| entry.sends == 0).into()
    }

    pub fn acknowledge(&mut self, track: u32) {
        self.controller_acknowledges = true;
        self.entries.retain(|entry| entry.animal.track != track);
    }

    /// New records come before repeats. Also gives whether this is a repeat.
    pub fn next_due(&mut self, now_s: f64) -> Option<(Message, bool)> {
        let due = self.entries.iter_mut().enumerate().filter(|(_, entry)| entry.due_s <= now_s);
        let (index, entry) = due.min_by_key(|(_, entry)| entry.sends)?;
        entry.sends = entry.sends.saturating_add(1);
        entry.due_s = now_s + (REPEAT_AFTER_S * f64::from(entry.sends)).min(LONGEST_WAIT_S);
        let next = (Message::Animal(entry.animal), entry.sends > 1);
        if entry.sends >= BLIND_SENDS && !self.controller_acknowledges {
            self.entries.remove(index);
        }
        Some(next)
    }

    /// Makes every record due at once.
    pub fn hurry(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.due_s = f64::NEG_INFINITY);
    }

    pub fn never_sent(&self) -> usize {
        self.entries.iter().filter(|entry| entry.sends == 0).count()
    }
}
