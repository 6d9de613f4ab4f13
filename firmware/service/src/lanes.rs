//! Deals the items of a fixed pool to several workers in turn, and gathers them again in the same order.

use std::thread::Scope;

use crate::handoff::{End, handoff};

/// One end of every lane. Like a single [`End`], giving never waits and taking does.
pub struct Lanes<T> {
    ends: Vec<End<T>>,
    turn: usize,
}

/// Starts a thread for each worker. Gives the end to deal into, and the end to gather from.
pub fn lanes<'scope, T: Send + 'scope, W: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    workers: impl IntoIterator<Item = W>,
    pool: usize,
    work: impl Fn(&mut W, &mut T) + Copy + Send + 'scope,
) -> (Lanes<T>, Lanes<T>) {
    let start = |mut worker| {
        let [(dealt, waiting), (done, gathered)] = [(); 2].map(|()| handoff(pool));
        scope.spawn(move || {
            waiting.into_iter().all(|mut item| {
                work(&mut worker, &mut item);
                done.give(item)
            })
        });
        (dealt, gathered)
    };
    let (dealt, gathered) = workers.into_iter().map(start).unzip();
    (Lanes { ends: dealt, turn: 0 }, Lanes { ends: gathered, turn: 0 })
}

impl<T> Lanes<T> {
    fn next_end(&mut self) -> Option<&mut End<T>> {
        self.turn = (self.turn + 1).checked_rem(self.ends.len())?;
        self.ends.get_mut(self.turn)
    }

    /// Returns whether the worker is still there.
    pub fn give(&mut self, item: T) -> bool {
        self.next_end().is_some_and(|end| end.give(item))
    }
}

impl<T> Iterator for Lanes<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.next_end()?.next()
    }
}
