//! Functions that are compiled for each set of the host's instructions, and the choice among them.

use super::{Portable, Simd, Vectors};
use crate::execute::Context;
use crate::execute::wave::Wave;
use crate::instruction::{Executed, Operation};

/// What is done for an operation. Only code that is inlined into `run` gets the wider instructions.
pub(crate) trait Task {
    fn run<V: Vectors>(
        simd: V,
        operation: &Operation,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Executed;
}

type Plain = fn(&Operation, &mut Wave, &mut Context<'_, '_>) -> Executed;
type Wide = unsafe fn(&Operation, &mut Wave, &mut Context<'_, '_>) -> Executed;

/// A [`Task`] in all its forms.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    portable: Plain,
    /// For AVX2 and for AVX-512.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86 has such instructions"))]
    wide: Option<[Wide; 2]>,
}

/// The form of a [`Routine`] that runs here.
#[derive(Clone, Copy)]
pub(crate) struct Handler(Wide);

impl Routine {
    pub(crate) const fn plain(portable: Plain) -> Self {
        Self { portable, wide: None }
    }

    pub(crate) const fn portable<T: Task>() -> Self {
        #[inline(never)]
        fn run<T: Task>(operation: &Operation, wave: &mut Wave, context: &mut Context<'_, '_>) -> Executed {
            T::run(Portable, operation, wave, context)
        }
        Self::plain(run::<T>)
    }

    pub(crate) const fn vectorised<T: Task>() -> Self {
        #[cfg(target_arch = "x86_64")]
        return Self {
            wide: Some([super::x86::with_avx2::<T>, super::x86::with_avx512::<T>]),
            ..Self::portable::<T>()
        };
        #[cfg(not(target_arch = "x86_64"))]
        Self::portable::<T>()
    }

    #[inline]
    pub(crate) fn choose(&self, simd: Simd) -> Handler {
        Handler(match (simd.0, self.wide) {
            #[cfg(target_arch = "x86_64")]
            (super::Choice::Avx2, Some([avx2, _])) => avx2,
            #[cfg(target_arch = "x86_64")]
            (super::Choice::Avx512, Some([_, avx512])) => avx512,
            _ => self.portable,
        })
    }
}

impl Handler {
    #[inline(always)]
    pub(crate) fn call(
        self,
        operation: &Operation,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Executed {
        // SAFETY: the function needs only the features of the `Simd` that chose it, which the processor has.
        unsafe { (self.0)(operation, wave, context) }
    }
}
