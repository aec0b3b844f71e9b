//! The arguments of calls, which AMD's profilers give as text.

use crate::CorrelationId;
use crate::trace::{Argument, ArgumentKind, CallDetails};

/// The parameters by which HIP's and HSA's memory functions take a number of bytes.
const SIZES: [&str; 2] = ["size", "sizeBytes"];

pub(super) fn named(name: &[u8], value: &[u8]) -> Argument {
    let kind = if value.starts_with(b"0x") { ArgumentKind::Opaque } else { ArgumentKind::Plain };
    Argument { name: name.into(), value: value.into(), kind }
}

/// The details of a call that has these arguments.
pub(super) fn details(call: CorrelationId, arguments: Vec<Argument>) -> CallDetails {
    let size = arguments.iter().find(|argument| SIZES.iter().any(|&name| argument.name == name));
    let bytes = size.and_then(|size| {
        let text = size.value.to_text();
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
    });
    CallDetails { call, arguments, bytes, ..CallDetails::default() }
}
