//! `malloc` and its kin, which keep glibc's bookkeeping out of the program's heap.
//!
//! A [private heap](hsalab_os::heap) is not enough to leave that heap alone. glibc allocates for each thread that we
//! start, each library that we open and each exit handler that we register.
//!
//! So these functions look at who calls them. The dynamic loader, and [a few places](learn_call_sites) in the C
//! library, get blocks of the private heap. The program never sees those, and glibc frees them through [`free`]. Every
//! other call goes on to the next allocator. If that is not glibc's, as under a sanitizer, all calls do.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use hsalab_os::heap::PrivateHeap;
use hsalab_os::loader::{self, Next};
use hsalab_os::{errno, pages, process, thread};

unsafe extern "C" {
    fn __libc_malloc(size: usize) -> *mut c_void;
    fn __cxa_thread_atexit_impl(
        destructor: extern "C" fn(*mut c_void),
        argument: *mut c_void,
        library: *const c_void,
    ) -> c_int;
}

/// The allocator that follows this library.
struct Allocator {
    malloc: unsafe extern "C" fn(usize) -> *mut c_void,
    calloc: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    realloc: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    /// The code of the dynamic loader and of the C library. Both are empty unless the allocator is glibc's.
    loader: Range<usize>,
    c_library: Range<usize>,
}

static NEXT: OnceLock<Allocator> = OnceLock::new();
/// The return addresses of the C library's calls for its bookkeeping.
static CALL_SITES: [AtomicUsize; 8] = [const { AtomicUsize::new(0) }; _];
/// The thread that is in [`learn_call_sites`], or 0.
static LEARNER: AtomicU32 = AtomicU32::new(0);

/// `None` while it is being looked up. Before glibc 2.34 `dlsym` then calls `calloc`, and copes with a failure.
#[inline]
fn next() -> Option<&'static Allocator> {
    NEXT.get().or_else(start)
}

/// Runs at the process's first allocation. That is before it has a second thread, and may be before any constructor.
#[cold]
fn start() -> Option<&'static Allocator> {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if !HAS_STARTED.swap(true, Relaxed) {
        NEXT.get_or_init(|| errno::preserve(Allocator::find));
    }
    NEXT.get()
}

/// The next allocator, if it is known and `caller` is not glibc. Nearly every call needs no more than this.
#[inline(always)]
fn next_for(caller: usize) -> Option<&'static Allocator> {
    NEXT.get().filter(|next| !next.loader.contains(&caller) && !next.c_library.contains(&caller))
}

impl Allocator {
    fn find() -> Self {
        let address = |name| Next::new(name).address();
        let code_around = |address: *mut c_void| loader::segment_holding(address.addr()).unwrap_or_default();
        let malloc = address(c"malloc");
        let c_library = || code_around(libc::gnu_get_libc_version as *mut c_void);
        // A sanitizer fails the first test, and may not be ready for the calls of the second. tcmalloc fails only that.
        let (loader, c_library) =
            match malloc == __libc_malloc as *mut c_void && c_library().contains(&malloc.addr()) {
                true => (code_around(loader::global_symbol(c"__tls_get_addr")), c_library()),
                false => (0..0, 0..0),
            };
        // SAFETY: these are the functions' types.
        #[allow(clippy::missing_transmute_annotations, reason = "the fields give the types")]
        unsafe {
            Self {
                malloc: mem::transmute(malloc),
                calloc: mem::transmute(address(c"calloc")),
                realloc: mem::transmute(address(c"realloc")),
                free: mem::transmute(address(c"free")),
                loader,
                c_library,
            }
        }
    }

    /// A zeroed block of the private heap, if `caller` keeps glibc's books.
    fn private_block(&self, size: usize, caller: usize) -> Option<*mut c_void> {
        let is_private =
            self.loader.contains(&caller) || self.c_library.contains(&caller) && is_call_site(caller);
        if is_private { allocate(size) } else { None }
    }
}

#[inline(never)]
fn is_call_site(caller: usize) -> bool {
    let learner = LEARNER.load(Relaxed);
    let is_learning = learner != 0 && learner == thread::id();
    CALL_SITES.iter().any(|site| {
        site.load(Relaxed) == caller
            || is_learning && site.compare_exchange(0, caller, Relaxed, Relaxed).is_ok()
    })
}

/// The library's constructor. It finds where the C library allocates its record of a `dlerror`, its lists of exit
/// handlers and of thread-local destructors, and a `DIR`, by making it do each once.
pub extern "C" fn learn_call_sites() {
    /// The list of exit handlers grows by this many.
    const EXIT_HANDLERS: usize = 32;
    extern "C" fn no_handler() {}
    extern "C" fn no_destructor(_: *mut c_void) {}

    LEARNER.store(thread::id(), Relaxed);
    errno::preserve(|| {
        loader::optional_symbol(c"hsalab_no_such_symbol");
        // Otherwise the calls go to another allocator, or this library is not preloaded.
        if is_in_front_of_glibc() {
            (0..=EXIT_HANDLERS).for_each(|_| process::at_exit(no_handler));
            // SAFETY: the last argument is an address in this library, which is never unloaded.
            unsafe { __cxa_thread_atexit_impl(no_destructor, ptr::null_mut(), (&raw const LEARNER).cast()) };
            drop(std::fs::read_dir("/"));
        }
    });
    LEARNER.store(0, Relaxed);
}

/// Whether the program's `malloc` leads here, and on to glibc's. The constructor finds that out.
pub(super) fn is_in_front_of_glibc() -> bool {
    CALL_SITES[0].load(Relaxed) != 0
}

/// A private block is preceded by its size, in a header as large as `malloc`'s alignment.
const HEADER: usize = 16;

fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size.checked_add(HEADER)?, HEADER).ok()
}

/// [`free`] knows a private block by its address, so there is none outside this library's zone.
#[inline(never)]
fn allocate(size: usize) -> Option<*mut c_void> {
    // SAFETY: the layout is not empty, and begins with the header.
    unsafe {
        let header = ptr::NonNull::new(PrivateHeap.alloc_zeroed(layout(size)?))?;
        header.cast().write(size);
        let block = header.add(HEADER).as_ptr().cast::<c_void>();
        if !pages::is_in_zone(block.addr()) {
            release(block);
            return None;
        }
        Some(block)
    }
}

/// # Safety
/// [`allocate`] must have given the block.
unsafe fn size_of_block(block: *mut c_void) -> usize {
    // SAFETY: the caller's promise.
    unsafe { block.byte_sub(HEADER).cast::<usize>().read() }
}

/// # Safety
/// [`allocate`] must have given the block, and nothing may use it again.
#[inline(never)]
unsafe extern "C" fn release(block: *mut c_void) {
    // SAFETY: the caller's promise. The block was allocated with this layout.
    unsafe {
        PrivateHeap.dealloc(block.byte_sub(HEADER).cast(), layout(size_of_block(block)).unwrap_unchecked())
    };
}

/// `malloc`, called from the address `caller`.
pub extern "C" fn malloc(size: usize, caller: usize) -> *mut c_void {
    // SAFETY: the function takes any size.
    next_for(caller).map_or_else(|| malloc_for_glibc(size, caller), |next| unsafe { (next.malloc)(size) })
}

#[cold]
#[inline(never)]
extern "C" fn malloc_for_glibc(size: usize, caller: usize) -> *mut c_void {
    let Some(next) = next() else { return ptr::null_mut() };
    // SAFETY: the function takes any size.
    next.private_block(size, caller).unwrap_or_else(|| unsafe { (next.malloc)(size) })
}

/// `calloc`, likewise.
pub extern "C" fn calloc(count: usize, size: usize, caller: usize) -> *mut c_void {
    let Some(next) = next() else { return ptr::null_mut() };
    // SAFETY: the function takes any sizes.
    next.private_block(count.saturating_mul(size), caller)
        .unwrap_or_else(|| unsafe { (next.calloc)(count, size) })
}

/// `realloc`, likewise.
///
/// # Safety
/// As for the C library's.
pub unsafe extern "C" fn realloc(block: *mut c_void, size: usize, caller: usize) -> *mut c_void {
    let Some(next) = next() else { return ptr::null_mut() };
    // SAFETY: the caller passes null or a live block, and one in the zone is private.
    unsafe {
        if !pages::is_in_zone(block.addr()) {
            let private = if block.is_null() { next.private_block(size, caller) } else { None };
            return private.unwrap_or_else(|| (next.realloc)(block, size));
        }
        let moved = malloc(size, caller);
        if !moved.is_null() {
            moved.cast::<u8>().copy_from_nonoverlapping(block.cast(), size.min(size_of_block(block)));
            release(block);
        }
        moved
    }
}

/// `free`.
///
/// # Safety
/// As for the C library's.
#[inline]
pub unsafe fn free(block: *mut c_void) {
    // SAFETY: the caller passes null or a live block, and one in the zone is private.
    unsafe {
        if pages::is_in_zone(block.addr()) {
            release(block);
        } else if let Some(next) = NEXT.get() {
            (next.free)(block);
        } else {
            free_first(block);
        }
    }
}

/// Frees a block that came from another of the next allocator's functions, such as `posix_memalign`.
#[cold]
#[inline(never)]
unsafe extern "C" fn free_first(block: *mut c_void) {
    if !block.is_null()
        && let Some(next) = next()
    {
        // SAFETY: the caller passes a live block.
        unsafe { (next.free)(block) };
    }
}

/// Exports `malloc`, `calloc`, `realloc` and `free`.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_malloc {
    () => {
        $crate::__export_malloc!(@with_caller malloc, "rsi", "x1");
        $crate::__export_malloc!(@with_caller calloc, "rdx", "x2");
        $crate::__export_malloc!(@with_caller realloc, "rdx", "x2");

        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn free(block: *mut ::core::ffi::c_void) {
                // SAFETY: the caller keeps the function's contract.
                unsafe { $crate::__private::malloc::free(block) }
            }

            #[used]
            #[unsafe(link_section = ".init_array")]
            static LEARN: extern "C" fn() = $crate::__private::malloc::learn_call_sites;
        };
    };
    // Passes the return address as one more argument, in the register that is named for each architecture.
    (@with_caller $name:ident, $x86_64:literal, $aarch64:literal) => {
        const _: () = {
            #[unsafe(no_mangle)]
            #[unsafe(naked)]
            unsafe extern "C" fn $name() {
                #[cfg(target_arch = "x86_64")]
                ::core::arch::naked_asm!(
                    concat!("mov ", $x86_64, ", [rsp]"),
                    "jmp {}",
                    sym $crate::__private::malloc::$name,
                );
                #[cfg(target_arch = "aarch64")]
                ::core::arch::naked_asm!(
                    concat!("mov ", $aarch64, ", x30"),
                    "b {}",
                    sym $crate::__private::malloc::$name,
                );
            }
        };
    };
}
