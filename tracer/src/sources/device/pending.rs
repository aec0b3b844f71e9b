//! The record of work that has been submitted, until its times are known.

use std::mem;
use std::num::NonZeroU64;

use crate::core::prefetch::{self, LINE};
use crate::core::recorder::Recorder;
use crate::core::route::{ContextSet, MAX_CONTEXTS};
use crate::{Activity, Block, CorrelationId, Direction, Dispatch, ThreadId, Times, Work};

/// Each context's external id. Only those of the contexts that want the work are current.
pub(super) type Externals = [u64; MAX_CONTEXTS];

/// What a record holds between two pieces of work.
pub(super) const SPENT: Work = Work::Free(Block { agent: None, address: 0, bytes: 0 });

/// A record that lacks only its times. It is boxed, so that the job which holds it is cheap to move.
#[derive(Clone, Debug)]
pub(super) struct PendingRecord {
    pub(super) activity: Activity,
    pub(super) contexts: ContextSet,
    pub(super) externals: Externals,
    /// Other work that has the same signal and times: the further entries of a batch's copy.
    pub(super) companions: Vec<PendingRecord>,
}

impl PendingRecord {
    #[cold]
    pub(super) fn blank() -> Box<Self> {
        let (id, thread, externals) = (CorrelationId(NonZeroU64::MAX), ThreadId(0), [0; _]);
        let (hip_call, stream, stream_id, times) = Default::default();
        let activity =
            Activity { id, parent: id, external: 0, thread, hip_call, stream, stream_id, times, work: SPENT };
        Box::new(Self { activity, contexts: ContextSet::EMPTY, externals, companions: Vec::new() })
    }

    /// Starts to fetch what a submission writes, which the thread that completed its last work may still hold.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        let activity = (0..size_of::<Activity>() + LINE).step_by(LINE);
        activity.for_each(|offset| prefetch::for_writing((&raw const self.activity).cast(), offset));
        prefetch::for_writing((&raw const self.contexts).cast(), 0);
        prefetch::for_writing(self.externals.as_ptr().cast(), 0);
    }

    /// Tells the contexts that the work is submitted.
    #[inline(always)]
    pub(super) fn announce(&mut self, recorder: &Recorder) {
        for context in self.contexts {
            if let Some(callback) = recorder.submission_callback(context) {
                callback.run(self.seen_by(context));
            }
        }
    }

    /// Whether any context would hear of the submission.
    pub(super) fn has_listeners(&self, recorder: &Recorder) -> bool {
        self.contexts.into_iter().any(|context| recorder.submission_callback(context).is_some())
    }

    /// How many records this stands for.
    pub(super) fn count(&self) -> usize {
        1 + self.companions.len()
    }

    /// Tells the contexts that the work could not be timed.
    #[cold]
    pub(super) fn lose(&mut self, recorder: &Recorder) {
        (0..self.count()).for_each(|_| recorder.lose_activity(self.contexts));
        self.companions.clear();
    }

    /// Hands each context the record. Its box can then be used again.
    #[inline(always)]
    pub(super) fn complete(&mut self, times: Option<Times>, recorder: &Recorder) {
        self.activity.times = times;
        if let Some(context) = self.contexts.only().filter(|_| self.companions.is_empty()) {
            // Moving the work out spares the kernel's reference count, which another core has.
            let (activity, external) = (&mut self.activity, self.externals[context]);
            if let Work::Dispatch(dispatch) = &mut activity.work {
                // Field by field it is copied once, and without a call.
                let mut take = || Work::Dispatch(Dispatch { kernel: dispatch.kernel.take(), ..*dispatch });
                return recorder.add_activity(context, || Activity { external, work: take(), ..*activity });
            }
            let take = || Activity { external, work: mem::replace(&mut activity.work, SPENT), ..*activity };
            return recorder.add_activity(context, take);
        }
        self.complete_for_several(recorder);
    }

    #[inline(never)]
    fn complete_for_several(&mut self, recorder: &Recorder) {
        for context in self.contexts {
            recorder.add_activity(context, || self.seen_by(context).clone());
        }
        let times = self.activity.times;
        self.companions.drain(..).for_each(|mut companion| companion.complete(times, recorder));
    }

    pub(super) fn is_host_copy(&self) -> bool {
        matches!(self.activity.work, Work::Copy(copy) if copy.direction == Direction::HostToHost)
    }

    #[inline]
    pub(super) fn seen_by(&mut self, context: usize) -> &Activity {
        self.activity.external = self.externals[context];
        &self.activity
    }
}
