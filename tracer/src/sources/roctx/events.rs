//! What each ROCTx call, and each step of the tool's life, does to the [`OpenRanges`].

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hsalab_formats::Name;

use super::loader;
use super::open_ranges::{Held, MAX_HELD, OpenRange, OpenRanges, RangeKey, Warning};
use super::pending::{self, PendingMarker};
use crate::core::failure::report;
use crate::core::raw::Stamp;
use crate::core::recorder::{self, Recorder};
use crate::core::thread::ScopeKind;
use crate::core::thread::{self, ThreadState};
use crate::{Marker, MarkerKind, OperationSet, Times};

thread_local! {
    /// The thread's [`RangeKey::Pushed`] stack, or 0 until one of its pushes is traced.
    static STACK: Cell<u64> = const { Cell::new(0) };
    /// How many ranges it has pushed, traced or not.
    static LEVEL: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn mark(ranges: &OpenRanges, text: &[u8]) {
    if is_traced(ranges, MarkerKind::Mark) {
        let _closed = thread::gate().close();
        let mut held = ranges.lock();
        let OpenRange { pending, .. } =
            thread::with(|local| begin(ranges, &mut held, MarkerKind::Mark, text, local));
        finish(ranges, held, pending);
    }
}

/// Gives the new range's level.
pub(super) fn push(ranges: &OpenRanges, text: &[u8]) -> c_int {
    static LAST_STACK: AtomicU64 = AtomicU64::new(0);
    let level = LEVEL.replace(LEVEL.get().wrapping_add(1));
    if is_traced(ranges, MarkerKind::ThreadRange) {
        if STACK.get() == 0 {
            STACK.set(LAST_STACK.fetch_add(1, Ordering::Relaxed) + 1);
        }
        open(ranges, RangeKey::Pushed { stack: STACK.get(), level }, MarkerKind::ThreadRange, text);
    }
    level as c_int
}

/// Gives the ended range's level, or -1.
pub(super) fn pop(ranges: &OpenRanges) -> c_int {
    let Some(level) = LEVEL.get().checked_sub(1) else {
        if is_traced(ranges, MarkerKind::ThreadRange) {
            ranges.note(Warning::UnbalancedPop);
        }
        return -1;
    };
    LEVEL.set(level);
    if STACK.get() != 0 {
        close(ranges, RangeKey::Pushed { stack: STACK.get(), level });
    }
    level as c_int
}

pub(super) fn start(ranges: &OpenRanges, key: RangeKey, text: &[u8]) {
    if is_traced(ranges, MarkerKind::ProcessRange) {
        open(ranges, key, MarkerKind::ProcessRange, text);
    } else {
        ranges.miss_start();
    }
}

pub(super) fn stop(ranges: &OpenRanges, key: RangeKey) {
    if !close(ranges, key) && ranges.has_seen_every_start() && is_traced(ranges, MarkerKind::ProcessRange) {
        ranges.note(Warning::UnknownStop);
    }
}

fn is_traced(ranges: &OpenRanges, kind: MarkerKind) -> bool {
    ranges.wants(kind) && !thread::with(|local| local.in_tool.get())
}

fn begin(
    ranges: &OpenRanges,
    held: &mut Held,
    kind: MarkerKind,
    text: &[u8],
    local: &ThreadState,
) -> OpenRange {
    if text.len() > Marker::MAX_TEXT {
        ranges.note(Warning::LongText);
    }
    let scope = (kind == MarkerKind::ThreadRange).then(|| local.open_scope(ScopeKind::Range));
    let (parent, id) =
        scope.as_ref().map_or_else(|| (local.parent(), local.new_id()), |scope| (scope.parent, scope.id));
    let marker = Marker {
        id,
        parent,
        external: 0,
        thread: local.thread(),
        kind,
        text: text[..text.len().min(Marker::MAX_TEXT)].into(),
        times: Times::default(),
        left_open: false,
    };
    let (recipients, start) = (PendingMarker::recipients(kind, local), ranges.stamp(held));
    OpenRange { pending: PendingMarker { marker, start, end: start, recipients }, scope }
}

fn open(ranges: &OpenRanges, key: RangeKey, kind: MarkerKind, text: &[u8]) {
    let _closed = thread::gate().close();
    let mut held = ranges.lock();
    if held.open.len() >= MAX_HELD {
        if kind == MarkerKind::ProcessRange {
            ranges.miss_start();
        }
        return lose(ranges, &mut held, kind);
    }
    let range = thread::with(|local| begin(ranges, &mut held, kind, text, local));
    // A library that is only a stub may give every range the same id.
    if let Some(OpenRange { mut pending, .. }) = held.open.insert(key, range) {
        (pending.end, pending.marker.left_open) = (ranges.stamp(&mut held), true);
        finish(ranges, held, pending);
    }
}

/// Ends a range, and says whether it was open.
fn close(ranges: &OpenRanges, key: RangeKey) -> bool {
    let _closed = thread::gate().close();
    let mut held = ranges.lock();
    let Some(OpenRange { mut pending, scope }) = held.open.remove(&key) else { return false };
    pending.end = ranges.stamp(&mut held);
    if let Some(scope) = scope {
        thread::with(|local| local.scopes.close(scope));
    }
    finish(ranges, held, pending);
    true
}

fn finish(ranges: &OpenRanges, mut held: MutexGuard<'_, Held>, pending: PendingMarker) {
    if ranges.is_attached() {
        drop(held);
        pending.deliver();
    } else if held.waiting.len() < MAX_HELD {
        held.waiting.push(pending);
    } else {
        lose(ranges, &mut held, pending.marker.kind);
    }
}

fn lose(ranges: &OpenRanges, held: &mut Held, kind: MarkerKind) {
    ranges.note(Warning::TooMany);
    match recorder::CURRENT.get().filter(|_| ranges.is_attached()) {
        Some(recorder) => recorder.lose_markers(pending::contexts(kind), 1),
        None => held.dropped[kind as usize] += 1,
    }
}

/// Hands the markers made so far to the contexts that the tool has just started.
pub(crate) fn attached(recorder: &Recorder) {
    let ranges = OpenRanges::open(OperationSet::new);
    if ranges.is_attached() {
        return;
    }
    let mut held = ranges.lock();
    ranges.attach(&mut held);
    let convert = pending::early_clock();
    held.open.values_mut().for_each(|range| range.pending.adopt(&convert));
    let (waiting, dropped) = (std::mem::take(&mut held.waiting), held.dropped);
    drop(held);
    for &kind in MarkerKind::ALL {
        recorder.lose_markers(pending::contexts(kind), dropped[kind as usize]);
    }
    for mut pending in waiting {
        pending.adopt(&convert);
        pending.deliver();
    }
}

/// Reads the clock while that is possible, for ranges that end after the runtime has.
pub(crate) fn note_time() {
    if let Some((ranges, mut held)) = lock_unless_stuck() {
        ranges.stamp(&mut held);
    }
}

/// Records every open range as left open. Each stays its thread's scope, in case the process lives on.
pub(crate) fn close_open_ranges() {
    let Some((_, mut held)) = lock_unless_stuck() else { return };
    let end = Stamp::Reading(held.latest.max(if crate::core::clock::reads_counter() {
        crate::core::clock::counter()
    } else {
        0
    }));
    let cut = |OpenRange { pending, .. }: &mut OpenRange| PendingMarker {
        marker: Marker { left_open: true, ..pending.marker.clone() },
        start: pending.start,
        end,
        recipients: std::mem::take(&mut pending.recipients),
    };
    let markers = Vec::from_iter(held.open.values_mut().map(cut));
    drop(held);
    markers.into_iter().for_each(PendingMarker::deliver);
}

/// A fatal signal may have stopped a thread that holds the lock, which must not cost all other records.
fn lock_unless_stuck() -> Option<(&'static OpenRanges, MutexGuard<'static, Held>)> {
    const ATTEMPTS: usize = 2000;
    let ranges = OpenRanges::current()?;
    for _ in 0..ATTEMPTS {
        if let Ok(held) = ranges.held.try_lock() {
            return Some((ranges, held));
        }
        hsalab_os::time::pause(Duration::from_micros(200));
    }
    report("the program was stopped inside a ROCTx call, so its open ranges may be missing");
    None
}

/// Says what no record can.
pub(crate) fn report_at_exit() {
    let Some((ranges, held)) = lock_unless_stuck() else { return };
    let count = held.open.len() + held.waiting.len();
    drop(held);
    ranges.report_repeats();
    if !ranges.is_attached() && count > 0 {
        report(format!(
            "{count} marker(s) are in no trace, since no HSA runtime loaded the tool in this process"
        ));
    }
    if recorder::CURRENT.get().is_some_and(|recorder| !recorder.configured_for(MarkerKind::ALL).is_empty())
        && ranges.is_unused()
        && let Some(library) = loader::unwatched_library()
    {
        let library = Name::from(library.as_path());
        report(format!(
            "markers made through {library} were not traced: that takes the tool in LD_PRELOAD too"
        ));
    }
}
