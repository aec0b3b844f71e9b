//! What happens before what, by HSA's rules alone.
//!
//! - Work comes after all that the host had done, or seen done, when it was submitted.
//! - A packet comes after earlier packets of its queue only if it has the barrier bit, or they are barriers.
//! - Whoever waits for a signal, or reads it, comes after all that has changed that signal so far.
//!
//! Copies that happen to share an engine are not ordered.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::clock::{Clock, HOST};
use crate::work::{Activity, Origin, Work};

/// A signal's number.
pub type Signal = u32;

/// Names submitted work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkKey {
    /// A packet, by its queue and by how many reached that before it.
    #[allow(missing_docs, reason = "the fields are named for what they hold")]
    Packet { queue: u64, arrival: u64 },
    /// A copy, by its id.
    Copy(u64),
    /// A prefetch, likewise.
    Prefetch(u64),
}

/// What is known of work as it is submitted.
#[derive(Clone, Debug, Default)]
pub struct Ticket {
    /// Absent if it accesses no memory, or is not to be watched.
    pub origin: Option<Origin>,
    /// Whether it has the barrier bit.
    pub is_after_earlier: bool,
    /// Whether later packets wait for its end.
    pub is_before_later: bool,
    /// The signals that it waits for.
    pub awaits: Vec<Signal>,
    /// Those that it need not wait for, since they were found done on its behalf.
    pub follows: Vec<Signal>,
    /// Those that tell of its end.
    pub completes: Vec<Signal>,
}

struct Pending {
    ticket: Ticket,
    /// The host's at the submission, until the work is placed.
    clock: Clock,
    work: Option<Arc<Work>>,
}

#[derive(Default)]
struct Queue {
    /// The arrivals of the packets that have not been placed.
    unplaced: VecDeque<u64>,
    /// What the next packet comes after, without the barrier bit and with it.
    launched: Clock,
    ended: Clock,
}

/// The clocks of the host, of signals, and of work that has not ended.
#[derive(Default)]
pub struct Order {
    /// Its own count is that of its last release. Accesses since then have the next.
    host: Clock,
    /// The end of each of the devices' chains.
    chains: Clock,
    signals: FxHashMap<Signal, Clock>,
    queues: FxHashMap<u64, Queue>,
    pending: BTreeMap<WorkKey, Pending>,
    /// How many of those have an origin.
    watched: usize,
}

impl Order {
    /// The host submits work.
    pub fn submit(&mut self, key: WorkKey, ticket: Ticket) {
        if let WorkKey::Packet { queue, arrival } = key {
            self.queues.entry(queue).or_default().unplaced.push_back(arrival);
        }
        self.watched += usize::from(ticket.origin.is_some());
        let mut clock = self.release_host().clone();
        ticket.follows.iter().filter_map(|signal| self.signals.get(signal)).for_each(|it| clock.join(it));
        self.pending.insert(key, Pending { ticket, clock, work: None });
    }

    /// Work is about to access memory. Gives `None` if it has no origin.
    pub fn begin(&mut self, key: WorkKey) -> Option<Arc<Work>> {
        match key {
            // Packets launch in order, so all that an earlier one waits for has happened by now.
            WorkKey::Packet { queue, arrival } => {
                while let Some(arrival) =
                    self.queues.get_mut(&queue)?.unplaced.pop_front_if(|it| *it <= arrival)
                {
                    self.place(WorkKey::Packet { queue, arrival });
                }
            }
            _ if self.pending.get(&key)?.work.is_none() => self.place(key),
            _ => {}
        }
        self.pending.get(&key)?.work.clone()
    }

    /// Works out what comes before work whose signals have met their conditions.
    fn place(&mut self, key: WorkKey) {
        let Some(Pending { ticket, clock, work }) = self.pending.get_mut(&key) else { return };
        ticket.awaits.iter().filter_map(|signal| self.signals.get(signal)).for_each(|it| clock.join(it));
        let mut queue =
            if let WorkKey::Packet { queue, .. } = key { self.queues.get_mut(&queue) } else { None };
        if let Some(queue) = &mut queue {
            clock.join(if ticket.is_after_earlier { &queue.ended } else { &queue.launched });
            queue.launched.join(clock);
        }
        if let Some(origin) = ticket.origin.take() {
            let is_open = |&chain: &usize| clock.count(chain) == self.chains.count(chain);
            let chain = (HOST + 1..).find(is_open).expect("an empty chain is open to all");
            self.chains.tick(chain);
            let epoch = clock.tick(chain);
            *work = Some(Work::new(origin, epoch, clock.clone()));
        }
        if let Some(queue) = queue {
            queue.ended.join(clock);
            if ticket.is_before_later {
                queue.launched.join(clock);
            }
        }
    }

    /// Work has ended.
    pub fn end(&mut self, key: WorkKey) {
        self.begin(key);
        let Some(Pending { ticket, mut clock, work }) = self.pending.remove(&key) else { return };
        if let Some(work) = work {
            self.watched -= 1;
            clock.join(&work.clock());
        }
        if let WorkKey::Packet { queue, .. } = key {
            self.queues.entry(queue).or_default().ended.join(&clock);
        }
        ticket.completes.iter().for_each(|&signal| self.signals.entry(signal).or_default().join(&clock));
    }

    /// A queue has stopped for good.
    pub fn abandon_queue(&mut self, queue: u64) {
        self.queues.remove(&queue);
        let packets = WorkKey::Packet { queue, arrival: 0 }..=WorkKey::Packet { queue, arrival: u64::MAX };
        for (_, pending) in self.pending.extract_if(packets, |_, _| true) {
            self.watched -= usize::from(pending.work.is_some() || pending.ticket.origin.is_some());
        }
    }

    /// A running kernel has changed a signal.
    pub fn kernel_signals(&mut self, kernel: &Work, signal: Signal) {
        self.signals.entry(signal).or_default().join(&kernel.clock());
    }

    /// The host has changed a signal.
    pub fn host_signals(&mut self, signal: Signal) {
        self.release_host();
        self.signals.entry(signal).or_default().join(&self.host);
    }

    /// The host has read a signal, or waited for it.
    pub fn host_sees(&mut self, signal: Signal) {
        self.signals.get(&signal).into_iter().for_each(|clock| self.host.join(clock));
    }

    /// Whether a signal tells of anything that the host has not seen.
    pub fn is_news(&self, signal: Signal) -> bool {
        self.signals.get(&signal).is_some_and(|clock| !self.host.covers_all(clock))
    }

    /// A signal has been destroyed.
    pub fn forget_signal(&mut self, signal: Signal) {
        self.signals.remove(&signal);
    }

    /// Whether the host has seen all work end, so that it can race with none.
    pub fn is_quiet(&self) -> bool {
        self.watched == 0 && self.host.covers_all(&self.chains)
    }

    /// The host's clock, for something that comes after all that the host has done so far.
    pub(crate) fn release_host(&mut self) -> &Clock {
        self.host.tick(HOST);
        &self.host
    }

    pub(crate) fn host_follows(&mut self, clock: &Clock) {
        self.host.join(clock);
    }

    /// What the host does now, from this place.
    pub(crate) fn host_work(&self, stack: Vec<usize>) -> Arc<Work> {
        let mut clock = self.host.clone();
        let epoch = clock.tick(HOST);
        Work::new(Origin { activity: Activity::Host, stack }, epoch, clock)
    }
}
