//! Catching a tool that reaches past the end of an API table.
//!
//! Each table ends where a spare page begins, so an overrun damages nothing. In an audited run that page is
//! closed. An access faults, is logged, and is then allowed, so the tool goes on as it would have on ROCr.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use hsalab_formats::Name;
use hsalab_formats::truth::Overrun;
use hsalab_os::pages::{self, Area};

use crate::message;
use crate::process::audit;
use crate::process::state::process;

/// The spare page behind one table.
pub(super) struct Guard {
    table: String,
    /// The table's size in bytes.
    size: usize,
    /// The page's address, which is the table's end.
    start: usize,
    protection: AtomicI32,
}

struct Watch {
    guards: &'static [Guard],
    /// What handled `SIGSEGV` before.
    earlier: libc::sigaction,
}

static WATCH: OnceLock<Watch> = OnceLock::new();

thread_local! {
    /// The library whose `OnLoad` this thread is in.
    static LOADING: RefCell<Name> = RefCell::default();
}

impl Guard {
    /// Maps `size` zeroed bytes for a table, for ever, and a guard behind them.
    pub(super) fn with_table(table: String, size: usize) -> (Self, NonNull<u8>) {
        let room = size.next_multiple_of(pages::size());
        let pages = Area::Tables
            .map(room + pages::size())
            .unwrap_or_else(|error| message::stop(format_args!("cannot map the API table: {error}")));
        let start = pages.as_ptr().expose_provenance() + room;
        let protection = AtomicI32::new(libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the mapping is longer than `room`.
        (Self { table, size, start, protection }, unsafe { pages.add(room - size) })
    }

    fn protect(&self, protection: c_int) {
        self.protection.store(protection, Ordering::Relaxed);
        let page = std::ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: the page is this guard's, and the runtime keeps nothing in it.
        unsafe { libc::mprotect(page, pages::size(), protection) };
    }

    /// Opens the page by one step: a fault that comes although it can be read is a write's.
    fn admit(&self, address: usize) {
        let is_write = self.protection.load(Ordering::Relaxed) != libc::PROT_NONE;
        self.protect(if is_write { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_READ });
        let (table, size, offset) = (&self.table, self.size, self.size + (address - self.start));
        let verb = if is_write { "writes" } else { "reaches" };
        message::say(format_args!("a tool {verb} byte {offset} of the {table} table, which has {size}"));
        process().truth.record(|| {
            Overrun::default()
                .tool(LOADING.try_with(|tool| tool.borrow().clone()).unwrap_or_default())
                .table(table.as_str().into())
                .size(size as u64)
                .offset(offset as u64)
                .is_write(is_write)
        });
    }
}

/// Runs a tool's `OnLoad`. In an audited run the guards are closed for it, and stay so afterwards.
pub(super) fn watch<T>(guards: &'static [Guard], tool: Name, on_load: impl FnOnce() -> T) -> T {
    if !audit::is_on() {
        return on_load();
    }
    WATCH.get_or_init(|| Watch { guards, earlier: install_handler() });
    guards.iter().for_each(|guard| guard.protect(libc::PROT_NONE));
    let _ = LOADING.try_with(|loading| loading.replace(tool));
    let result = on_load();
    let _ = LOADING.try_with(RefCell::take);
    result
}

fn install_handler() -> libc::sigaction {
    // SAFETY: zeros are a valid action, and `on_fault` has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let [mut action, mut earlier] = std::mem::zeroed::<[libc::sigaction; 2]>();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        earlier
    }
}

/// A guard faults only in a tool's own loads and stores, never inside the allocator or the runtime. So this
/// handler may allocate and lock, as others may not.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let watch = WATCH.wait();
    // SAFETY: the kernel passes a valid `info`, with an address if the code is positive.
    let address = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr().addr()) };
    let hit = |guard: &&Guard| address.is_some_and(|at| at.wrapping_sub(guard.start) < pages::size());
    if let Some((guard, address)) = watch.guards.iter().find(hit).zip(address) {
        return guard.admit(address);
    }
    // SAFETY: the action was in force before. A fault comes again by itself, and a sent signal has to be resent.
    unsafe {
        libc::sigaction(signal, &watch.earlier, std::ptr::null_mut());
        if address.is_none() {
            libc::raise(signal);
        }
    }
}
