//! Parents that are not on the stack: a HIP call between its two callbacks, and a pushed range.
//!
//! Scopes of one kind nest, but a program may push a range in a callback and pop it long after. So each kind is
//! kept apart, and since a thread's ids rise with time, the innermost of all is the one with the greatest id.

use std::cell::Cell;

use crate::CorrelationId;
use crate::core::thread::ThreadState;

#[derive(Clone, Copy, Debug)]
pub(crate) enum ScopeKind {
    HipCall,
    Range,
}

/// While it is open, the parent of its thread's calls, markers and work, unless something begun later is.
#[derive(Debug)]
#[must_use]
pub(crate) struct Scope {
    pub(crate) id: CorrelationId,
    pub(crate) parent: Option<CorrelationId>,
    kind: ScopeKind,
    covered: Option<CorrelationId>,
}

impl Scope {
    pub(crate) fn open(local: &ThreadState, kind: ScopeKind) -> Self {
        let (parent, id) = (local.parent(), local.new_id());
        Self { id, parent, kind, covered: local.scopes.replace(kind, Some(id)) }
    }

    /// Ends the innermost scope of its kind, on the thread that opened it.
    pub(crate) fn close(self, local: &ThreadState) {
        // A forked child has forgotten the scopes that its parent opened.
        if local.scopes.of(self.kind) == Some(self.id) {
            local.scopes.replace(self.kind, self.covered);
        }
    }
}

/// A thread's innermost scopes.
pub(crate) struct Scopes {
    by_kind: [Cell<Option<CorrelationId>>; 2],
    /// The greater of the two, so that a traced HSA call reads one word.
    innermost: Cell<Option<CorrelationId>>,
}

impl Scopes {
    pub(crate) const fn new() -> Self {
        Self { by_kind: [const { Cell::new(None) }; 2], innermost: Cell::new(None) }
    }

    #[inline(always)]
    pub(crate) fn innermost(&self) -> Option<CorrelationId> {
        self.innermost.get()
    }

    pub(crate) fn of(&self, kind: ScopeKind) -> Option<CorrelationId> {
        self.by_kind[kind as usize].get()
    }

    pub(crate) fn forget(&self) {
        self.by_kind.iter().chain([&self.innermost]).for_each(|id| id.set(None));
    }

    fn replace(&self, kind: ScopeKind, id: Option<CorrelationId>) -> Option<CorrelationId> {
        let covered = self.by_kind[kind as usize].replace(id);
        self.innermost.set(self.by_kind.iter().filter_map(Cell::get).max());
        covered
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi;
    use crate::core::thread;
    use crate::sources::hsa;

    #[test]
    fn the_parent_is_whatever_began_last_and_is_still_open() {
        thread::with(|local| {
            let outer = Scope::open(local, ScopeKind::Range);
            let hip = Scope::open(local, ScopeKind::HipCall);
            assert_eq!((outer.parent, hip.parent), (None, Some(outer.id)));
            assert_eq!(hsa::submitting_id(local, &[]), hip.id);

            let frame = hsa::Frame::new(local, local.new_id(), abi::Operation::hsa_iterate_agents);
            frame.enter(local);
            let straddling = Scope::open(local, ScopeKind::Range);
            assert!(straddling.parent > Some(hip.id));
            frame.leave(local);
            hip.close(local);
            assert_eq!(local.parent(), Some(straddling.id));

            straddling.close(local);
            assert_eq!(local.parent(), Some(outer.id));
            outer.close(local);
            assert_eq!(local.parent(), None);
        });
    }
}
