//! Reports the calls that no table shows, through the hook that HIP has for its vendor's tracer.
//!
//! These are all calls before HIP 6.1, and after that those which had passed their slot when it was swapped: the
//! call that initialises HIP is one. The hook is not told a result, and from HIP 7 no query gives one without an
//! effect. So the result is taken as the function returns. Only HIP's reports of calls are turned on, not those of
//! device work.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::OnceLock;

use hsalab_os::thread_exit::AtThreadExit;

use super::library::{self, Hip, Registration};
use super::machine::{self, StackFrame};
use super::report::{DefaultStream, Entry, Outcome};
use super::{hook_switch, listeners, table};
use crate::core::thread;

/// `ACTIVITY_DOMAIN_HIP_API`.
const API_DOMAIN: u32 = 3;

/// Two launches that HIP 5.2 exports only under their C++ names.
const MANGLED_EXPORTS: [&str; 2] = [
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_",
];

/// By address, in a release without tables. Its `_spt` functions report the ids of their plain forms.
static EXPORTS: OnceLock<BTreeMap<usize, DefaultStream>> = OnceLock::new();

pub(super) fn install(hip: &Hip, registration: Registration) {
    if hip.runtime_table.is_none() {
        EXPORTS.get_or_init(|| exports(hip));
    }
    match registration {
        // SAFETY: the callback has the release's signature, and this library stays loaded.
        Registration::Tracer(register) => unsafe { register(tracer::offer as *const c_void) },
        Registration::PerFunction { callback, activity } => {
            for (id, _) in hip.ids() {
                // SAFETY: as above. HIP starts reporting at the second, and only passes its argument back.
                unsafe {
                    callback(id, per_function::phase as *const c_void, ptr::null());
                    activity(id, per_function::lend as *const c_void, ptr::dangling());
                }
            }
        }
    }
}

fn exports(hip: &Hip) -> BTreeMap<usize, DefaultStream> {
    let Some(library) = hip.library.open() else { return BTreeMap::new() };
    let address = |name: String| Some(library.symbol(&CString::new(name).ok()?)?.addr().get());
    let names = || hip.ids().map(|(_, function)| function.name()).chain(MANGLED_EXPORTS);
    let plain = names().map(|name| (name.to_owned(), DefaultStream::Null));
    let per_thread = names().map(|name| (format!("{name}_spt"), DefaultStream::PerThread));
    per_thread.chain(plain).filter_map(|(name, stream)| Some((address(name)?, stream))).collect()
}

fn export_at(address: usize) -> Option<DefaultStream> {
    EXPORTS.get()?.get(&address).copied()
}

struct Teller;

impl machine::Observer for Teller {
    fn returned(result: Option<u32>) {
        listeners::tell_exit(result.map_or(Outcome::Unwound, Outcome::Returned));
    }
}

/// From HIP 5.3, the function keeps the structure on its stack, and asks the tracer to fill in the fields that follow.
mod tracer {
    use super::*;

    type Phase = unsafe extern "C" fn(u32, *mut u8);

    #[repr(C)]
    struct Trailer {
        unused: [u64; 2],
        enter: Phase,
        exit: Option<Phase>,
    }

    /// What has HIP leave the structure alone.
    const DECLINED: i32 = -1;

    /// Gives 0 to have the structure filled.
    pub(super) unsafe extern "C" fn offer(domain: u32, id: u32, data: *mut u8) -> i32 {
        let is_call = domain == API_DOMAIN && !listeners::is_telling();
        let Some(hip) = library::examined().filter(|_| is_call) else { return DECLINED };
        if table::claim(id) {
            if hip.graph_launch == Some(id) {
                leave_before_graph(hip);
            }
            return DECLINED;
        }
        // SAFETY: the arguments are HIP's.
        unsafe { report(hip, id, data) }
    }

    /// Handles a call that no table has shown.
    #[inline(never)]
    unsafe fn report(hip: &Hip, id: u32, data: *mut u8) -> i32 {
        // The unwinder takes locks.
        let _closed = thread::gate().close();
        let frame = StackFrame::find(&|frame| frame.extent.contains(&data.addr()));
        let function = frame.as_ref().map(|frame| frame.function);
        // SAFETY: the frame is that of the function which is calling this.
        let is_caught = frame.is_some_and(|frame| unsafe { frame.catch_return::<Teller>() });
        let Some(size) = hip.hook_size else {
            if is_caught {
                // SAFETY: it has no arguments.
                unsafe { listeners::tell_entry(Entry::Bare { id }) };
            } else {
                listeners::tell_loss();
            }
            return DECLINED;
        };
        let enter = match function.and_then(export_at) {
            Some(DefaultStream::PerThread) => enter_per_thread,
            _ => enter,
        };
        let trailer = Trailer { unused: [0; 2], enter, exit: (!is_caught).then_some(exit_unseen) };
        // SAFETY: the structure starts with a correlation id, which HIP reads, and has this size.
        unsafe {
            data.cast::<u64>().write(0);
            data.add(size).cast::<Trailer>().write(trailer);
        }
        0
    }

    /// See [`hook_switch`].
    #[inline(never)]
    fn leave_before_graph(hip: &Hip) {
        if let Some(Registration::Tracer(register)) = hip.registration
            && hip.compiler_table.is_some()
        {
            hook_switch::leave(register, offer);
        }
    }

    unsafe extern "C" fn enter(id: u32, data: *mut u8) {
        // SAFETY: HIP has filled the structure for this function.
        unsafe { listeners::tell_entry(Entry::InHook { id, data, default_stream: DefaultStream::Null }) };
    }

    unsafe extern "C" fn enter_per_thread(id: u32, data: *mut u8) {
        // SAFETY: HIP has filled the structure for this function.
        unsafe {
            listeners::tell_entry(Entry::InHook { id, data, default_stream: DefaultStream::PerThread })
        };
    }

    unsafe extern "C" fn exit_unseen(_id: u32, _data: *mut u8) {
        listeners::tell_exit(Outcome::Unseen);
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
        /// HIP 5.2 takes 102 words.
        arguments: [u64; 256],
        /// A bit for each call in progress, the innermost lowest, that is set if its return will be caught.
        caught: u64,
    }

    thread_local! {
        /// Null, or an owned box. Listeners copy the arguments at entry, so nested calls can share it.
        static LENT: Cell<*mut Lent> = const { Cell::new(ptr::null_mut()) };
    }

    /// The thread's structure for HIP to fill.
    fn own_structure() -> *mut Lent {
        static FREE_AT_EXIT: AtThreadExit = AtThreadExit::new(free);
        extern "C" fn free(_: *mut c_void) {
            let _closed = thread::gate().close();
            // SAFETY: it is a box, since the handler was requested, and the thread has left HIP.
            drop(unsafe { Box::from_raw(LENT.replace(ptr::null_mut())) });
        }

        if LENT.get().is_null() {
            LENT.set(Box::into_raw(Box::new(Lent {
                correlation_id: 0,
                phase: ENTER,
                arguments: [0; _],
                caught: 0,
            })));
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
        if !argument.is_null() || listeners::is_telling() {
            return ptr::null_mut();
        }
        let data = own_structure();
        // SAFETY: it is this thread's, and no reference to it exists.
        unsafe { (*data).phase = ENTER };
        data
    }

    pub(super) unsafe extern "C" fn phase(_domain: u32, id: u32, data: *mut Lent, _argument: *mut c_void) {
        // The unwinder takes locks.
        let _closed = thread::gate().close();
        // SAFETY: HIP passes what it was lent, filled. The innermost export on the stack is the one being reported.
        unsafe {
            if (*data).phase == ENTER {
                let frame = StackFrame::find(&|frame| export_at(frame.function).is_some());
                let default_stream = frame.as_ref().and_then(|frame| export_at(frame.function));
                let default_stream = default_stream.unwrap_or(DefaultStream::Null);
                let is_caught = frame.is_some_and(|frame| frame.catch_return::<Teller>());
                (*data).caught = (*data).caught << 1 | u64::from(is_caught);
                listeners::tell_entry(Entry::InHook { id, data: data.cast(), default_stream });
            } else {
                let is_caught = (*data).caught & 1 != 0;
                (*data).caught >>= 1;
                if !is_caught {
                    listeners::tell_exit(Outcome::Unseen);
                }
            }
        }
    }
}
