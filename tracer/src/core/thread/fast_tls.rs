//! One thread-local pointer that is quick to read.
//!
//! On x86-64 a shared library's `thread_local!` costs a call to `__tls_get_addr`, around which the caller's
//! arguments must be saved, and which before glibc 2.39 stays on its slow path once another library with
//! thread-locals is opened. A TLS descriptor has neither fault, but stable Rust only emits one on aarch64.
//! The initial-exec model is no alternative: with it `dlopen` fails when the loader's reserve is used up.
//!
//! A descriptor takes two instructions to resolve if the library is preloaded, or if all its thread-locals fit in
//! the 512 bytes that glibc keeps for the purpose. So whatever is large belongs on the heap.

pub(super) use platform::{get, set};

#[cfg(target_arch = "x86_64")]
mod platform {
    use std::arch::{asm, global_asm};

    global_asm!(
        ".pushsection .tbss.hsalab_thread_word,\"awT\",@nobits",
        ".globl hsalab_thread_word",
        ".hidden hsalab_thread_word",
        ".type hsalab_thread_word,@object",
        ".size hsalab_thread_word,8",
        ".balign 8",
        "hsalab_thread_word: .zero 8",
        ".popsection",
    );

    /// Puts the word's offset from the thread pointer into `rax`, and runs one more instruction.
    ///
    /// The resolver keeps the integer registers. Before glibc 2.40 it may change the vector registers.
    macro_rules! with_offset {
        ($instruction:literal, $($operands:tt)*) => {
            asm!(
                "leaq hsalab_thread_word@tlsdesc(%rip), %rax",
                "call *hsalab_thread_word@tlscall(%rax)",
                $instruction,
                $($operands)*,
                out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _, out("xmm4") _, out("xmm5") _,
                out("xmm6") _, out("xmm7") _, out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _, out("zmm16") _, out("zmm17") _,
                out("zmm18") _, out("zmm19") _, out("zmm20") _, out("zmm21") _, out("zmm22") _, out("zmm23") _,
                out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _, out("zmm28") _, out("zmm29") _,
                out("zmm30") _, out("zmm31") _, out("k1") _, out("k2") _, out("k3") _, out("k4") _,
                out("k5") _, out("k6") _, out("k7") _,
                options(att_syntax),
            )
        };
    }

    #[inline(always)]
    pub(crate) fn get() -> *const () {
        let value;
        // SAFETY: this is the ABI's sequence, and the word is the calling thread's own.
        unsafe { with_offset!("movq %fs:(%rax), {}", lateout(reg) value, out("rax") _) };
        value
    }

    pub(crate) fn set(value: *const ()) {
        // SAFETY: as above.
        unsafe { with_offset!("movq {}, %fs:(%rax)", in(reg) value, out("rax") _) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod platform {
    use std::cell::Cell;

    thread_local! {
        static WORD: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
    }

    #[inline(always)]
    pub(crate) fn get() -> *const () {
        WORD.get()
    }

    pub(crate) fn set(value: *const ()) {
        WORD.set(value);
    }
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use super::*;

    #[test]
    fn each_thread_has_a_word_of_its_own_that_starts_null() {
        let exchange = |address| {
            let before = get().addr();
            set(ptr::without_provenance(address));
            before
        };
        let outer =
            move || (exchange(8), std::thread::spawn(move || exchange(16)).join().unwrap(), exchange(0));
        assert_eq!(std::thread::spawn(outer).join().unwrap(), (0, 0, 8));
    }
}
