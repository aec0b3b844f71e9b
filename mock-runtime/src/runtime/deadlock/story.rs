//! What a diagnosis needs to know of a signal's past.

use std::fmt;

use hsalab_abi::sys::hsa_signal_t;

use crate::os::signal_block;
use crate::runtime::Runtime;
use crate::sim::SignalId;

/// A packet or a copy, as the ground truth numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::runtime) enum WorkId {
    Packet { queue: u64, index: u64 },
    Copy(u64),
}

impl fmt::Display for WorkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packet { queue, index } => write!(f, "packet {index} of queue {queue}"),
            Self::Copy(id) => write!(f, "copy {id}"),
        }
    }
}

#[derive(Default)]
pub(in crate::runtime) struct Story {
    /// Its place among the signals that the application has created. Unlike the handle, no tool can shift it.
    pub(super) ordinal: Option<u64>,
    /// The last work that was submitted with it as its completion signal.
    pub(super) given_to: Option<WorkId>,
    pub(super) has_completed: bool,
}

impl Story {
    pub(in crate::runtime) fn awaits_work(&self) -> bool {
        self.given_to.is_some() && !self.has_completed
    }
}

impl Runtime {
    /// Numbers a signal that the application has created.
    pub(crate) fn number_signal(&mut self, id: SignalId) {
        self.signals.numbered += 1;
        self.signals[id].story.ordinal = Some(self.signals.numbered);
    }

    /// Notes the completion signal that work was submitted with, whatever a tool puts in its place.
    #[inline]
    pub(in crate::runtime) fn note_submitted(&mut self, work: WorkId, completion: hsa_signal_t) {
        if let Some(story) = self.story(completion) {
            (story.given_to, story.has_completed) = (Some(work), false);
        }
    }

    #[inline]
    pub(in crate::runtime) fn note_completed(&mut self, work: WorkId, completion: hsa_signal_t) {
        if let Some(story) = self.story(completion) {
            story.has_completed |= story.given_to == Some(work);
        }
    }

    #[inline]
    fn story(&mut self, signal: hsa_signal_t) -> Option<&mut Story> {
        signal_block::find(signal).ok().map(|id| &mut self.signals[id].story)
    }
}
