//! Who submitted a piece of work, and who wants its record.

use crate::route::{ContextSet, Route};
use crate::session::Session;
use crate::{Activity, ActivityKind, CorrelationId, ThreadId, Times, Work, abi, call, thread};

/// A submitting call, with the contexts and external ids of that moment.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    call: CorrelationId,
    thread: ThreadId,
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
            Self { call: call::submitting_id(local, submitters), thread: local.thread(), contexts, externals }
        })
    }

    pub(super) fn contexts(&self, kind: ActivityKind) -> ContextSet {
        self.contexts[kind as usize]
    }

    /// Starts the record of some work, if any context wants it.
    pub(super) fn record(&self, kind: ActivityKind, work: impl FnOnce() -> Work) -> Option<PendingRecord> {
        let contexts = Some(self.contexts(kind)).filter(|contexts| !contexts.is_empty())?;
        let id = thread::with(thread::Local::new_id);
        let activity =
            Activity { id, parent: self.call, external: 0, thread: self.thread, times: None, work: work() };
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
    pub(super) fn complete(self, times: Option<Times>, session: &Session) {
        for context in self.contexts {
            let mut externals = self.externals.first.iter().chain(&self.externals.others);
            let external = externals.find(|(owner, _)| *owner == context).map_or(0, |&(_, id)| id);
            session.add_activity(context, Activity { external, times, ..self.activity.clone() });
        }
    }
}
