//! Numbered functions that can take the place of any other in the System V calling convention of x86-64.
//!
//! A trampoline saves the argument registers and calls its [`Handler`], which makes the call again with a copy of the
//! arguments on the stack. Every frame is an ordinary one, so debuggers and exceptions pass through.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::MaybeUninit;

pub(crate) const TRAMPOLINES: usize = 1024;

const TRAMPOLINE_BYTES: usize = 15;

const INTEGER_REGISTERS: usize = 6;

/// What is passed on to a function whose arguments are not known. No known one takes over 8 words of the stack.
const MAX_STACK_WORDS: usize = 32;

/// What trampolines call.
pub(crate) trait Handler {
    /// Must [forward](Intercepted::forward) the call that came through the trampoline `index`.
    fn handle(index: usize, call: &mut Intercepted);
}

/// The address of a trampoline.
pub(crate) fn trampoline<H: Handler>(index: usize) -> *mut c_void {
    assert!(index < TRAMPOLINES);
    (trampolines::<H> as *mut c_void).wrapping_byte_add(index * TRAMPOLINE_BYTES)
}

/// A call that has reached a trampoline. The code below knows the fields' offsets.
#[repr(C)]
pub(crate) struct Intercepted {
    /// The arguments in `rdi` to `r9`, and afterwards the result in `rax` and `rdx`.
    integers: [u64; INTEGER_REGISTERS],
    /// The arguments in `xmm0` to `xmm7`, and afterwards the result in the first two.
    vectors: [[u64; 2]; 8],
    /// The caller's arguments on the stack.
    stack: *const u64,
}

/// A call's integer registers, and then its arguments on the stack.
pub(crate) struct Arguments {
    words: [MaybeUninit<u64>; INTEGER_REGISTERS + MAX_STACK_WORDS],
    on_stack: usize,
}

impl Arguments {
    /// Room for [`Intercepted::copy_arguments`].
    #[inline(always)]
    pub(crate) fn blank() -> Self {
        Self { words: [MaybeUninit::uninit(); _], on_stack: 0 }
    }

    pub(crate) fn as_ptr(&self) -> *const u8 {
        self.words.as_ptr().cast()
    }
}

impl Intercepted {
    /// Copies the arguments, which take `size` bytes as [`Arguments`] if that is known.
    ///
    /// # Safety
    /// The stack must be readable that far, or else for [`MAX_STACK_WORDS`].
    #[inline(always)]
    pub(crate) unsafe fn copy_arguments(&self, size: Option<usize>, arguments: &mut Arguments) {
        let on_stack = size.map_or(MAX_STACK_WORDS, |size| size / size_of::<u64>() - INTEGER_REGISTERS);
        arguments.on_stack = on_stack;
        let (registers, stack) = arguments.words.split_at_mut(INTEGER_REGISTERS);
        for (word, register) in registers.iter_mut().zip(&self.integers) {
            // SAFETY: it is a reference. A wider load would wait for the trampoline's stores.
            word.write(unsafe { std::ptr::read_volatile(register) });
        }
        for (index, word) in stack[..on_stack].iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            word.write(unsafe { self.stack.add(index).read_volatile() });
        }
    }

    /// Calls a function, and has the trampoline return what it did. Gives that as a `hipError_t`.
    ///
    /// # Safety
    /// The function must take these arguments, and this must be done once.
    pub(crate) unsafe fn forward(&mut self, function: *mut c_void, arguments: &Arguments) -> u32 {
        let stack = arguments.words[INTEGER_REGISTERS..].as_ptr().cast();
        // SAFETY: the caller's promise.
        unsafe { call(function, self, stack, arguments.on_stack) };
        self.integers[0] as u32
    }
}

extern "C-unwind" fn handle<H: Handler>(index: usize, call: &mut Intercepted) {
    H::handle(index, call);
}

// SAFETY: each trampoline keeps the calling convention, and changes only `r11` before it has saved the arguments.
#[unsafe(naked)]
unsafe extern "C-unwind" fn trampolines<H: Handler>() {
    naked_asm!(
        ".cfi_startproc",
        ".set .Lhsalab_trampoline, 0",
        ".rept {count}",
        "endbr64",
        "mov r11d, offset .Lhsalab_trampoline",
        // A jump, spelt out so that it always has the long form.
        ".byte 0xe9",
        ".long 2f - . - 4",
        ".set .Lhsalab_trampoline, .Lhsalab_trampoline + 1",
        ".endr",
        "2: push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, {frame}",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups [rsp + 48 + 16 * \\n], xmm\\n",
        ".endr",
        "lea rax, [rbp + 16]",
        "mov [rsp + 176], rax",
        "mov edi, r11d",
        "mov rsi, rsp",
        "call {handle}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movups xmm0, [rsp + 48]",
        "movups xmm1, [rsp + 64]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        count = const TRAMPOLINES,
        frame = const size_of::<Intercepted>().next_multiple_of(16),
        handle = sym handle::<H>,
    )
}

/// Calls `function` with the registers of `intercepted` and `words` words from `stack`, and stores its result.
// SAFETY: it keeps the calling convention, and the stack aligned to 16 bytes.
#[unsafe(naked)]
unsafe extern "C-unwind" fn call(
    function: *mut c_void,
    intercepted: *mut Intercepted,
    stack: *const u64,
    words: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rsi",
        "mov r11, rdi",
        "mov r10, rsi",
        "lea rax, [8 * rcx]",
        "sub rsp, rax",
        "and rsp, -16",
        "jrcxz 3f",
        "2: mov rax, [rdx + 8 * rcx - 8]",
        "mov [rsp + 8 * rcx - 8], rax",
        "dec rcx",
        "jnz 2b",
        "3: mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups xmm\\n, [r10 + 48 + 16 * \\n]",
        ".endr",
        "call r11",
        "mov r10, [rbp - 8]",
        "mov [r10], rax",
        "mov [r10 + 8], rdx",
        "movups [r10 + 48], xmm0",
        "movups [r10 + 64], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(test)]
mod tests {
    use std::mem::transmute;
    use std::panic;

    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Large([u64; 9]);

    #[derive(Debug, PartialEq)]
    #[repr(C)]
    struct Mixed(u64, f64);

    type Many = extern "C-unwind" fn(u64, f32, u64, u64, Large, u64, u64, u64, u64, f64) -> Mixed;

    extern "C-unwind" fn many(
        a: u64,
        x: f32,
        b: u64,
        c: u64,
        large: Large,
        d: u64,
        e: u64,
        f: u64,
        g: u64,
        y: f64,
    ) -> Mixed {
        if a == 0 {
            panic::resume_unwind(Box::new(g));
        }
        assert_eq!(large, Large([11, 12, 13, 14, 15, 16, 17, 18, 19]));
        Mixed(
            [a, b, c, d, e, f, g].into_iter().fold(0, |digits, digit| digits * 10 + digit),
            f64::from(x) - y,
        )
    }

    struct ToMany;

    impl Handler for ToMany {
        fn handle(index: usize, call: &mut Intercepted) {
            assert_eq!(index, TRAMPOLINES - 1);
            // SAFETY: the test calls it as `many`, from deep within its stack.
            unsafe {
                let mut arguments = Arguments::blank();
                call.copy_arguments(None, &mut arguments);
                call.forward(many as *mut c_void, &arguments);
            }
        }
    }

    #[test]
    fn arguments_results_and_unwinding_pass_through_a_trampoline() {
        // SAFETY: it forwards to a function of this type.
        let through = unsafe { transmute::<*mut c_void, Many>(trampoline::<ToMany>(TRAMPOLINES - 1)) };
        let call =
            |first| through(first, 2.5, 2, 3, Large([11, 12, 13, 14, 15, 16, 17, 18, 19]), 4, 5, 6, 7, 0.25);
        assert_eq!(call(1), Mixed(1_234_567, 2.25));
        assert_eq!(panic::catch_unwind(|| call(0)).unwrap_err().downcast_ref(), Some(&7_u64));
    }
}
