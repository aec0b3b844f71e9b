//! Steps: functions bound to their operands, each compiled for one or more sets of the host's vector instructions.

use std::any::Any;
use std::panic::UnwindSafe;

use super::context::Context;
use super::fault::{Fault, StepResult};
#[cfg(target_arch = "x86_64")]
use super::simd::x86::{Avx2, Avx512, with_avx2, with_avx512};
use super::simd::{Extension, Portable, Simd, Vectors};
use super::wave::Wave;

/// A function that is written once for all kinds of [`Vectors`].
///
/// Only code that is inlined into `run` gets the wider instructions. Each version costs compile time, so a
/// [`Routine`] has only those that matter for speed.
pub(crate) trait Task {
    type Operands;

    fn run<V: Vectors>(
        simd: V,
        operands: &Self::Operands,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> StepResult;
}

pub(crate) type Function<T> = fn(&T, &mut Wave, &mut Context<'_, '_>) -> StepResult;

/// A [`Function`] that may need features of the processor.
type WideFunction<T> = unsafe fn(&T, &mut Wave, &mut Context<'_, '_>) -> StepResult;

/// The versions of a function on operands of type `T`.
pub(crate) struct Routine<T> {
    portable: Function<T>,
    #[cfg(target_arch = "x86_64")]
    avx2: Option<WideFunction<T>>,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<WideFunction<T>>,
}

impl<T> Routine<T> {
    /// One version for every host.
    pub(crate) const fn plain(portable: Function<T>) -> Self {
        Self {
            portable,
            #[cfg(target_arch = "x86_64")]
            avx2: None,
            #[cfg(target_arch = "x86_64")]
            avx512: None,
        }
    }

    /// One version of a task: for AVX2 on x86-64, where a host without that runs `fallback`, and portable elsewhere.
    pub(crate) const fn one_version<K: Task<Operands = T>>(fallback: Function<T>) -> Self {
        #[cfg(target_arch = "x86_64")]
        return Self { portable: fallback, avx2: Some(run_avx2::<K>), avx512: None };
        #[cfg(not(target_arch = "x86_64"))]
        {
            let _ = fallback;
            Self::plain(run_portable::<K>)
        }
    }

    /// A task's portable version, and on x86-64 that for AVX2.
    pub(crate) const fn up_to_avx2<K: Task<Operands = T>>() -> Self {
        Self::one_version::<K>(run_portable::<K>)
    }

    /// A task's portable version, and on x86-64 those for AVX2 and AVX-512.
    pub(crate) const fn all_versions<K: Task<Operands = T>>() -> Self {
        #[cfg(target_arch = "x86_64")]
        return Self { avx512: Some(run_avx512::<K>), ..Self::up_to_avx2::<K>() };
        #[cfg(not(target_arch = "x86_64"))]
        Self::up_to_avx2::<K>()
    }

    /// The fastest version that needs no more than `simd`.
    pub(crate) fn choose(&self, simd: Simd) -> Handler<T> {
        let wide: Option<WideFunction<T>> = match simd.extension() {
            #[cfg(target_arch = "x86_64")]
            Extension::Avx512 => self.avx512.or(self.avx2),
            #[cfg(target_arch = "x86_64")]
            Extension::Avx2 => self.avx2,
            Extension::Portable => None,
        };
        Handler(wide.unwrap_or(self.portable))
    }
}

pub(crate) fn run_portable<K: Task>(
    operands: &K::Operands,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> StepResult {
    K::run(Portable, operands, wave, context)
}

#[cfg(target_arch = "x86_64")]
with_avx2! {
    fn run_avx2<K: Task>(operands: &K::Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
        K::run(Avx2::new(), operands, wave, context)
    }
}

#[cfg(target_arch = "x86_64")]
with_avx512! {
    fn run_avx512<K: Task>(operands: &K::Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
        K::run(Avx512::new(), operands, wave, context)
    }
}

/// The version of a [`Routine`] that runs on this host.
pub(crate) struct Handler<T>(WideFunction<T>);

impl<T> Handler<T> {
    #[inline(always)]
    pub(crate) fn call(&self, operands: &T, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
        // SAFETY: the function needs only the features of the `Simd` that chose it, which the processor has.
        unsafe { (self.0)(operands, wave, context) }
    }
}

/// What a step can own.
pub(crate) trait Operands: Any + Send + UnwindSafe {}

impl<T: Any + Send + UnwindSafe> Operands for T {}

type ErasedFunction = unsafe fn(*const (), &mut Wave, &mut Context<'_, '_>) -> StepResult;

/// A part of an instruction. Most instructions have one, and some have none.
///
/// It is a boxed closure made by hand, which saves a load on each call and a vtable for each function.
pub(crate) struct Step {
    /// Takes a reference to the type that is in `operands`.
    function: ErasedFunction,
    operands: Box<dyn Operands>,
    /// The instruction that it belongs to, for faults.
    mnemonic: &'static str,
    pub(crate) pc: u64,
}

impl Step {
    pub(crate) fn new<T: Operands>(
        handler: Handler<T>,
        operands: T,
        mnemonic: &'static str,
        pc: u64,
    ) -> Self {
        // SAFETY: the two types differ only in a reference and a raw pointer to a sized type, which have the same ABI.
        let function = unsafe { std::mem::transmute::<WideFunction<T>, ErasedFunction>(handler.0) };
        Self { function, operands: Box::new(operands), mnemonic, pc }
    }

    #[inline(always)]
    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
        // SAFETY: `new` paired the function with operands of its type, and took it from a `Handler`, which runs here.
        unsafe { (self.function)((&raw const *self.operands).cast(), wave, context) }
    }

    /// As [`run`](Self::run), but gives only a fault that stops the dispatch.
    #[inline(always)]
    pub(crate) fn run_or_tolerate(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Box<Fault>> {
        self.run(wave, context).or_else(|fault| context.tolerate(fault, (self.mnemonic, self.pc), wave))
    }

    /// Its operands, if they are a `T`.
    pub(crate) fn operands<T: Operands>(&self) -> Option<&T> {
        <dyn Any>::downcast_ref(&*self.operands)
    }
}
