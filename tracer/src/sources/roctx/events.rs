//! What each ROCTx call, and each step of the tool's life, does to the [`Book`].

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hsalab_formats::Name;

use super::book::{Book, MAX_HELD, Oddity, OpenRange, Pages, RangeKey};
use super::draft::{self, Draft, Stamp};
use super::loader;
use crate::core::failure::report;
use crate::core::thread::scope::{Scope, ScopeKind};
use crate::core::thread::{self, Local};
use crate::lifecycle::session::Session;
use crate::{Domain, Marker, MarkerKind, OperationSet, Services, Times};

thread_local! {
    /// The thread's [`RangeKey::Pushed`] stack, or 0 until one of its pushes is traced.
    static STACK: Cell<u64> = const { Cell::new(0) };
    /// How many ranges it has pushed, traced or not.
    static LEVEL: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn mark(book: &Book, text: &[u8]) {
    if is_traced(book, MarkerKind::Mark) {
        let _closed = thread::gate().close();
        let mut pages = book.lock();
        let OpenRange { draft, .. } =
            thread::with(|local| begin(book, &mut pages, MarkerKind::Mark, text, local));
        finish(book, pages, draft);
    }
}

/// Gives the new range's level.
pub(super) fn push(book: &Book, text: &[u8]) -> c_int {
    static LAST_STACK: AtomicU64 = AtomicU64::new(0);
    let level = LEVEL.replace(LEVEL.get().wrapping_add(1));
    if is_traced(book, MarkerKind::ThreadRange) {
        if STACK.get() == 0 {
            STACK.set(LAST_STACK.fetch_add(1, Ordering::Relaxed) + 1);
        }
        open(book, RangeKey::Pushed { stack: STACK.get(), level }, MarkerKind::ThreadRange, text);
    }
    level as c_int
}

/// Gives the ended range's level, or -1.
pub(super) fn pop(book: &Book) -> c_int {
    let Some(level) = LEVEL.get().checked_sub(1) else {
        if is_traced(book, MarkerKind::ThreadRange) {
            book.note(Oddity::UnbalancedPop);
        }
        return -1;
    };
    LEVEL.set(level);
    if STACK.get() != 0 {
        close(book, RangeKey::Pushed { stack: STACK.get(), level });
    }
    level as c_int
}

pub(super) fn start(book: &Book, key: RangeKey, text: &[u8]) {
    if is_traced(book, MarkerKind::ProcessRange) {
        open(book, key, MarkerKind::ProcessRange, text);
    } else {
        book.miss_start();
    }
}

pub(super) fn stop(book: &Book, key: RangeKey) {
    if !close(book, key) && book.has_seen_every_start() && is_traced(book, MarkerKind::ProcessRange) {
        book.note(Oddity::UnknownStop);
    }
}

fn is_traced(book: &Book, kind: MarkerKind) -> bool {
    book.wants(kind) && !thread::with(|local| local.in_tool.get())
}

fn begin(book: &Book, pages: &mut Pages, kind: MarkerKind, text: &[u8], local: &Local) -> OpenRange {
    if text.len() > Marker::MAX_TEXT {
        book.note(Oddity::LongText);
    }
    let scope = (kind == MarkerKind::ThreadRange).then(|| Scope::open(local, ScopeKind::Range));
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
    let (recipients, start) = (Draft::recipients(kind, local), book.stamp(pages));
    OpenRange { draft: Draft { marker, start, end: start, recipients }, scope }
}

fn open(book: &Book, key: RangeKey, kind: MarkerKind, text: &[u8]) {
    let _closed = thread::gate().close();
    let mut pages = book.lock();
    if pages.open.len() >= MAX_HELD {
        if kind == MarkerKind::ProcessRange {
            book.miss_start();
        }
        return lose(book, &mut pages, kind);
    }
    let range = thread::with(|local| begin(book, &mut pages, kind, text, local));
    // A library that is only a stub may give every range the same id.
    if let Some(OpenRange { mut draft, .. }) = pages.open.insert(key, range) {
        (draft.end, draft.marker.left_open) = (book.stamp(&mut pages), true);
        finish(book, pages, draft);
    }
}

/// Ends a range, and says whether it was open.
fn close(book: &Book, key: RangeKey) -> bool {
    let _closed = thread::gate().close();
    let mut pages = book.lock();
    let Some(OpenRange { mut draft, scope }) = pages.open.remove(&key) else { return false };
    draft.end = book.stamp(&mut pages);
    if let Some(scope) = scope {
        thread::with(|local| scope.close(local));
    }
    finish(book, pages, draft);
    true
}

fn finish(book: &Book, mut pages: MutexGuard<'_, Pages>, draft: Draft) {
    if book.is_attached() {
        drop(pages);
        draft.deliver();
    } else if pages.waiting.len() < MAX_HELD {
        pages.waiting.push(draft);
    } else {
        lose(book, &mut pages, draft.marker.kind);
    }
}

fn lose(book: &Book, pages: &mut Pages, kind: MarkerKind) {
    book.note(Oddity::TooMany);
    match Session::current().filter(|_| book.is_attached()) {
        Some(session) => session.lose_markers(draft::contexts(kind), 1),
        None => pages.dropped[kind as usize] += 1,
    }
}

/// Hands the markers made so far to the contexts that the tool has just started.
pub(crate) fn attached(session: &Session) {
    let book = Book::open(OperationSet::new);
    if book.is_attached() {
        return;
    }
    let mut pages = book.lock();
    book.attach(&mut pages);
    let convert = draft::early_clock();
    pages.open.values_mut().for_each(|range| range.draft.adopt(&convert));
    let (waiting, dropped) = (std::mem::take(&mut pages.waiting), pages.dropped);
    drop(pages);
    for &kind in MarkerKind::ALL {
        session.lose_markers(draft::contexts(kind), dropped[kind as usize]);
    }
    for mut draft in waiting {
        draft.adopt(&convert);
        draft.deliver();
    }
}

/// Reads the clock while that is possible, for ranges that end after the runtime has.
pub(crate) fn note_time() {
    if let Some((book, mut pages)) = lock_unless_stuck() {
        book.stamp(&mut pages);
    }
}

/// Records every open range as left open. Each stays its thread's scope, in case the process lives on.
pub(crate) fn close_open_ranges() {
    let Some((_, mut pages)) = lock_unless_stuck() else { return };
    let end = Stamp::Reading(pages.latest.max(if crate::core::clock::reads_counter() {
        crate::core::clock::counter()
    } else {
        0
    }));
    let cut = |OpenRange { draft, .. }: &mut OpenRange| Draft {
        marker: Marker { left_open: true, ..draft.marker.clone() },
        start: draft.start,
        end,
        recipients: std::mem::take(&mut draft.recipients),
    };
    let drafts = Vec::from_iter(pages.open.values_mut().map(cut));
    drop(pages);
    drafts.into_iter().for_each(Draft::deliver);
}

/// A fatal signal may have stopped a thread that holds the lock, which must not cost all other records.
fn lock_unless_stuck() -> Option<(&'static Book, MutexGuard<'static, Pages>)> {
    const ATTEMPTS: usize = 2000;
    let book = Book::current()?;
    for _ in 0..ATTEMPTS {
        if let Ok(pages) = book.pages.try_lock() {
            return Some((book, pages));
        }
        hsalab_os::time::pause(Duration::from_micros(200));
    }
    report("the program was stopped inside a ROCTx call, so its open ranges may be missing");
    None
}

/// Says what no record can.
pub(crate) fn report_at_exit() {
    let Some((book, pages)) = lock_unless_stuck() else { return };
    let held = pages.open.len() + pages.waiting.len();
    drop(pages);
    book.report_repeats();
    if !book.is_attached() && held > 0 {
        report(format!(
            "{held} marker(s) are in no trace, since no HSA runtime loaded the tool in this process"
        ));
    }
    let mut configured =
        Session::current().into_iter().flat_map(Session::services).flat_map(Services::operations);
    if configured.any(|operation| operation.domain() == Domain::Marker)
        && book.is_unused()
        && let Some(library) = loader::unwatched_library()
    {
        let library = Name::from(library.as_path());
        report(format!(
            "markers made through {library} were not traced: that takes the tool in LD_PRELOAD too"
        ));
    }
}
