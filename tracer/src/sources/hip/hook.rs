//! The functions that HIP calls, in the two forms that its hook has had.
//!
//! HIP has room for one tracer. So each library built on this crate exports a [`Listener`], and the last to take
//! the hook tells them all. Only HIP's reports of calls are turned on, not those of device work.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_os::loader::LoadedLibrary;
use hsalab_os::thread_exit::AtThreadExit;

use self::per_function::Lent;
use super::library::{self, Hip, Registration, export};
use super::stack;
use crate::core::failure::contain;

/// `ACTIVITY_DOMAIN_HIP_API`.
const API_DOMAIN: u32 = 3;

/// What a library does at the entry and the exit of each HIP call.
#[derive(Debug)]
#[repr(C)]
pub struct Listener {
    /// Takes the release's id of the function, and its `hip_api_data_t`.
    enter: unsafe extern "C" fn(u32, *const u8),
    exit: extern "C" fn(),
}

static IS_LISTENING: AtomicBool = AtomicBool::new(false);

/// This library's listener, if it traces HIP.
pub fn listener() -> Option<&'static Listener> {
    unsafe extern "C" fn enter(id: u32, data: *const u8) {
        // SAFETY: the hook passes what HIP has filled.
        contain("the tracer panicked entering a HIP call", || unsafe { stack::enter(id, data) });
    }

    extern "C" fn exit() {
        contain("the tracer panicked leaving a HIP call", stack::exit);
    }

    static OURS: Listener = Listener { enter, exit };
    IS_LISTENING.load(Ordering::Acquire).then_some(&OURS)
}

/// Set before the hook goes in.
static LISTENERS: OnceLock<Vec<&'static Listener>> = OnceLock::new();

thread_local! {
    /// Whether listeners are running on this thread. Their own HIP calls are not reported.
    static IS_TELLING: Cell<bool> = const { Cell::new(false) };
}

fn tell(each: impl FnOnce(&[&Listener])) {
    IS_TELLING.set(true);
    each(LISTENERS.get().map_or(&[], Vec::as_slice));
    IS_TELLING.set(false);
}

unsafe extern "C" fn tell_entry(id: u32, data: *mut u8) {
    // SAFETY: HIP has filled the structure for this function.
    tell(|listeners| listeners.iter().for_each(|listener| unsafe { (listener.enter)(id, data) }));
}

extern "C" fn tell_exit(_id: u32, _data: *mut u8) {
    tell(|listeners| listeners.iter().rev().for_each(|listener| (listener.exit)()));
}

pub(super) fn install(hip: &Hip) {
    IS_LISTENING.store(true, Ordering::Release);
    LISTENERS.get_or_init(all_listeners);
    match hip.registration {
        // SAFETY: the callback has the release's signature, and this library stays loaded.
        Registration::Tracer(register) => unsafe { register(tracer::offer as *const c_void) },
        Registration::PerFunction { callback, activity } => {
            assert!(hip.layout.size <= size_of::<Lent>());
            for (id, _) in hip.layout.functions() {
                // SAFETY: as above. HIP starts reporting at the second, and only passes its argument back.
                unsafe {
                    callback(id, per_function::phase as *const c_void, ptr::null());
                    activity(id, per_function::lend as *const c_void, ptr::dangling());
                }
            }
        }
    }
}

fn all_listeners() -> Vec<&'static Listener> {
    type Export = extern "C" fn() -> Option<&'static Listener>;
    // SAFETY: `export_tool!` gives it this signature, and a library that listens stays loaded.
    let of = |library: &LoadedLibrary| unsafe { export::<Export>(library, c"hsalab_tool_hip_v1") }?();
    let mut all = Vec::<&Listener>::new();
    for listener in LoadedLibrary::all().iter().filter_map(of).chain(listener()) {
        if !all.iter().any(|&other| ptr::eq(other, listener)) {
            all.push(listener);
        }
    }
    all
}

/// HIP 6.3 keeps the structure on its stack, and asks the tracer to fill in the fields that follow it.
mod tracer {
    use super::*;

    #[repr(C)]
    struct Trailer {
        unused: [u64; 2],
        enter: unsafe extern "C" fn(u32, *mut u8),
        exit: extern "C" fn(u32, *mut u8),
    }

    /// Gives 0 to have a call reported.
    pub(super) unsafe extern "C" fn offer(domain: u32, _id: u32, data: *mut u8) -> i32 {
        let Some(hip) = library::known().filter(|_| domain == API_DOMAIN && !IS_TELLING.get()) else {
            return -1;
        };
        let trailer = Trailer { unused: [0; 2], enter: tell_entry, exit: tell_exit };
        // SAFETY: the structure starts with a correlation id, which HIP reads, and has this release's size.
        unsafe {
            data.cast::<u64>().write(0);
            data.add(hip.layout.size).cast::<Trailer>().write(trailer);
        }
        0
    }
}

/// HIP 5.2 borrows the structure from the tracer.
mod per_function {
    use super::*;

    /// `ACTIVITY_API_PHASE_ENTER`. HIP changes it once it has reported the entry.
    const ENTER: u32 = 0;

    #[repr(C)]
    pub(super) struct Lent {
        correlation_id: u64,
        phase: u32,
        arguments: [u64; 102],
    }

    thread_local! {
        /// Null, or an owned box. Listeners copy the arguments at entry, so nested calls can share it.
        static LENT: Cell<*mut Lent> = const { Cell::new(ptr::null_mut()) };
    }

    /// The thread's structure for HIP to fill.
    fn own_structure() -> *mut Lent {
        static FREE_AT_EXIT: AtThreadExit = AtThreadExit::new(free);
        extern "C" fn free(_: *mut c_void) {
            let _closed = crate::core::thread::gate().close();
            // SAFETY: it is a box, since the handler was requested, and the thread has left HIP.
            drop(unsafe { Box::from_raw(LENT.replace(ptr::null_mut())) });
        }

        if LENT.get().is_null() {
            LENT.set(Box::into_raw(Box::new(Lent { correlation_id: 0, phase: ENTER, arguments: [0; _] })));
            FREE_AT_EXIT.request();
        }
        LENT.get()
    }

    /// Called with no `argument` before a call, which is reported if this gives a structure, and with one after.
    pub(super) extern "C" fn lend(
        _: u32,
        _: *mut c_void,
        _: *const c_void,
        argument: *mut c_void,
    ) -> *mut Lent {
        if !argument.is_null() || IS_TELLING.get() {
            return ptr::null_mut();
        }
        let data = own_structure();
        // SAFETY: it is this thread's, and no reference to it exists.
        unsafe { (*data).phase = ENTER };
        data
    }

    pub(super) unsafe extern "C" fn phase(_domain: u32, id: u32, data: *mut Lent, _argument: *mut c_void) {
        // SAFETY: HIP passes what it was lent, filled.
        unsafe {
            if (*data).phase == ENTER { tell_entry(id, data.cast()) } else { tell_exit(id, data.cast()) }
        }
    }
}
