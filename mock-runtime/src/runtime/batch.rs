//! Telling which of the application's packets a packet that comes from a tool stands for.

use std::cell::Cell;

use hsalab_abi::aql::{Body, Packet};

use super::extended_dispatch::Decode;
use super::packets::{Arrival, Submission};

/// Packets that went to a tool together, and are expected back in their order.
pub(super) struct Batch<'a> {
    /// Not empty, if a packet is to be identified.
    submissions: &'a [Submission],
    /// How many have arrived or been passed over.
    settled: Cell<usize>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(submissions: &'a [Submission]) -> Self {
        Self { submissions, settled: Cell::new(0) }
    }

    pub(super) fn first(&self) -> &'a Submission {
        &self.submissions[0]
    }

    /// Those for which nothing has been written yet.
    fn awaited(&self) -> &'a [Submission] {
        &self.submissions[self.settled.get()..]
    }

    /// Finds the submission that a packet stands for, or else the one beside which a tool has added it. The tool has
    /// dropped any that should have come first.
    pub(super) fn identify(&self, packet: Packet) -> Arrival {
        let position = self.position(&packet);
        self.settled.set(self.settled.get() + position.map_or(0, |position| position + 1));
        let submission = self.submissions[self.settled.get().saturating_sub(1)];
        Arrival { submission, packet, is_added: position.is_none() }
    }

    /// A tool may change any packet's completion signal and header bits, and everything about a dispatch.
    /// In a batch, though, a dispatch with nothing left of the next one may be a tool's own between two.
    fn position(&self, written: &Packet) -> Option<usize> {
        let next = &self.awaited().first()?.packet;
        if has_same_body(written, next) {
            return Some(0);
        }
        let later = self.awaited().iter().position(|it| is_unmistakably(written, &it.packet));
        // One whose turn has passed is late or repeated, however much it has in common with the next.
        let settled = &self.submissions[..self.settled.get()];
        if later.is_none() && settled.iter().any(|it| is_unmistakably(written, &it.packet)) {
            return None;
        }
        later.or_else(|| match (written.decode(), next.decode()) {
            (Body::Dispatch(new), Body::Dispatch(old)) => {
                let is_related = new.kernel_object == old.kernel_object
                    || (new.kernarg_address == old.kernarg_address && !old.kernarg_address.is_null())
                    || has_same_signal(written, next);
                (is_related || self.submissions.len() == 1).then_some(0)
            }
            _ => None,
        })
    }
}

fn has_same_body(written: &Packet, submitted: &Packet) -> bool {
    written.header().packet_type() == submitted.header().packet_type() && written.0[1..7] == submitted.0[1..7]
}

fn has_same_signal(written: &Packet, submitted: &Packet) -> bool {
    written.completion_signal() == submitted.completion_signal() && written.completion_signal().handle != 0
}

/// Tools add barriers that look like any other, so a barrier needs its signal to be known out of turn.
fn is_unmistakably(written: &Packet, submitted: &Packet) -> bool {
    has_same_body(written, submitted)
        && (matches!(submitted.decode(), Body::Dispatch(_)) || has_same_signal(written, submitted))
}
