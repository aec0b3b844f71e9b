//! The program's packets as it wrote them, where a tool may rewrite them in the ring.
//!
//! A tool that wraps the write index answers the program's reservations itself. When the program rings, the tool
//! changes the packets in their slots, and only then moves the real write index. So the mock copies the packets when
//! the program's doorbell call enters its export, and later matches what it finds in the ring against those copies.
//!
//! A packet that another thread publishes between that copy and the tool's look is known only as the tool left it.

use std::collections::VecDeque;
use std::ops::Range;

use crate::call_site::CallSite;
use crate::packet::Submission;

#[derive(Default)]
pub(crate) struct Originals {
    /// The copies of packets that the runtime has yet to fetch, oldest first.
    pub(crate) unfetched: VecDeque<Submission>,
    /// Every packet before this index has been copied, or is not the program's.
    pub(crate) end: u64,
    /// Set once a tool has answered a reservation.
    pub(crate) wrapping: Option<WrappedWriteIndex>,
    /// The program's last doorbell call through a tool's wrapper. The tool may pass its packets on with any other.
    pub(crate) rung_by: Option<CallSite>,
}

pub(crate) struct WrappedWriteIndex {
    /// The slots that the program was given and that have not been fetched. Any other holds a tool's packet.
    pub(crate) reserved: Vec<Range<u64>>,
    /// The write index as the program knows it.
    pub(crate) write_index: u64,
}

/// A call's change to a write index.
pub enum Reservation {
    Slots(Range<u64>),
    /// All from the present write index up to this one.
    UpTo(u64),
}

/// Who told the program which slots it had reserved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answerer {
    Runtime,
    Tool,
}

impl Originals {
    /// Whether the ring may hold something else than what the program wrote.
    #[inline]
    pub(crate) fn are_in_use(&self) -> bool {
        self.wrapping.is_some() || !self.unfetched.is_empty()
    }

    /// Notes a reservation on a queue whose next packet has the index `next_packet`.
    pub(super) fn reserve(&mut self, reservation: Reservation, answerer: Answerer, next_packet: u64) {
        if answerer == Answerer::Tool && self.wrapping.is_none() {
            let write_index = next_packet.max(self.end);
            self.wrapping = Some(WrappedWriteIndex { reserved: Vec::new(), write_index });
        }
        let Some(WrappedWriteIndex { reserved, write_index, .. }) = &mut self.wrapping else { return };
        let slots = match reservation {
            Reservation::Slots(slots) => slots,
            Reservation::UpTo(end) => *write_index..end,
        };
        *write_index = slots.end.max(*write_index);
        match reserved.last_mut().filter(|last| last.end == slots.start) {
            Some(last) => last.end = slots.end,
            None => reserved.push(slots),
        }
    }

    /// Whether the packet at an index is the program's, and not one that a tool has put between them.
    pub(crate) fn is_programs(&self, index: u64) -> bool {
        self.wrapping.as_ref().is_none_or(|it| it.reserved.iter().any(|slots| slots.contains(&index)))
    }
}
