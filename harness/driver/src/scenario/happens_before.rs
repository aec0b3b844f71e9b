//! Happens-before bookkeeping, which finds races in a single dry run.

use std::fmt::Display;

use super::Reason;

/// A step or a piece of work, numbered in the order of the dry run.
#[derive(Clone, Copy)]
pub(super) struct Action(pub(super) usize);

/// A set of actions: usually those that are sure to be over at some point, under every schedule.
#[derive(Clone, Default)]
pub(super) struct History(Vec<u64>);

impl History {
    pub(super) fn insert(&mut self, Action(number): Action) {
        self.grow(number / 64 + 1);
        self.0[number / 64] |= 1 << (number % 64);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.grow(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        let words = self.0.iter().chain(std::iter::repeat(&0));
        other.0.iter().zip(words).all(|(other, word)| other & !word == 0)
    }

    fn grow(&mut self, words: usize) {
        self.0.resize(self.0.len().max(words), 0);
    }
}

/// Whether a use tolerates others at the same time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Reading a buffer; waiting for a signal or counting it down.
    Shared,
    /// Writing a buffer; resetting a signal.
    Exclusive,
}

/// The uses of one buffer or signal so far.
#[derive(Clone, Default)]
pub(super) struct Uses {
    all: History,
    exclusive: History,
}

impl Uses {
    /// Adds a use by an action that is sure to follow `past`, unless it races with an earlier one.
    pub(super) fn add(
        &mut self,
        object: impl Display,
        access: Access,
        action: Action,
        past: &History,
    ) -> Result<(), Reason> {
        let conflicts = if access == Access::Exclusive { &self.all } else { &self.exclusive };
        if !past.includes(conflicts) {
            return Err(Reason::Race(object.to_string()));
        }
        self.all.insert(action);
        if access == Access::Exclusive {
            self.exclusive.insert(action);
        }
        Ok(())
    }
}
