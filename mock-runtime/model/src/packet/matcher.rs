//! Matches the packets that a tool passes on with those that the application submitted.

use std::cell::Cell;

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};

use super::fields::decode;
use super::{DevicePacket, Submission};

/// Packets that went to a tool together, and are expected back in their order.
pub struct Matcher<'a> {
    /// Not empty, if a packet is to be identified.
    submissions: &'a [Submission],
    /// How many have arrived or been passed over.
    settled: Cell<usize>,
    release: Release,
}

impl<'a> Matcher<'a> {
    pub fn new(submissions: &'a [Submission], release: Release) -> Self {
        Self { submissions, settled: Cell::new(0), release }
    }

    /// Those for which nothing has been written yet.
    fn awaited(&self) -> &'a [Submission] {
        &self.submissions[self.settled.get()..]
    }

    /// Finds the submission that a packet stands for, or else the one beside which a tool has added it. The tool has
    /// dropped any that should have come first.
    pub fn identify(&self, packet: Packet) -> DevicePacket {
        let position = self.position(&packet);
        self.settled.set(self.settled.get() + position.map_or(0, |position| position + 1));
        let submission = self.submissions[self.settled.get().saturating_sub(1)];
        DevicePacket { submission, packet, is_added: position.is_none() }
    }

    /// A tool may change any packet's completion signal and header bits, and everything about a dispatch.
    /// In a batch, though, a dispatch that shares no kernel, arguments or signal with the next submitted one is
    /// taken for the tool's own.
    fn position(&self, written: &Packet) -> Option<usize> {
        let next = &self.awaited().first()?.packet;
        if has_same_body(written, next) {
            return Some(0);
        }
        let later = self.awaited().iter().position(|it| is_unmistakably(written, &it.packet, self.release));
        // One whose turn has passed is late or repeated, however much it has in common with the next.
        let settled = &self.submissions[..self.settled.get()];
        if later.is_none() && settled.iter().any(|it| is_unmistakably(written, &it.packet, self.release)) {
            return None;
        }
        later.or_else(|| match (decode(written, self.release), decode(next, self.release)) {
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
fn is_unmistakably(written: &Packet, submitted: &Packet, release: Release) -> bool {
    has_same_body(written, submitted)
        && (matches!(decode(submitted, release), Body::Dispatch(_)) || has_same_signal(written, submitted))
}
