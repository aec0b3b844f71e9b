//! Reading a running thread's registers, by a signal.

use std::ffi::{c_int, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;
use std::{mem, ptr};

use hsalab_formats::ThreadId;
use hsalab_os::{errno, signal};
use libc::{siginfo_t, ucontext_t};

use super::threads;
use crate::scheduler::Sample;

/// Few programs use it, it does nothing by default, and debuggers let it pass.
const SIGNAL: c_int = libc::SIGURG;

/// How much of the stack is part of a sample, below the stack pointer and in all.
const RED_ZONE: usize = 128;
const STACK: usize = 4096;

/// Is given a function that takes the sample, which has a cost.
pub(crate) type Receiver = fn(&dyn Fn() -> Sample);

static RECEIVER: OnceLock<Receiver> = OnceLock::new();

/// Has a thread call `receiver`, unless the program has its own use for the signal, or the thread blocks it.
pub(crate) fn request(thread: ThreadId, receiver: Receiver) {
    if threads::blocks(thread, SIGNAL) {
        return;
    }
    RECEIVER.get_or_init(|| receiver);
    let ours = on_signal as *const () as libc::sighandler_t;
    // SAFETY: zeros are a valid action, and the handler takes three arguments. `tgkill` takes no pointer.
    unsafe {
        if signal::handler(SIGNAL) == libc::SIG_DFL {
            let action = libc::sigaction {
                sa_sigaction: ours,
                sa_flags: libc::SA_SIGINFO | libc::SA_RESTART,
                ..mem::zeroed()
            };
            signal::next_sigaction(SIGNAL, &action, ptr::null_mut());
        }
        if signal::handler(SIGNAL) == ours {
            libc::syscall(libc::SYS_tgkill, std::process::id(), thread.0, SIGNAL);
        }
    }
}

unsafe extern "C-unwind" fn on_signal(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted thread's context.
    let sample = || unsafe { read(&*context.cast()) };
    errno::preserve(|| RECEIVER.get().into_iter().for_each(|receiver| receiver(&sample)));
}

/// # Safety
/// The context must be the kernel's.
#[cfg(target_arch = "x86_64")]
unsafe fn read(context: &ucontext_t) -> Sample {
    let (registers, mut sample) = (context.uc_mcontext.gregs.map(|it| it as u64), Sample::default());
    let [instruction, stack, rcx] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RCX].map(|it| registers[it as usize]);
    sample.words[..libc::REG_RIP as usize].copy_from_slice(&registers[..libc::REG_RIP as usize]);
    sample.words[31] = digest_of_stack(stack as usize);
    let mut vectors = DefaultHasher::new();
    // SAFETY: the pointer is null, or to the state that the kernel has saved.
    for register in unsafe { context.uc_mcontext.fpregs.as_ref() }.iter().flat_map(|state| &state._xmm) {
        register.element.iter().for_each(|&part| vectors.write_u32(part));
    }
    // `syscall` leaves its return address in RCX.
    Sample {
        instruction: instruction as usize,
        vectors: vectors.finish(),
        is_in_system_call: rcx == instruction,
        ..sample
    }
}

/// # Safety
/// The context must be the kernel's.
#[cfg(target_arch = "aarch64")]
unsafe fn read(context: &ucontext_t) -> Sample {
    const SVC: u32 = 0xd400_0001;
    /// The vector registers come first in the space after the general ones, behind a header of 16 bytes.
    const VECTORS: std::ops::Range<usize> = 16..16 + 32 * 16;
    let (registers, mut sample) = (&context.uc_mcontext, Sample::default());
    sample.words[..31].copy_from_slice(&registers.regs);
    sample.words[31] = digest_of_stack(registers.sp as usize);
    let (mut vectors, mut before) = (DefaultHasher::new(), [0; 4]);
    // SAFETY: the kernel has written that much.
    vectors.write(unsafe {
        let space = (&raw const registers.pstate).add(2).cast::<u8>();
        std::slice::from_raw_parts(space.add(VECTORS.start), VECTORS.len())
    });
    read_memory(registers.pc as usize - 4, &mut before);
    let is_in_system_call = u32::from_le_bytes(before) == SVC;
    Sample { instruction: registers.pc as usize, vectors: vectors.finish(), is_in_system_call, ..sample }
}

/// A loop's counters may be in its own frame, or in a caller's.
fn digest_of_stack(pointer: usize) -> u64 {
    let (mut digest, mut piece) = (DefaultHasher::new(), [0; 512]);
    for offset in (0..STACK).step_by(piece.len()) {
        let length = read_memory(pointer - RED_ZONE + offset, &mut piece);
        digest.write(&piece[..length]);
    }
    digest.finish()
}

/// Gives how much could be read. The kernel does it, since a stack may end anywhere.
fn read_memory(address: usize, into: &mut [u8]) -> usize {
    let to = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let from = libc::iovec { iov_base: ptr::without_provenance_mut(address), iov_len: into.len() };
    // SAFETY: the buffer is writable, and the kernel checks the other address.
    let length = unsafe {
        libc::syscall(libc::SYS_process_vm_readv, std::process::id(), &to, 1usize, &from, 1usize, 0usize)
    };
    length.max(0) as usize
}
