//! Thread-locals that are quick to find.
//!
//! On x86-64 a shared library's `thread_local!` costs a call to `__tls_get_addr`, around which the caller's
//! arguments must be saved, and which before glibc 2.39 stays on its slow path once another library with
//! thread-locals is opened. A TLS descriptor has neither fault, but stable Rust only emits one on aarch64.
//! The initial-exec model is no alternative: with it `dlopen` fails when the loader's reserve is used up.
//!
//! A descriptor takes two instructions to resolve if the library is preloaded, or if all its thread-locals fit in
//! the 512 bytes that glibc keeps for the purpose. So whatever is large belongs on the heap.

/// Defines a module with a thread-local value, of a type that has no destructor:
///
/// - `with` gives a function the calling thread's value.
/// - `known` gives its address if `with` has run on the thread, and calls nothing.
macro_rules! fast_local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        $(#[$doc])*
        mod $name {
            use std::ptr::NonNull;

            use super::*;

            thread_local! {
                static VALUE: $type = const { $value };
            }

            const _: () = assert!(!std::mem::needs_drop::<$type>());

            $crate::core::thread::fast_word!($name);

            #[inline(always)]
            pub(super) fn known() -> Option<NonNull<$type>> {
                NonNull::new(get().cast::<$type>().cast_mut())
            }

            #[inline(always)]
            pub(super) fn with<T>(use_it: impl FnOnce(&$type) -> T) -> T {
                #[cold]
                #[inline(never)]
                fn find() -> NonNull<$type> {
                    let value = VALUE.with(|value| NonNull::from(value));
                    set(value.as_ptr().cast());
                    value
                }

                // SAFETY: the value has no destructor, so it lives as long as this thread.
                use_it(unsafe { known().unwrap_or_else(find).as_ref() })
            }
        }
    };
}

/// Defines `get` and `set` for a thread-local pointer that starts null. The name must be unique in the crate.
#[cfg(target_arch = "x86_64")]
macro_rules! fast_word {
    ($name:ident) => {
        std::arch::global_asm!(
            concat!(".pushsection .tbss.hsalab_", stringify!($name), ",\"awT\",@nobits"),
            concat!(".globl hsalab_", stringify!($name)),
            concat!(".hidden hsalab_", stringify!($name)),
            concat!(".type hsalab_", stringify!($name), ",@object"),
            concat!(".size hsalab_", stringify!($name), ",8"),
            ".balign 8",
            concat!("hsalab_", stringify!($name), ": .zero 8"),
            ".popsection",
        );

        #[inline(always)]
        fn get() -> *const () {
            let value;
            // SAFETY: this is the ABI's sequence, and the word is the calling thread's own.
            unsafe { $crate::core::thread::fast_word!($name, "movq %fs:(%rax), {}", lateout(reg) value, out("rax") _) };
            value
        }

        fn set(value: *const ()) {
            // SAFETY: as above.
            unsafe { $crate::core::thread::fast_word!($name, "movq {}, %fs:(%rax)", in(reg) value, out("rax") _) };
        }
    };
    // Puts the word's offset from the thread pointer into `rax`, and runs one more instruction. The resolver keeps the
    // integer registers. Before glibc 2.40 it may change the vector registers.
    ($name:ident, $instruction:literal, $($operands:tt)*) => {
        std::arch::asm!(
            concat!("leaq hsalab_", stringify!($name), "@tlsdesc(%rip), %rax"),
            concat!("call *hsalab_", stringify!($name), "@tlscall(%rax)"),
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

#[cfg(not(target_arch = "x86_64"))]
macro_rules! fast_word {
    ($name:ident) => {
        thread_local! {
            static WORD: std::cell::Cell<*const ()> = const { std::cell::Cell::new(std::ptr::null()) };
        }

        #[inline(always)]
        fn get() -> *const () {
            WORD.get()
        }

        fn set(value: *const ()) {
            WORD.set(value);
        }
    };
}

pub(crate) use {fast_local, fast_word};

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    fast_local! {
        static tested_number: Cell<u32> = Cell::new(7);
    }

    #[test]
    fn each_thread_has_a_value_of_its_own() {
        let exchange =
            |new| (tested_number::known().is_some(), tested_number::with(|value| value.replace(new)));
        let outer =
            move || [exchange(8), std::thread::spawn(move || exchange(16)).join().unwrap(), exchange(0)];
        assert_eq!(std::thread::spawn(outer).join().unwrap(), [(false, 7), (false, 7), (true, 8)]);
    }
}
