//! A kind of event. The SDK numbers the same kinds in three ways: for callbacks, for buffers and for external ids.

use std::ffi::CStr;

use crate::abi::*;
use crate::functions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kind {
    pub(crate) callback: CallbackKind,
    pub(crate) buffer: BufferKind,
    /// That of the records which also have a call's arguments and result.
    pub(crate) extended: BufferKind,
    pub(crate) request: RequestKind,
}

macro_rules! kinds {
    ($($constant:ident = $callback:ident $buffer:ident $extended:ident $request:ident,)*) => {
        impl Kind {
            $(pub(crate) const $constant: Self = Self {
                callback: CallbackKind::$callback,
                buffer: BufferKind::$buffer,
                extended: BufferKind::$extended,
                request: RequestKind::$request,
            };)*

            /// Those that this library reports.
            pub(crate) const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

kinds! {
    HSA_CORE = HsaCoreApi HsaCoreApi None HsaCoreApi,
    HSA_AMD = HsaAmdExtApi HsaAmdExtApi None HsaAmdExtApi,
    HSA_IMAGE = HsaImageExtApi HsaImageExtApi None HsaImageExtApi,
    HSA_FINALIZER = HsaFinalizeExtApi HsaFinalizeExtApi None HsaFinalizeExtApi,
    HIP_RUNTIME = HipRuntimeApi HipRuntimeApi HipRuntimeApiExt HipRuntimeApi,
    HIP_COMPILER = HipCompilerApi HipCompilerApi HipCompilerApiExt HipCompilerApi,
    HIP_STREAM = HipStream None None None,
    MARKER = MarkerCoreApi MarkerCoreApi None MarkerCoreApi,
    MARKER_CONTROL = MarkerControlApi MarkerControlApi None MarkerControlApi,
    MARKER_NAME = MarkerNameApi MarkerNameApi None MarkerNameApi,
    MARKER_RANGE = MarkerCoreRangeApi MarkerCoreRangeApi None MarkerCoreRangeApi,
    CODE_OBJECT = CodeObject None None None,
    DISPATCH = KernelDispatch KernelDispatch None KernelDispatch,
    COPY = MemoryCopy MemoryCopy None MemoryCopy,
    ALLOCATION = MemoryAllocation MemoryAllocation None MemoryAllocation,
    RUNTIME = RuntimeInitialization RuntimeInitialization None None,
    RETIREMENT = None CorrelationIdRetirement None None,
}

impl Kind {
    pub(crate) const HSA: [Self; 4] = [Self::HSA_CORE, Self::HSA_AMD, Self::HSA_IMAGE, Self::HSA_FINALIZER];
    pub(crate) const HIP: [Self; 2] = [Self::HIP_RUNTIME, Self::HIP_COMPILER];
    pub(crate) const ROCTX: [Self; 4] =
        [Self::MARKER, Self::MARKER_CONTROL, Self::MARKER_NAME, Self::MARKER_RANGE];

    pub(crate) fn of_callback(kind: CallbackKind) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| kind != CallbackKind::None && known.callback == kind)
    }

    pub(crate) fn of_buffer(kind: BufferKind) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|known| kind != BufferKind::None && [known.buffer, known.extended].contains(&kind))
    }
}

/// The name of one of a kind's operations, which count from 0.
pub(crate) fn operation_name(kind: CallbackKind, operation: i32) -> Option<&'static CStr> {
    let index = usize::try_from(operation).ok()?;
    let names = match kind {
        CallbackKind::CodeObject => CodeObjectOperation::NAMES,
        CallbackKind::ScratchMemory => ScratchOperation::NAMES,
        CallbackKind::KernelDispatch => DispatchOperation::NAMES,
        CallbackKind::MemoryCopy => CopyOperation::NAMES,
        CallbackKind::MemoryAllocation => AllocationOperation::NAMES,
        CallbackKind::RuntimeInitialization => RuntimeOperation::NAMES,
        CallbackKind::HipStream => StreamOperation::NAMES,
        _ => return Some(functions::of(kind)?.functions.get(index)?.name),
    };
    names.get(index).copied()
}

/// The kind of callback that has the same operations, or `None`.
pub(crate) fn with_same_operations(kind: BufferKind) -> CallbackKind {
    let has_its_name = || CallbackKind::ALL.iter().copied().find(|other| other.name() == kind.name());
    Kind::of_buffer(kind).map(|known| known.callback).or_else(has_its_name).unwrap_or(CallbackKind::None)
}
