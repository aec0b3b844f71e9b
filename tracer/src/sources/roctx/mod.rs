//! ROCTx: the instants and ranges that a program marks, its pauses, and the names that it gives.
//!
//! The two ROCTx libraries have different hooks for tools, which change between releases and take one tool at a
//! time. The newer one exports the functions of the older and a few more, though, so a preloaded tool interposes those.

mod backlog;
mod events;
pub mod interposers;
mod loader;
mod open_ranges;
mod pending;

pub(crate) use events::{attached, close_open_ranges, note_time, report_at_exit};

/// Exports interposers for ROCTx's functions, and for `dlsym`, from a [`Tool`](crate::Tool)'s library.
///
/// With the library in `LD_PRELOAD`, contexts that [buffer](crate::Services::buffered) operations of
/// [`Domain::Marker`](crate::Domain::Marker) get [`Marker`](crate::Marker)s. Pauses and names go to the tool's
/// [request handler](crate::Setup::on_request). Each call also goes on to the program's own ROCTx library, whose result it
/// returns.
///
/// ```standalone_crate
/// use hsalab_tracer::{Batch, BufferOptions, Domain, OperationSet, Services, Setup, SetupError, Tool};
///
/// struct Phases;
///
/// impl Tool for Phases {
///     type Error = SetupError;
///
///     fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
///         let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| {
///             for marker in batch.markers {
///                 eprintln!("{}: {:?}", marker.text.escape_ascii(), marker.times);
///             }
///         })?;
///         setup.context(Services::new().buffered(OperationSet::of(Domain::Marker), buffer))?.start();
///         Ok(Self)
///     }
///
///     fn early_markers() -> OperationSet {
///         OperationSet::of(Domain::Marker)
///     }
/// }
///
/// hsalab_tracer::export_tool!(Phases);
/// hsalab_tracer::export_markers!(Phases);
/// ```
#[macro_export]
macro_rules! export_markers {
    ($tool:ty) => {
        const _: () = {
            use ::core::ffi::{c_char, c_int, c_void};

            use $crate::__export::roctx::{self, LINKED};

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxMarkA(text: *const c_char) {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::mark::<$tool, LINKED>(text) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxRangePushA(text: *const c_char) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::push::<$tool, LINKED>(text) }
            }

            #[unsafe(no_mangle)]
            extern "C" fn roctxRangePop() -> c_int {
                roctx::pop::<$tool, LINKED>()
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxRangeStartA(text: *const c_char) -> u64 {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::start::<$tool, LINKED>(text) }
            }

            #[unsafe(no_mangle)]
            extern "C" fn roctxRangeStop(range: u64) {
                roctx::stop::<$tool, LINKED>(range);
            }

            #[unsafe(no_mangle)]
            extern "C" fn roctxProfilerPause(thread: u64) -> c_int {
                roctx::pause::<$tool, LINKED>(thread)
            }

            #[unsafe(no_mangle)]
            extern "C" fn roctxProfilerResume(thread: u64) -> c_int {
                roctx::resume::<$tool, LINKED>(thread)
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxGetThreadId(id: *mut u64) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::thread_id::<$tool, LINKED>(id) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxNameOsThread(text: *const c_char) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::name_thread::<$tool, LINKED>(text) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxNameHsaAgent(text: *const c_char, agent: *const c_void) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::name_agent::<$tool, LINKED>(text, agent) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxNameHipDevice(text: *const c_char, device: c_int) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::name_device::<$tool, LINKED>(text, device) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn roctxNameHipStream(text: *const c_char, stream: *const c_void) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { roctx::name_stream::<$tool, LINKED>(text, stream) }
            }

            // What `dlsym` finds depends on who calls it, so this leaves by a jump, with the stack as it came.
            #[unsafe(no_mangle)]
            #[unsafe(naked)]
            unsafe extern "C" fn dlsym() {
                #[cfg(target_arch = "x86_64")]
                ::core::arch::naked_asm!(
                    "push rdi; push rsi; push rax",
                    "call {}",
                    "pop rsi; pop rsi; pop rdi; jmp rax",
                    sym choose,
                );
                #[cfg(target_arch = "aarch64")]
                ::core::arch::naked_asm!(
                    "stp x29, x30, [sp, #-32]!; stp x0, x1, [sp, #16]",
                    "bl {}",
                    "mov x16, x0; ldp x0, x1, [sp, #16]; ldp x29, x30, [sp], #32; br x16",
                    sym choose,
                );
            }

            unsafe extern "C" fn choose(handle: *mut c_void, name: *const c_char) -> usize {
                // SAFETY: these are the arguments of `dlsym`.
                unsafe { roctx::choose_dlsym::<$tool>(handle, name) as usize }
            }
        };
    };
}
