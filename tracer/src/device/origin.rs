//! Who submitted a piece of work, and who wants its record.

use crate::failure::Fuse;
use crate::hip::Cause;
use crate::route::{ContextSet, Route};
use crate::session::Session;
use crate::{
    Activity, ActivityKind, CorrelationId, Direction, ThreadId, Times, Work, abi, call, clock, thread,
};

/// A submitting call, with the contexts and external ids of that moment.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    call: CorrelationId,
    thread: ThreadId,
    cause: Cause,
    /// By kind of work.
    contexts: [ContextSet; ActivityKind::ALL.len()],
    externals: Externals,
}

/// The contexts that have an external id. The first is kept inline, so that one needs no allocation.
#[derive(Clone, Debug, Default)]
struct Externals {
    first: Option<(usize, u64)>,
    others: Vec<(usize, u64)>,
}

impl Origin {
    /// The call in progress on this thread, which is one of `submitters`.
    pub(super) fn here(submitters: &[abi::Operation]) -> Self {
        thread::with(|local| {
            let route = |kind: usize| Route::of(ActivityKind::ALL[kind].into()).recorders();
            let contexts = if local.in_tool.get() { Default::default() } else { std::array::from_fn(route) };
            let all = contexts.into_iter().fold(ContextSet::default(), ContextSet::union);
            let mut externals =
                all.map(|context| (context, local.external(context))).filter(|&(_, id)| id != 0);
            let externals = Externals { first: externals.next(), others: externals.collect() };
            let (call, cause) = (call::submitting_id(local, submitters), local.hip.cause());
            Self { call, thread: local.thread(), cause, contexts, externals }
        })
    }

    pub(super) fn contexts(&self, kind: ActivityKind) -> ContextSet {
        self.contexts[kind as usize]
    }

    /// The contexts that want some kind of packet.
    pub(super) fn packet_contexts(&self) -> ContextSet {
        self.contexts(ActivityKind::KernelDispatch).union(self.contexts(ActivityKind::Barrier))
    }

    /// Credits an earlier call, but keeps what is enabled now.
    pub(super) fn under(self, earlier: &Self) -> Self {
        Self { contexts: self.contexts, ..earlier.clone() }
    }

    /// Does some work on the host, and reads the clock around it if any context wants its kind.
    pub(super) fn time<R>(&self, kind: ActivityKind, work: impl FnOnce() -> R) -> (R, Times) {
        if self.contexts(kind).is_empty() {
            return (work(), Times::default());
        }
        let (start, result) = (clock::now(), work());
        (result, Times { start, end: clock::now() })
    }

    /// Records work that the host has done, if any context wants it.
    pub(super) fn record_done(&self, work: Work, times: Times, session: &Session) {
        if let Some(record) = self.record(work.kind(), || work) {
            session.wait_for_room(record.contexts);
            record.announce(session);
            record.complete(Some(times), session);
        }
    }

    /// Starts the record of some work, if any context wants it.
    pub(super) fn record(&self, kind: ActivityKind, work: impl FnOnce() -> Work) -> Option<PendingRecord> {
        let contexts = Some(self.contexts(kind)).filter(|contexts| !contexts.is_empty())?;
        let (id, work) = (thread::with(thread::Local::new_id), work());
        thread::with(|local| local.hip.note(&self.cause, &work));
        let activity = Activity {
            id,
            parent: self.call,
            external: 0,
            thread: self.thread,
            hip_call: self.cause.call,
            stream: self.cause.stream_of(kind),
            times: None,
            work,
        };
        Some(PendingRecord { activity, contexts, externals: self.externals.clone() })
    }
}

/// A record that lacks only its times.
#[derive(Debug)]
pub(super) struct PendingRecord {
    activity: Activity,
    pub(super) contexts: ContextSet,
    externals: Externals,
}

impl PendingRecord {
    /// Tells the contexts that the work is submitted.
    pub(super) fn announce(&self, session: &Session) {
        for context in self.contexts {
            if let Some(callback) = &session.services()[context].submission {
                callback.run(&self.seen_by(context, None));
            }
        }
    }

    pub(super) fn complete(self, times: Option<Times>, session: &Session) {
        for context in self.contexts {
            session.add_activity(context, self.seen_by(context, times));
        }
    }

    pub(super) fn is_host_copy(&self) -> bool {
        matches!(self.activity.work, Work::Copy(copy) if copy.direction == Direction::HostToHost)
    }

    fn seen_by(&self, context: usize, times: Option<Times>) -> Activity {
        let mut externals = self.externals.first.iter().chain(&self.externals.others);
        let external = externals.find(|(owner, _)| *owner == context).map_or(0, |&(_, id)| id);
        Activity { external, times, ..self.activity.clone() }
    }
}

/// What a context runs when work is submitted.
pub(crate) struct SubmissionCallback {
    callback: Box<dyn Fn(&Activity) + Send + Sync>,
    fuse: Fuse,
}

impl SubmissionCallback {
    pub(crate) fn new(callback: impl Fn(&Activity) + Send + Sync + 'static) -> Self {
        Self { callback: Box::new(callback), fuse: Fuse::default() }
    }

    fn run(&self, activity: &Activity) {
        let was_in_tool = thread::with(|local| local.in_tool.replace(true));
        self.fuse.run("a submission callback panicked and is disabled", || (self.callback)(activity));
        thread::with(|local| local.in_tool.set(was_in_tool));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::Block;

    #[test]
    fn a_submission_callback_runs_as_the_tool_and_never_again_after_a_panic() {
        let mut origin = Origin::here(&[]);
        origin.contexts[ActivityKind::MemoryAllocation as usize].insert(0);
        let work = || Work::Allocate(Block { agent: None, address: 4096, bytes: 1 });
        let activity = origin.record(ActivityKind::MemoryAllocation, work).unwrap().seen_by(0, None);
        let in_tool = || thread::with(|local| local.in_tool.get());
        let (tell, told) = mpsc::channel();
        let callback = SubmissionCallback::new(move |activity| {
            tell.send((activity.id, in_tool())).unwrap();
            panic!("the tool's own fault");
        });
        (0..2).for_each(|_| callback.run(&activity));
        assert_eq!(told.try_iter().collect::<Vec<_>>(), [(activity.id, true)]);
        assert!(!in_tool());
    }
}
