//! Whether a thread that finds no idle proxy makes a new one, or first records finished work.
//!
//! Recording keeps the pool small, but costs the submitter more than the submission does. HIP has a thread of its own touch the
//! signal that ends a batch, which records the batch. Once that has been seen, the pool grows so that it can do so in time.

use crate::ThreadId;

/// The most proxies that are made only to spare a submitter the recording.
const MOST_EXTRA: u32 = 1024;

#[derive(Default)]
pub(super) struct Growth {
    /// The last thread to find no idle proxy.
    submitter: Option<ThreadId>,
    /// Whether another has given proxies back.
    is_helped: bool,
    extra: u32,
}

impl Growth {
    /// Notes that a thread has given proxies back by touching a signal.
    pub(super) fn note_return(&mut self, thread: ThreadId) {
        self.is_helped |= self.submitter.is_some_and(|submitter| submitter != thread);
    }

    /// Whether this thread is to make a proxy at once.
    pub(super) fn allows(&mut self, thread: ThreadId) -> bool {
        self.submitter = Some(thread);
        let allows = self.is_helped && self.extra < MOST_EXTRA;
        self.extra += u32::from(allows);
        allows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_grows_only_once_another_thread_has_helped_and_only_so_far() {
        let mut growth = Growth::default();
        for (helper, extra) in [(1, 0), (1, 0), (2, 1024), (2, 0)] {
            growth.note_return(ThreadId(helper));
            assert_eq!((0..2000).filter(|_| growth.allows(ThreadId(1))).count(), extra);
        }
    }
}
