//! Parents that are not on the stack: a call that its library reports by two callbacks, and a pushed range.
//!
//! Scopes of one kind nest, but a program may push a range in a callback and pop it long after. So each kind is
//! kept apart, and since a thread's ids rise with time, the innermost of all is the one with the greatest id.

use std::cell::Cell;
use std::num::NonZeroU64;

use crate::CorrelationId;

#[derive(Clone, Copy, Debug)]
pub(crate) enum ScopeKind {
    Call,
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

    /// `id` must be the greatest of the thread's open scopes of its kind.
    pub(crate) fn open(&self, kind: ScopeKind, id: CorrelationId, parent: Option<CorrelationId>) -> Scope {
        Scope { id, parent, kind, covered: self.replace(kind, Some(id)) }
    }

    /// Ends the innermost scope of its kind, on the thread that opened it.
    pub(super) fn close(&self, scope: Scope) {
        // A forked child has forgotten the scopes that its parent opened.
        if self.of(scope.kind) == Some(scope.id) {
            self.replace(scope.kind, scope.covered);
        }
    }

    fn of(&self, kind: ScopeKind) -> Option<CorrelationId> {
        self.by_kind[kind as usize].get()
    }

    pub(crate) fn forget(&self) {
        self.by_kind.iter().chain([&self.innermost]).for_each(|id| id.set(None));
    }

    fn replace(&self, kind: ScopeKind, id: Option<CorrelationId>) -> Option<CorrelationId> {
        let covered = self.by_kind[kind as usize].replace(id);
        let [call, range] = self.by_kind.each_ref().map(|id| id.get().map_or(0, CorrelationId::get));
        self.innermost.set(NonZeroU64::new(call.max(range)).map(CorrelationId));
        covered
    }
}
