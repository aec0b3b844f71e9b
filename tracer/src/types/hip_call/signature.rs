//! A HIP function's parameters in one release, and what the function means to the tracer.

use super::parameter::{Field, MAX_PARAMETERS};
use crate::HipFunction;

/// A function as one release reports it.
#[derive(Debug)]
pub(crate) struct Signature {
    pub(crate) function: HipFunction,
    pub(crate) role: Role,
    pub(super) fields: Vec<Field>,
}

impl Signature {
    /// Reads a line of `tracer/describe-hip`. `size` is that of the release's `hip_api_data_t`.
    pub(crate) fn parse(text: &'static str, size: usize) -> Option<Self> {
        let mut words = text.split(' ');
        let function = HipFunction::from_name(words.next()?)?;
        let fields: Vec<_> = words.map(|word| Field::parse(word, size)).collect::<Option<_>>()?;
        (fields.len() <= MAX_PARAMETERS).then(|| Self { function, role: Role::of(function), fields })
    }
}

/// What a function means to the tracer, beyond its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It returns the thread's last error, and clears it.
    TakesLastError,
    BeginsCapture,
    EndsCapture,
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
            "hipGetLastError" | "hipExtGetLastError" => Self::TakesLastError,
            "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Self::BeginsCapture,
            "hipStreamEndCapture" => Self::EndsCapture,
            "hipConfigureCall" => Self::Configures,
            "hipLaunchByPtr" => Self::LaunchesConfigured,
            "hipStreamDestroy" => Self::DestroysStream,
            "hipDeviceReset" => Self::ResetsDevice,
            "hipSetDevice" | "hipSetValidDevices" => Self::SelectsDevice,
            name if name.starts_with("hipCtx") => Self::SelectsDevice,
            name if name.contains("StreamCreate") => Self::CreatesStream,
            name if name.ends_with("MultiDevice") => Self::LaunchesOnEachDevice,
            name if name.contains("Launch") && name.ends_with("Kernel") => Self::Launches,
            name if name.starts_with("hipMemcpy") || name.starts_with("hipDrvMemcpy") => Self::Copies,
            _ => Self::Other,
        }
    }
}
