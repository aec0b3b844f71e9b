//! A process's open ranges, and the markers that it made before the runtime loaded the tool.
//!
//! Ranges are kept here and not with their threads, since any thread may have to end them all.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::backlog::{Backlog, OpenRange};
use super::pending;
use crate::core::clock;
use crate::core::failure::{lock, report};
use crate::core::raw::Stamp;
use crate::{Marker, MarkerKind, OperationSet};

/// How many ranges may be open at once, and how many markers may wait for the runtime.
pub(super) const MAX_HELD: usize = 1 << 18;

/// Null, or a leaked value.
static CURRENT: AtomicPtr<OpenRanges> = AtomicPtr::new(ptr::null_mut());

/// Whether this process is a fork of one that made markers.
static HAS_INHERITED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RangeKey {
    /// `stack` names a thread, by a number that no later thread gets.
    Pushed {
        stack: u64,
        level: u32,
    },
    Started {
        library: usize,
        id: u64,
    },
}

pub(super) struct OpenRanges {
    /// What the tool wants kept until it is loaded.
    early: OperationSet,
    /// Set with `held` locked.
    is_attached: AtomicBool,
    /// Whether a range may have been started unseen, so that a stop proves nothing.
    has_unseen_starts: AtomicBool,
    /// Whether any call has come through an interposer.
    is_used: AtomicBool,
    warnings: [AtomicU64; Warning::ALL.len()],
    pub(super) held: Mutex<Held>,
}

#[derive(Default)]
pub(super) struct Held {
    pub(super) open: BTreeMap<RangeKey, OpenRange>,
    /// Empty once the runtime has loaded the tool.
    pub(super) backlog: Backlog,
    /// The markers that found no room there.
    pub(super) dropped: [u64; MarkerKind::ALL.len()],
    /// The last reading of the clock. A runtime that is shut down gives none.
    pub(super) latest: u64,
}

/// Something that is said on stderr when it first happens, and counted at exit.
#[derive(Clone, Copy)]
pub(super) enum Warning {
    UnbalancedPop,
    UnknownStop,
    LongText,
    TooMany,
    BadThread,
    BadAgent,
}

impl Warning {
    const ALL: [Self; 6] = [
        Self::UnbalancedPop,
        Self::UnknownStop,
        Self::LongText,
        Self::TooMany,
        Self::BadThread,
        Self::BadAgent,
    ];

    fn describe(self) -> String {
        match self {
            Self::UnbalancedPop => "ignored a roctxRangePop on a thread with no pushed range".into(),
            Self::UnknownStop => "ignored a roctxRangeStop of a range that is not open".into(),
            Self::LongText => format!("cut a marker's text to its first {} bytes", Marker::MAX_TEXT),
            Self::TooMany => format!("lost a marker, since {MAX_HELD} are open or waiting for hsa_init"),
            Self::BadThread => {
                "ignored a pause or a resume whose thread id is neither 0 nor from roctxGetThreadId".into()
            }
            Self::BadAgent => "ignored a roctxNameHsaAgent whose agent cannot be read".into(),
        }
    }
}

impl OpenRanges {
    pub(super) fn current() -> Option<&'static Self> {
        // SAFETY: the values are never freed.
        unsafe { CURRENT.load(Ordering::Acquire).as_ref() }
    }

    /// The process's ranges. `early` is asked only if there is none yet.
    pub(super) fn open(early: fn() -> OperationSet) -> &'static Self {
        Self::current().unwrap_or_else(|| Self::create(early))
    }

    #[cold]
    fn create(early: fn() -> OperationSet) -> &'static Self {
        /// The parent's ranges are the parent's to record, and one of its threads may have had them locked.
        extern "C" fn forked() {
            HAS_INHERITED
                .fetch_or(OpenRanges::current().is_some_and(|ranges| !ranges.is_unused()), Ordering::Relaxed);
            CURRENT.store(ptr::null_mut(), Ordering::Release);
            crate::core::thread::with(|local| local.scopes.forget());
        }

        static IS_WATCHING: AtomicBool = AtomicBool::new(false);
        if !IS_WATCHING.swap(true, Ordering::Relaxed) {
            hsalab_os::process::in_forked_child(forked);
        }
        let ranges: &Self = Box::leak(Box::new(Self {
            early: early(),
            is_attached: AtomicBool::new(false),
            has_unseen_starts: AtomicBool::new(HAS_INHERITED.load(Ordering::Relaxed)),
            is_used: AtomicBool::new(false),
            warnings: Default::default(),
            held: Mutex::default(),
        }));
        let new = ptr::from_ref(ranges).cast_mut();
        let _ = CURRENT.compare_exchange(ptr::null_mut(), new, Ordering::AcqRel, Ordering::Acquire);
        Self::current().unwrap_or(ranges)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Held> {
        lock(&self.held)
    }

    pub(super) fn is_attached(&self) -> bool {
        self.is_attached.load(Ordering::Acquire)
    }

    pub(super) fn attach(&self, _locked: &mut Held) {
        self.is_attached.store(true, Ordering::Release);
    }

    /// Whether the tool asked for a kind to be kept until it is loaded.
    pub(super) fn keeps_early(&self, kind: MarkerKind) -> bool {
        self.early.contains(kind)
    }

    pub(super) fn wants(&self, kind: MarkerKind) -> bool {
        if self.is_attached() { pending::is_wanted(kind) } else { self.keeps_early(kind) }
    }

    /// Whether a kind must be followed. Until the tool is loaded, nobody knows whether it has a range handler.
    pub(super) fn follows(&self, kind: MarkerKind) -> bool {
        (kind != MarkerKind::Mark && !self.is_attached()) || self.wants(kind)
    }

    pub(super) fn stamp(&self, held: &mut Held) -> Stamp {
        if !self.is_attached() {
            return Stamp::Early(clock::host_time());
        }
        held.latest = held.latest.max(clock::read());
        Stamp::Reading(held.latest)
    }

    pub(super) fn used(&self) -> &Self {
        if self.is_unused() {
            self.is_used.store(true, Ordering::Relaxed);
        }
        self
    }

    pub(super) fn is_unused(&self) -> bool {
        !self.is_used.load(Ordering::Relaxed)
    }

    pub(super) fn miss_start(&self) {
        if self.has_seen_every_start() {
            self.has_unseen_starts.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn has_seen_every_start(&self) -> bool {
        !self.has_unseen_starts.load(Ordering::Relaxed)
    }

    pub(super) fn note(&self, warning: Warning) {
        if self.warnings[warning as usize].fetch_add(1, Ordering::Relaxed) == 0 {
            report(warning.describe());
        }
    }

    pub(super) fn report_repeats(&self) {
        for warning in Warning::ALL {
            let count = self.warnings[warning as usize].load(Ordering::Relaxed);
            if count > 1 {
                report(format!("{} ({count} times in all)", warning.describe()));
            }
        }
    }
}
