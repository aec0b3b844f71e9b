//! The diagnosis of a deadlock: who waits for which signal, which work should change it, and what holds that work.
//!
//! The scheduler decides that nothing can go on. `stuck_work` then lists what the devices have not finished, and
//! `diagnosis` puts it into words.

mod diagnosis;
mod stuck_work;

use crate::events::{SignalId, Simulator, WatchId};
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::kernels::Executions;
use crate::platform::Platform;
use crate::queues::Queues;
use crate::signals::Signals;

/// One of the application's threads in a deadlock.
pub struct BlockedThread {
    /// Such as "the main thread".
    pub name: String,
    pub blocker: Blocker,
}

/// What holds a thread.
pub enum Blocker {
    /// An HSA wait with no timeout.
    Wait(WatchId),
    /// Timed waits for these signals, which keep running out.
    TimedWaits(Vec<SignalId>),
    /// A loop that reads the signal or the queue's index at this address.
    Poll(u64),
    /// Something that is not the runtime's, in words that follow the thread's name.
    Other(String),
}

/// The diagnosis of a process that has no runtime, and so no work.
pub fn diagnose_without_runtime(threads: &[BlockedThread]) -> String {
    let line = |thread: &BlockedThread| match &thread.blocker {
        Blocker::Other(what) => format!("\n  {} {what}", thread.name),
        _ => format!("\n  {} polls a signal of a runtime that has been shut down", thread.name),
    };
    format!("deadlock: {NO_HEADLINE}{}", String::from_iter(threads.iter().map(line)))
}

/// Stands at the head of a diagnosis in which no thread is in a wait for signals.
const NO_HEADLINE: &str = "no thread can go on";

/// The parts of a model that a diagnosis reads. No event may be pending, so that all work in flight is stuck.
pub(crate) struct Deadlock<'a, M: HostMemory> {
    pub(crate) events: &'a Simulator<Job, M>,
    pub(crate) queues: &'a Queues<M>,
    pub(crate) signals: &'a Signals<M>,
    pub(crate) kernels: &'a Executions,
    pub(crate) platform: &'a Platform,
}
