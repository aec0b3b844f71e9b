//! Pages that the program may not touch unseen, because unfinished work uses them.
//!
//! They are protected while the program's code runs, and open while the devices' work does. The first read of a page and the
//! first write raise `SIGSEGV`, whose handler opens the page and tells of the access.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use hsalab_mock_model::Direction;
use hsalab_mock_model::platform::GRANULE;
use hsalab_os::signal;
use libc::{PROT_NONE, PROT_READ, PROT_WRITE, SIGSEGV, siginfo_t};

const OPEN: c_int = PROT_READ | PROT_WRITE;

pub(crate) type FaultHandler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);

struct Watched {
    /// By its start, each range's end and protection. None overlap.
    ranges: BTreeMap<usize, (usize, c_int)>,
    handler: Option<FaultHandler>,
    /// The program's own action, while the handler has taken its place.
    displaced: Option<libc::sigaction>,
}

/// Nothing touches the program's memory while it is held.
static WATCHED: Mutex<Watched> =
    Mutex::new(Watched { ranges: BTreeMap::new(), handler: None, displaced: None });
/// Whether the ranges have their protection. Both are false while there are none.
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static IS_LIFTED: AtomicBool = AtomicBool::new(false);

fn watched() -> MutexGuard<'static, Watched> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn protect(pages: &Range<usize>, protection: c_int) -> bool {
    // SAFETY: the pages are the runtime's, or ones that the program has locked, and a fault on them is handled.
    unsafe { libc::mprotect(ptr::without_provenance_mut(pages.start), pages.len(), protection) == 0 }
}

impl Watched {
    /// Takes the parts that lie among some pages out of the ranges.
    fn cut(&mut self, pages: &Range<usize>) -> Vec<(Range<usize>, c_int)> {
        let overlapping = self.ranges.range(..pages.end).rev().take_while(|(_, (end, _))| *end > pages.start);
        let overlapping =
            Vec::from_iter(overlapping.map(|(&start, &(end, protection))| (start, end, protection)));
        let cut = overlapping.into_iter().map(|(start, end, protection)| {
            self.ranges.remove(&start);
            let rests = [start..pages.start, pages.end..end].into_iter().filter(|rest| !rest.is_empty());
            self.ranges.extend(rests.map(|rest| (rest.start, (rest.end, protection))));
            (start.max(pages.start)..end.min(pages.end), protection)
        });
        cut.collect()
    }

    fn holding(&self, address: usize) -> Option<(usize, usize, c_int)> {
        let (&start, &(end, protection)) = self.ranges.range(..=address).next_back()?;
        (address < end).then_some((start, end, protection))
    }

    /// Changes a page's protection. If the process has run out of mappings for that, all watching ends.
    fn change(&mut self, pages: &Range<usize>, protection: c_int) {
        if IS_CLOSED.load(Relaxed) && !protect(pages, protection) {
            self.lift();
            protect(pages, OPEN);
            self.ranges.clear();
        }
    }

    fn lift(&mut self) {
        if IS_CLOSED.swap(false, Relaxed) {
            self.ranges.iter().for_each(|(&start, &(end, _))| _ = protect(&(start..end), OPEN));
            IS_LIFTED.store(true, Relaxed);
        }
    }

    fn take_over(&mut self) {
        let Some(handler) = self.handler.filter(|_| self.displaced.is_none()) else { return };
        // SAFETY: zeros are a valid action, and the handler takes three arguments.
        unsafe {
            // A handler of the program's for a full stack must still get its turn.
            let flags =
                libc::SA_SIGINFO | libc::SA_NODEFER | signal::action(SIGSEGV).sa_flags & libc::SA_ONSTACK;
            let ours = libc::sigaction { sa_sigaction: handler as usize, sa_flags: flags, ..mem::zeroed() };
            signal::next_sigaction(SIGSEGV, &ours, self.displaced.insert(mem::zeroed()));
        }
    }

    fn step_aside(&mut self) {
        self.lift();
        if let Some(action) = self.displaced.take() {
            // SAFETY: the kernel has given this action.
            unsafe { signal::next_sigaction(SIGSEGV, &action, ptr::null_mut()) };
        }
    }
}

/// Sets what handles a fault on a watched page.
pub(crate) fn handle_with(handler: FaultHandler) {
    watched().handler = Some(handler);
}

pub(crate) fn watch(mut pages: Range<usize>) {
    let mut watched = watched();
    if watched
        .holding(pages.start)
        .is_some_and(|(_, end, protection)| pages.end <= end && protection == PROT_NONE)
    {
        return;
    }
    watched.cut(&pages);
    watched.change(&pages, PROT_NONE);
    for neighbour in [pages.start.wrapping_sub(1), pages.end] {
        if let Some((start, end, PROT_NONE)) = watched.holding(neighbour) {
            watched.ranges.remove(&start);
            pages = pages.start.min(start)..pages.end.max(end);
        }
    }
    watched.ranges.insert(pages.start, (pages.end, PROT_NONE));
    IS_LIFTED.store(!IS_CLOSED.load(Relaxed), Relaxed);
}

/// Gives the parts of the pages that were watched.
pub(crate) fn unwatch(pages: Range<usize>) -> Vec<Range<usize>> {
    if !is_any() {
        return Vec::new();
    }
    let mut watched = watched();
    let parts = Vec::from_iter(watched.cut(&pages).into_iter().map(|(part, _)| part));
    parts.iter().for_each(|part| watched.change(part, OPEN));
    if watched.ranges.is_empty() {
        IS_CLOSED.store(false, Relaxed);
        IS_LIFTED.store(false, Relaxed);
    }
    parts
}

pub(crate) fn is_any() -> bool {
    IS_CLOSED.load(Relaxed) || IS_LIFTED.load(Relaxed)
}

/// Opens all pages until the next [`close`], for the runtime's own accesses.
#[inline]
pub(crate) fn lift() {
    if IS_CLOSED.load(Relaxed) {
        watched().lift();
    }
}

/// Protects the pages, since the program's code is about to run.
#[inline]
pub(crate) fn close() {
    if IS_LIFTED.load(Relaxed) {
        close_lifted();
    }
}

#[cold]
fn close_lifted() {
    let mut watched = watched();
    watched.take_over();
    IS_LIFTED.store(false, Relaxed);
    IS_CLOSED.store(true, Relaxed);
    watched.ranges.retain(|&start, &mut (end, protection)| protect(&(start..end), protection));
}

/// Gives the program its own action for `SIGSEGV` back, and opens all pages, until the next [`close`].
pub(crate) fn step_aside() {
    watched().step_aside();
}

/// Lets a faulting access go ahead if its page is watched, and tells what it is. Without `is_write`, a write first passes for
/// a read, and faults again.
pub(crate) fn admit(address: usize, is_write: bool) -> Option<Direction> {
    let (mut watched, start) = (watched(), address - address % GRANULE);
    let page = start..start + GRANULE;
    let &(_, protection) = watched.cut(&page).first()?;
    let only_reads = protection == PROT_NONE && !is_write;
    if only_reads {
        watched.ranges.insert(page.start, (page.end, PROT_READ));
    }
    watched.change(&page, if only_reads { PROT_READ } else { OPEN });
    Some(if only_reads { Direction::Read } else { Direction::Write })
}

/// Whether touching some bytes would fault.
pub(crate) fn is_closed_among(bytes: Range<usize>) -> bool {
    IS_CLOSED.load(Relaxed)
        && watched().ranges.range(..bytes.end).next_back().is_some_and(|(_, (end, _))| *end > bytes.start)
}
