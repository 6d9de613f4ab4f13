//! Passes items of a fixed pool from one thread to another.
//!
//! It has room for the whole pool, so it is never full and giving never waits. `std`'s channels
//! allocate the first time that a thread waits on them, which can be hours into a dive.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

struct Shared<T> {
    /// The items, and whether either end has gone.
    state: Mutex<(VecDeque<T>, bool)>,
    changed: Condvar,
}

/// One of the two ends. Taking from it as an iterator waits, and ends once the other end has gone.
pub struct End<T>(Arc<Shared<T>>);

pub fn handoff<T>(pool: usize) -> (End<T>, End<T>) {
    let shared =
        Arc::new(Shared { state: Mutex::new((VecDeque::with_capacity(pool), false)), changed: Condvar::new() });
    (End(shared.clone()), End(shared))
}

impl<T> End<T> {
    fn state(&self) -> MutexGuard<'_, (VecDeque<T>, bool)> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Never waits.
    pub fn take_now(&self) -> Option<T> {
        self.state().0.pop_front()
    }

    /// Waits no longer than `patience`, and not at all once the other end has gone.
    pub fn take_within(&self, patience: Duration) -> Option<T> {
        let waited =
            self.0.changed.wait_timeout_while(self.state(), patience, |(items, gone)| items.is_empty() && !*gone);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.0.pop_front()
    }

    pub fn is_other_end_gone(&self) -> bool {
        self.state().1
    }

    /// Returns whether the other end is still there.
    pub fn give(&self, item: T) -> bool {
        let (items, gone) = &mut *self.state();
        items.push_back(item);
        self.0.changed.notify_one();
        !*gone
    }
}

impl<T> Iterator for End<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let waited = self.0.changed.wait_while(self.state(), |(items, gone)| items.is_empty() && !*gone);
        waited.unwrap_or_else(PoisonError::into_inner).0.pop_front()
    }
}

impl<T> Drop for End<T> {
    fn drop(&mut self) {
        self.state().1 = true;
        self.0.changed.notify_one();
    }
}
