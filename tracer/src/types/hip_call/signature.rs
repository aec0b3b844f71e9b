//! A HIP function's parameters in one layout, and what the function means to the tracer.

use super::parameter::{Field, Kind, MAX_PARAMETERS};
use crate::HipFunction;

/// A function, and where its arguments lie.
#[derive(Debug)]
pub(crate) struct Signature {
    pub(crate) function: HipFunction,
    pub(crate) role: Role,
    /// Whether it is the function's `_spt` form, in which the default stream is the thread's own.
    pub(crate) is_per_thread: bool,
    /// The size of what holds the arguments, or 0 if they cannot be read.
    pub(crate) size: usize,
    pub(super) fields: Vec<Field>,
    /// The first that names a stream.
    pub(super) stream_field: Option<usize>,
    /// Whether it may allocate, register, fill or copy memory.
    pub(super) is_about_memory: bool,
}

impl Signature {
    /// Reads a line of `tracer/describe-hip`. `None` if its function is not traced.
    pub(crate) fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        let (name, size) = (words.next()?, words.next()?.parse().ok()?);
        let plain = name.strip_suffix("_spt");
        let function = HipFunction::from_name(plain.unwrap_or(name))?;
        let fields: Vec<_> = words.map(|word| Field::parse(word, size)).collect::<Option<_>>()?;
        let is_per_thread = plain.is_some();
        let stream_field =
            fields.iter().position(|field| matches!(field.kind, Kind::Stream | Kind::LaunchConfiguration));
        (fields.len() <= MAX_PARAMETERS).then(|| Self {
            is_per_thread,
            size,
            fields,
            stream_field,
            ..Self::bare(function)
        })
    }

    /// A function whose arguments cannot be read.
    pub(crate) fn bare(function: HipFunction) -> Self {
        let prefixes = ["hipMem", "hipMalloc", "hipExtMalloc", "hipHost", "hipExtHost"];
        let is_about_memory = prefixes.iter().any(|prefix| function.name().starts_with(prefix));
        let (is_per_thread, size, fields, stream_field) = Default::default();
        Self {
            function,
            role: Role::of(function),
            is_per_thread,
            size,
            fields,
            stream_field,
            is_about_memory,
        }
    }

    /// Whether the call's work goes to the default stream unless it names another.
    pub(crate) fn implies_stream(&self) -> bool {
        self.size > 0 && self.role != Role::LaunchesOnEachDevice
    }
}

/// What a function means to the tracer, beyond its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It names the stream of the next [`LaunchesConfigured`](Self::LaunchesConfigured).
    Configures,
    LaunchesConfigured,
    /// Its streams are in an array, one for each device.
    LaunchesOnEachDevice,
    Launches,
    Copies,
    CreatesStream,
    DestroysStream,
    /// It may change the thread's current device.
    SelectsDevice,
    ResetsDevice,
    Other,
}

impl Role {
    fn of(function: HipFunction) -> Self {
        match function.name() {
            _ if function.is_new() => Self::SelectsDevice,
            "hipConfigureCall" => Self::Configures,
            "hipLaunchByPtr" => Self::LaunchesConfigured,
            "hipStreamDestroy" => Self::DestroysStream,
            "hipDeviceReset" => Self::ResetsDevice,
            // A graph's node that frees memory selects that memory's device.
            "hipSetDevice" | "hipSetValidDevices" | "hipGraphLaunch" => Self::SelectsDevice,
            name if name.starts_with("hipCtx") => Self::SelectsDevice,
            name if name.contains("StreamCreate") => Self::CreatesStream,
            name if name.ends_with("MultiDevice") => Self::LaunchesOnEachDevice,
            name if name.contains("Launch") && name.contains("Kernel") => Self::Launches,
            name if name.starts_with("hipMemcpy") || name.starts_with("hipDrvMemcpy") => Self::Copies,
            _ => Self::Other,
        }
    }
}
