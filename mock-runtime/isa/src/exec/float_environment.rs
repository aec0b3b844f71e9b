//! The host's floating-point environment, which a kernel must neither feel nor change.
//!
//! A program may round another way, trap, or flush denormals, as any library linked with `-ffast-math` makes it do.

use platform::{DEFAULT, get, set};

/// Runs `work` in the default environment, and then puts back the program's, with its exception flags.
pub(super) fn in_default_environment<R>(work: &mut dyn FnMut() -> R) -> R {
    struct Restore(platform::Environment);

    impl Drop for Restore {
        fn drop(&mut self) {
            set(self.0);
        }
    }

    /// The compiler moves arithmetic as it likes, but not out of a call.
    #[inline(never)]
    fn call<R>(work: &mut dyn FnMut() -> R) -> R {
        work()
    }

    let _programs = Restore(get());
    set(DEFAULT);
    call(work)
}

#[cfg(target_arch = "x86_64")]
mod platform {
    use std::arch::asm;

    /// MXCSR.
    pub(super) type Environment = u32;

    /// To nearest, with every exception masked and denormals kept.
    pub(super) const DEFAULT: Environment = 0x1f80;

    pub(super) fn get() -> Environment {
        let mut environment = 0;
        // SAFETY: it writes the four bytes that it is given.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut environment, options(nostack, preserves_flags)) };
        environment
    }

    pub(super) fn set(environment: Environment) {
        // SAFETY: the value is the one that Rust assumes, or else the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &environment, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod platform {
    use std::arch::asm;

    /// FPCR and FPSR.
    pub(super) type Environment = [u64; 2];

    /// To nearest, with no trap and denormals kept.
    pub(super) const DEFAULT: Environment = [0; 2];

    pub(super) fn get() -> Environment {
        let (control, status);
        // SAFETY: it only reads two registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack)) };
        [control, status]
    }

    pub(super) fn set([control, status]: Environment) {
        // SAFETY: the values are those that Rust assumes, or else those that the thread came with.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack)) };
    }
}
