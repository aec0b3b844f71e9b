//! What the driver saw while it played a scenario.
//!
//! The driver appends one line of JSON per [`Event`] as it happens, so a run that hangs, crashes or exits
//! early still tells how far it came. The events of one thread are in their true order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hsalab_abi::Operation;
use serde::{Deserialize, Serialize};

use crate::scenario::{
    BufferId, ContextId, Control, Hook, Packet, Pattern, QueueId, Reaction, SignalId, Subject,
};

/// Names a rocprofiler-sdk tool, which the driver then starts in place of playing its scenario.
#[doc(hidden)]
pub const TRIAL_VARIABLE: &str = "HSALAB_INTERNAL_TRY_TOOL";

/// Everything that the driver reported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The events, in the order in which they were written.
    pub events: Vec<Event>,
}

/// Something that happened on one thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The thread's part in the scenario, which is the same from run to run.
    pub actor: Actor,
    /// The thread's id in the operating system.
    pub thread: u32,
    /// What happened.
    pub fact: Fact,
}

/// Who a thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Actor {
    /// The main thread.
    Main,
    /// The thread with this index in a [`Step::Threads`](crate::scenario::Step::Threads).
    Thread(usize),
    /// The runtime's thread, while it runs the handler of this signal.
    Handler(SignalId),
    /// Any other, such as the tracer's delivery thread.
    Other,
}

/// The kinds of event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fact {
    /// This file holds the runtime.
    Opened(PathBuf),
    /// The runtime loaded the driver as a tool, and the driver swapped the slots of these functions.
    Swapped(BTreeSet<Subject>),
    /// The main thread begins the step with this number, counted from 1.
    Step(usize),
    /// The main thread has taken its last step.
    StepsTaken,
    /// The scenario has been played to its end.
    Finished,
    /// The driver gave up, for this reason.
    Failed(String),
    /// The program is about to call this function.
    Calling(Subject),
    /// The program saw something that no tool may change.
    Observed(Observation),
    /// The program is about to ring a doorbell for these packets.
    #[non_exhaustive]
    Submitting {
        /// The queue.
        queue: QueueId,
        /// The runtime's id for the queue.
        id: u64,
        /// The index of the first packet in the queue.
        first: u64,
        /// The packets.
        packets: Vec<Packet>,
    },
    /// The program is about to start a copy.
    #[non_exhaustive]
    Copying {
        /// Its size.
        bytes: u64,
        /// The signals that it waits for.
        after: Vec<SignalId>,
        /// Its completion signal.
        done: SignalId,
    },
    /// The program read these times from its own signal, in the runtime's ticks.
    Times {
        /// The signal.
        signal: SignalId,
        /// When the work started.
        start: u64,
        /// When it ended.
        end: u64,
    },
    /// Timed steps took this long.
    Elapsed(Duration),
    /// A context has carried out an order.
    Controlled(ContextId, Control),
    /// The thread pushed an external id on a context.
    Pushed(ContextId, u64),
    /// The thread popped it again, and got this back.
    Popped(ContextId, Option<u64>),
    /// A context's hook has done something, and come back from it.
    Reacted(ContextId, Hook, Reaction),
    /// A flush of a context's buffer has returned.
    Flushed(ContextId, Flush),
    /// The tracer is about to start the thread of this name.
    ThreadStarting(String, Usage),
    /// It has done so.
    ThreadStarted(String, Usage),
    /// A step measured the process.
    Measured(Usage),
    /// A context got a callback.
    Callback(ContextId, Phase, Sighting),
    /// A context was told that work is submitted.
    Announced(ContextId, Sighting),
    /// A context's buffer delivered records.
    #[non_exhaustive]
    Delivered {
        /// The context.
        context: ContextId,
        /// The calls, then the device work.
        records: Vec<Record>,
        /// How many more were dropped, or were of work that never finished.
        lost: u64,
    },
    /// The main thread has forked, and waits for the child.
    Forked,
    /// The driver was asked to try a rocprofiler-sdk tool, which cannot run for this reason.
    ToolDeclined(String),
}

/// What the program can see of the runtime, apart from times and addresses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Observation {
    /// A function returned this status.
    Status(Subject, u32),
    /// A wait, a load or a handler found this value in a signal.
    Value(SignalId, i64),
    /// A buffer held the pattern that it should.
    Data(BufferId, Pattern),
    /// A queue's write index was this many slots short of those that the program had just reserved.
    WriteIndexLag(QueueId, u64),
}

/// Where a buffer stood when a flush returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flush {
    /// How many records its sink had taken, also during timed steps.
    pub delivered: u64,
    /// How many it had lost.
    pub lost: u64,
    /// How much of its device work was in flight.
    pub pending: usize,
    /// Whether the flush only asked for a delivery, since a sink called it.
    pub deferred: bool,
}

/// What the process uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The most resident memory that it has had.
    pub peak_kib: u64,
    /// How many threads it has.
    pub threads: u64,
    /// How many file descriptors it has open.
    #[serde(default)]
    pub descriptors: u64,
}

/// When a callback comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Before a call.
    Enter,
    /// After it.
    Exit,
}

/// A call or a piece of device work, as the tracer names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sighting {
    /// What it is.
    pub subject: Subject,
    /// Its correlation id.
    pub id: u64,
    /// The id of the call that encloses or submitted it.
    pub parent: Option<u64>,
    /// The external id that its thread had pushed on the context.
    pub external: Option<u64>,
    /// The operating system's id of the thread that made or submitted it.
    pub thread: u32,
}

/// A finished call or piece of device work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Which one.
    pub sighting: Sighting,
    /// When it started, in nanoseconds of the runtime's clock.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// For a packet, the runtime's id for its queue and its index there.
    pub packet: Option<(u64, u64)>,
    /// For a dispatch, the kernel's name.
    pub kernel: Option<String>,
    /// For a copy, its size.
    pub bytes: Option<u64>,
}

impl Event {
    /// The records that this event delivers to a context.
    pub fn records(&self, context: ContextId) -> &[Record] {
        match &self.fact {
            Fact::Delivered { context: owner, records, .. } if *owner == context => records,
            _ => &[],
        }
    }
}

impl Report {
    /// Reads the driver's output. A last line that was cut short is left out.
    #[doc(hidden)]
    // Only the harness calls it, and so the embedded library is spared compiling the parser.
    #[inline]
    pub fn parse(text: &[u8]) -> Result<Self, serde_json::Error> {
        let lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        Ok(Self { events: lines.map(serde_json::from_slice).collect::<Result<_, _>>()? })
    }

    /// What happened, without who did it.
    pub fn facts(&self) -> impl DoubleEndedIterator<Item = &Fact> {
        self.events.iter().map(|event| &event.fact)
    }

    /// The events from each `hsa_init` up to the next. A runtime may reuse its ids from round to round.
    pub fn rounds(&self) -> impl Iterator<Item = &[Event]> {
        self.events.split(|event| event.fact == Fact::Calling(Operation::hsa_init.into())).skip(1)
    }

    /// The file that answered as the runtime.
    pub fn runtime(&self) -> Option<&Path> {
        self.facts().find_map(|fact| if let Fact::Opened(path) = fact { Some(&**path) } else { None })
    }

    /// The slots that the driver swapped, or `None` if it was not loaded as a tool.
    pub fn swapped(&self) -> Option<&BTreeSet<Subject>> {
        self.facts().rev().find_map(|fact| if let Fact::Swapped(slots) = fact { Some(slots) } else { None })
    }

    /// Why the driver gave up, if it did.
    pub fn failure(&self) -> Option<&str> {
        self.facts().find_map(|fact| if let Fact::Failed(reason) = fact { Some(&**reason) } else { None })
    }

    /// Whether the scenario was played to its end.
    pub fn is_finished(&self) -> bool {
        self.facts().any(|fact| *fact == Fact::Finished)
    }

    /// What each of the program's threads observed. A transparent tool leaves this unchanged.
    pub fn observations(&self) -> BTreeMap<Actor, Vec<&Observation>> {
        let mut observations = BTreeMap::<_, Vec<_>>::new();
        for Event { actor, fact, .. } in &self.events {
            if let Fact::Observed(observation) = fact {
                observations.entry(*actor).or_default().push(observation);
            }
        }
        observations
    }

    /// A context's callbacks.
    pub fn callbacks(&self, context: ContextId) -> impl Iterator<Item = (Phase, Sighting)> {
        self.facts().filter_map(move |fact| match *fact {
            Fact::Callback(owner, phase, sighting) if owner == context => Some((phase, sighting)),
            _ => None,
        })
    }

    /// The records of all of a context's deliveries.
    pub fn records(&self, context: ContextId) -> impl Iterator<Item = &Record> {
        self.events.iter().flat_map(move |event| event.records(context))
    }

    /// What each flush of a context's buffer found.
    pub fn flushes(&self, context: ContextId) -> impl Iterator<Item = Flush> {
        self.facts().filter_map(move |fact| match *fact {
            Fact::Flushed(owner, flush) if owner == context => Some(flush),
            _ => None,
        })
    }

    /// What each measuring step found.
    pub fn measurements(&self) -> impl Iterator<Item = Usage> {
        self.facts().filter_map(|fact| if let Fact::Measured(usage) = fact { Some(*usage) } else { None })
    }

    /// The time that all timed steps took together.
    pub fn elapsed(&self) -> Duration {
        self.facts().filter_map(|fact| if let Fact::Elapsed(time) = fact { Some(*time) } else { None }).sum()
    }
}
