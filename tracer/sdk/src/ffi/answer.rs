//! How an export answers: with a status, and through pointers.

use hsalab_tracer::__export::layer::contain;

use crate::abi::Status;

pub(super) fn status(body: impl FnOnce() -> Result<(), Status>) -> Status {
    let result = contain("a function of librocprofiler-sdk panicked", body);
    result.map_or(Status::Error, |result| result.err().unwrap_or(Status::Success))
}

/// A pointer or a function that must not be null.
pub(super) fn given<T>(argument: Option<T>) -> Result<T, Status> {
    argument.ok_or(Status::InvalidArgument)
}

/// A place for a result.
pub(super) type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

/// Stores a result, for which there must be a place.
pub(super) fn give<T>(place: Out<'_, T>, value: T) -> Result<(), Status> {
    given(place)?.write(value);
    Ok(())
}
