//! One HIP call's arguments, and the work that it has submitted.

use std::fmt;
use std::sync::Arc;

use super::parameter::{MAX_PARAMETERS, Passed};
use super::signature::{Role, Signature};
use crate::types::arguments::{Parameter, peek};
use crate::types::stream::IdentifiedStream;
use crate::{Dispatch, Kernel, MemoryCopy, Stream, StreamId, Transfer, Work};

/// Each `hipError_t` of a release, with its name.
type ErrorNames = [(u32, &'static str)];

/// The details of a HIP call. See [`CallInfo::hip`](crate::CallInfo::hip).
pub struct HipCall {
    pub(crate) signature: &'static Signature,
    /// One for each of the signature's fields, unless the call came through a table.
    copied: [Passed; MAX_PARAMETERS],
    pub(crate) stream: Option<IdentifiedStream>,
    pub(crate) kernel: Option<Arc<Kernel>>,
    copy: Option<MemoryCopy>,
    errors: &'static ErrorNames,
    pub(crate) is_per_thread: bool,
    /// The address of its registers and stack, or 0 if it did not come through a table.
    in_table: usize,
}

impl HipCall {
    /// One that is yet to be [read](Self::read).
    pub(crate) fn blank(signature: &'static Signature, errors: &'static ErrorNames) -> Self {
        let (stream, kernel, copy, is_per_thread, in_table) = Default::default();
        Self { signature, copied: [Passed::U8(0); _], stream, kernel, copy, errors, is_per_thread, in_table }
    }

    /// Becomes another call, with copies of its arguments. It must have [no work](Self::forget_work).
    ///
    /// # Safety
    /// `data` must hold the arguments as the signature says.
    pub(crate) unsafe fn read(&mut self, signature: &'static Signature, data: *const u8) {
        (self.signature, self.stream, self.in_table) = (signature, None, 0);
        for (argument, field) in self.copied.iter_mut().zip(&signature.fields) {
            // SAFETY: the caller's promise.
            *argument = unsafe { field.read(data) };
        }
    }

    /// The same for a call through a table, whose arguments are read only when they are asked for.
    ///
    /// # Safety
    /// As for [`read`](Self::read), until the call is next read.
    #[inline]
    pub(crate) unsafe fn refer_to(&mut self, signature: &'static Signature, data: *const u8) {
        (self.signature, self.stream, self.in_table) = (signature, None, data.expose_provenance());
    }

    #[inline]
    pub(crate) fn forget_work(&mut self) {
        (self.kernel, self.copy) = (None, None);
    }

    /// Whether the program called the function's `_spt` form, whose default stream is the thread's own.
    pub fn is_per_thread(&self) -> bool {
        self.is_per_thread
    }

    /// The six integer registers and then the arguments on the stack, if the call came through a dispatch table.
    #[doc(hidden)]
    pub fn registers_and_stack(&self) -> Option<&[u8]> {
        let start = std::ptr::with_exposed_provenance::<u8>(self.in_table);
        // SAFETY: the trampoline's copy has this size, and lives until the call has been reported as ended.
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, self.signature.size) })
    }

    /// The stream that the call names, or that it has created.
    pub fn stream(&self) -> Option<Stream> {
        self.stream.map(|named| named.stream)
    }

    /// That stream's identity.
    pub fn stream_id(&self) -> Option<StreamId> {
        self.stream.map(|named| named.id)
    }

    /// The `hipStream_t` among its arguments.
    #[inline]
    pub(crate) fn stream_handle(&self) -> Option<u64> {
        match self.argument(self.signature.stream_field?) {
            Passed::Stream(handle) => Some(handle.addr() as u64),
            // The stream follows the sizes of the grid, of a block and of shared memory.
            Passed::LaunchConfiguration(pointer) => {
                peek::words::<5>(pointer.cast()).map(|[.., stream]| stream)
            }
            _ => None,
        }
    }

    /// The handle that it has stored through its first argument.
    ///
    /// # Safety
    /// The call must have just succeeded.
    pub(crate) unsafe fn created_handle(&self) -> Option<u64> {
        let (_, Passed::Output(place)) = self.passed().next()? else { return None };
        // SAFETY: HIP has written there.
        unsafe { place.as_ref() }.map(|handle| handle.addr() as u64)
    }

    /// How many bytes it asks to allocate, register, fill or copy, if its arguments say so by value.
    #[inline]
    pub fn bytes(&self) -> Option<u64> {
        if self.signature.is_about_memory { self.count_bytes() } else { None }
    }

    #[inline(never)]
    fn count_bytes(&self) -> Option<u64> {
        let function = self.signature.function.name();
        let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| function.starts_with(prefix));
        let count = if function == "hipMemcpyBatchAsync" {
            None
        } else if starts_with(&[
            "hipMemcpy2D",
            "hipMemset2D",
            "hipMemsetD2D",
            "hipMallocPitch",
            "hipMemAllocPitch",
        ]) {
            self.size(&["width", "widthInBytes"])?.checked_mul(self.size(&["height"])?)
        } else if starts_with(&["hipMemset3D"]) || function == "hipMalloc3D" {
            let (_, Passed::Extent(extent)) = self.passed().find(|&(name, _)| name == "extent")? else {
                return None;
            };
            extent.0.into_iter().try_fold(1, u64::checked_mul)
        } else {
            self.size(&["sizeBytes", "size", "count", "ByteCount"])
        };
        let elements = [(["hipMemsetD16", "hipMemsetD2D16"], 2), (["hipMemsetD32", "hipMemsetD2D32"], 4)];
        let element = elements.into_iter().find(|(prefixes, _)| starts_with(prefixes));
        count?.checked_mul(element.map_or(1, |(_, bytes)| bytes))
    }

    /// The kernel that a launch has submitted, if dispatches are being recorded.
    pub fn kernel(&self) -> Option<&Arc<Kernel>> {
        self.kernel.as_ref()
    }

    /// The last of the copies that a `hipMemcpy` of any kind has submitted, if they are being recorded. A batch has
    /// none, since each of its copies has ends of its own.
    pub fn copy(&self) -> Option<&MemoryCopy> {
        self.copy.as_ref().filter(|_| !self.signature.function.name().contains("Batch"))
    }

    /// The name of the error that a result's bits stand for.
    pub(crate) fn error_name(&self, bits: u64) -> Option<&'static str> {
        self.errors.iter().find(|&&(code, _)| u64::from(code) == bits).map(|&(_, name)| name)
    }

    /// Shows `use_them` each parameter with its name.
    pub(crate) fn with_parameters<T>(
        &self,
        use_them: impl FnOnce(&mut dyn Iterator<Item = (&'static str, &dyn Parameter)>) -> T,
    ) -> T {
        let mut arguments = [Passed::U8(0); MAX_PARAMETERS];
        arguments.iter_mut().zip(self.passed()).for_each(|(place, (_, argument))| *place = argument);
        let names = self.signature.fields.iter().map(|field| field.name);
        use_them(&mut names.zip(arguments.iter().map(Passed::as_parameter)))
    }

    /// Whether it has a [kernel](Self::kernel).
    #[inline]
    pub(crate) fn launches(&self) -> bool {
        matches!(self.signature.role, Role::Launches | Role::LaunchesConfigured)
    }

    /// Takes note of work that the call has submitted. What HIP adds to a launch comes before the kernel itself.
    #[inline]
    pub(crate) fn note(&mut self, work: &Work) {
        match (self.signature.role, work) {
            (_, Work::Dispatch(dispatch)) if self.launches() => self.kernel.clone_from(&dispatch.kernel),
            (
                Role::Copies,
                Work::Copy(copy) | Work::Dispatch(Dispatch { transfer: Some(Transfer::Copy(copy)), .. }),
            ) => self.copy = Some(*copy),
            _ => {}
        }
    }

    fn passed(&self) -> impl Iterator<Item = (&'static str, Passed)> {
        self.signature.fields.iter().enumerate().map(|(index, field)| (field.name, self.argument(index)))
    }

    #[inline(always)]
    fn argument(&self, index: usize) -> Passed {
        match self.in_table {
            0 => self.copied[index],
            // SAFETY: the promise to `refer_to`.
            data => unsafe { self.signature.fields[index].read(std::ptr::with_exposed_provenance(data)) },
        }
    }

    fn size(&self, names: &[&str]) -> Option<u64> {
        self.passed().find_map(|(name, argument)| match argument {
            Passed::U64(size) if names.contains(&name) => Some(size),
            _ => None,
        })
    }
}

impl fmt::Debug for HipCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct(self.signature.function.name());
        for (name, argument) in self.passed() {
            out.field(name, &format_args!("{}", argument.as_parameter().passed()));
        }
        out.finish()
    }
}
