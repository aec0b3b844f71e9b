//! The program's packets as it wrote them, where a tool may rewrite them in the ring.
//!
//! A tool that wraps the write index answers the program's reservations itself. When the program rings, the tool
//! changes the packets in their slots, and only then moves the real write index. So the mock copies the packets when
//! the program's doorbell call enters its export, and later matches what it finds in the ring against those copies.
//!
//! A packet that another thread publishes between that copy and the tool's look is known only as the tool left it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Acquire;

use hsalab_abi::aql::Header;

use super::batch::Batch;
use super::packets::{Arrival, Submission};
use super::{Runtime, census, doorbell};
use crate::misuse::Site;

#[derive(Default)]
pub(super) struct Originals {
    /// The copies of packets that the runtime has yet to fetch, oldest first.
    pub(super) unfetched: VecDeque<Submission>,
    /// Every packet before this index has been copied, or is not the program's.
    end: u64,
    /// Set once a tool has answered a reservation.
    wrapping: Option<Wrapping>,
    /// The program's last doorbell call through a tool's wrapper. The tool may pass its packets on with any other.
    rung_by: Option<Site>,
}

struct Wrapping {
    /// The slots that the program was given and that have not been fetched. Any other holds a tool's packet.
    reserved: Vec<Range<u64>>,
    /// The write index as the program knows it.
    write_index: u64,
}

/// A call's change to a write index.
pub(crate) enum Reservation {
    Slots(Range<u64>),
    /// All from the present write index up to this one.
    UpTo(u64),
}

/// Who gave the program its answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answerer {
    Runtime,
    Tool,
}

impl Originals {
    /// Whether the ring may hold something else than what the program wrote.
    #[inline]
    pub(super) fn are_in_use(&self) -> bool {
        self.wrapping.is_some() || !self.unfetched.is_empty()
    }
}

impl Runtime {
    /// Notes slots that one of the application's calls has reserved.
    pub(crate) fn note_reservation(&mut self, queue: u64, reservation: Reservation, answerer: Answerer) {
        let Some(processor) = self.queues.active(queue) else { return };
        let Originals { wrapping, end, .. } = &mut processor.originals;
        if answerer == Answerer::Tool && wrapping.is_none() {
            let write_index = processor.next_packet.max(*end);
            *wrapping = Some(Wrapping { reserved: Vec::new(), write_index });
        }
        let Some(Wrapping { reserved, write_index, .. }) = wrapping else { return };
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

    /// Copies the packets that the application's call at `site` is about to ring for, before any tool sees the call.
    pub(crate) fn note_doorbell(&mut self, id: u64, site: Site) {
        let Some(queue) = self.queues.by_id.get_mut(id) else { return };
        let Some(processor) = &mut queue.processor else { return };
        let mut end = queue.block.write_index().load(Acquire);
        processor.originals.rung_by = Some(site);
        if let Some(wrapping) = &processor.originals.wrapping {
            end = end.max(wrapping.write_index);
        }
        self.copy_originals(id, end, site);
    }

    /// Submits the program's published packets before `end`, as far as that has not been done.
    fn copy_originals(&mut self, id: u64, end: u64, by: Site) -> Option<()> {
        let (batch, mut copied) = (doorbell::next_batch(), 0);
        loop {
            let queue = self.queues.by_id.get_mut(id)?;
            let processor = queue.processor.as_mut().filter(|processor| processor.active)?;
            let end = end.min(processor.oldest_in_ring() + u64::from(queue.ring.size()));
            let originals = &mut processor.originals;
            let index = originals.end.max(processor.next_packet);
            let Some(packet) = queue.ring.peek(index).filter(|_| index < end) else {
                // Intercept handlers count what they are offered.
                if copied > 0 && originals.wrapping.is_some() && processor.interceptors.is_empty() {
                    census::count_batch(copied);
                }
                return Some(());
            };
            originals.end = index + 1;
            let is_reserved =
                |wrapping: &Wrapping| wrapping.reserved.iter().any(|slots| slots.contains(&index));
            if originals.wrapping.as_ref().is_none_or(is_reserved) {
                let submission = Submission { block: queue.block, index, packet, draw: None, by };
                let submission = self.accept(submission, batch);
                self.queues.active(id)?.originals.unfetched.push_back(submission);
                copied += 1;
            }
        }
    }

    /// Takes the published packets up to the write index, and tells which of the program's each stands for. Those of
    /// an intercept queue stay in their slots.
    pub(super) fn fetch(&mut self, id: u64) -> Vec<Arrival> {
        self.try_fetch(id).unwrap_or_default()
    }

    fn try_fetch(&mut self, id: u64) -> Option<Vec<Arrival>> {
        let queue = self.queues.by_id.get(id)?;
        let processor = queue.processor.as_ref().filter(|processor| processor.active)?;
        let (block, first) = (queue.block, processor.next_packet);
        let limit =
            block.write_index().load(Acquire).min(processor.oldest_in_ring() + u64::from(queue.ring.size()));
        let packets = Vec::from_iter((first..limit).map_while(|index| queue.ring.peek(index)));
        let end = first + packets.len() as u64;
        let Originals { wrapping, rung_by, .. } = &processor.originals;
        let by = rung_by.filter(|_| wrapping.is_some()).unwrap_or(processor.rung_by);
        self.copy_originals(id, end, by);

        let queue = self.queues.by_id.get_mut(id)?;
        let processor = queue.processor.as_mut()?;
        processor.next_packet = end;
        if processor.interception.is_none() {
            (first..end).for_each(|index| queue.ring.set_header(index, Header::INVALID));
        }
        let Originals { unfetched, wrapping, .. } = &mut processor.originals;
        wrapping.iter_mut().for_each(|wrapping| wrapping.reserved.retain(|slots| slots.end > end));
        let originals = Vec::from_iter(std::iter::from_fn(|| unfetched.pop_front_if(|it| it.index < end)));
        originals.iter().filter(|original| original.draw.is_some()).for_each(doorbell::record_if_overtaken);

        let batch = Batch::new(&originals);
        let arrivals = Vec::from_iter((first..).zip(packets).map(|(index, packet)| {
            let own = Submission { block, index, packet, draw: None, by: processor.rung_by };
            let arrival = (!originals.is_empty()).then(|| batch.identify(packet));
            arrival.filter(|it| !it.is_added).unwrap_or(Arrival { submission: own, packet, is_added: true })
        }));
        // A tool can rewrite packets at the doorbell without wrapping the write index.
        let rewritten = arrivals.iter().filter(|it| it.is_added || it.packet != it.submission.packet).count();
        if rewritten > 0 && wrapping.is_none() && processor.interceptors.is_empty() {
            census::count_batch(rewritten);
        }
        Some(arrivals)
    }
}
