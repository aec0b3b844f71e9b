//! The typed arguments of every function.

mod enumerators;
mod memory;
mod parameter;
pub(crate) mod peek;
#[cfg(test)]
mod tests;
mod value;

use std::ffi::*;
use std::fmt;
use std::ops::ControlFlow;

pub use memory::{Endpoint, MemoryRequest};
pub(crate) use parameter::Parameter;
pub use value::Value;

use crate::abi::Operation;
use crate::abi::sys::*;

type UseParameters<'a> = dyn FnMut(Operation, &[&dyn Parameter]) + 'a;

macro_rules! arguments {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        /// A call's arguments, as the application passed them. Pointers among them may be null or invalid.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        #[allow(non_camel_case_types, missing_docs, reason = "spelt as the C functions and parameters are")]
        pub enum Arguments {
            $($name { $($arg: $ty),* },)*
            /// Any HIP call. [`CallInfo::visit_arguments`](crate::CallInfo::visit_arguments) has its arguments.
            Hip,
            /// Any marker. [`CallInfo::marker`](crate::CallInfo::marker) has its text.
            Marker,
        }

        impl Arguments {
            /// Not generic, so that a function costs only a list of its fields in code.
            fn with_parameters(&self, use_them: &mut UseParameters<'_>) {
                match self {
                    $(Self::$name { $($arg),* } => use_them(Operation::$name, &[$($arg),*]),)*
                    Self::Hip | Self::Marker => {}
                }
            }
        }
    };
}

hsalab_abi::for_each_function!(arguments);

/// Shows the arguments as they were passed, and follows no pointer.
impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Arguments");
        self.with_parameters(&mut |operation, parameters| {
            for (name, parameter) in operation.parameters().iter().zip(parameters) {
                out.field(name, &format_args!("{}", parameter.passed()));
            }
        });
        out.finish()
    }
}

impl Arguments {
    pub(crate) fn visit<B>(
        &self,
        succeeded: bool,
        mut visit: impl FnMut(Argument<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut flow = ControlFlow::Continue(());
        self.with_parameters(&mut |operation, parameters| {
            let named = operation.parameters().iter().copied().zip(parameters.iter().copied());
            flow = self::visit(operation.into(), named, succeeded, &mut visit);
        });
        flow
    }
}

pub(crate) fn visit<'a, B>(
    operation: crate::Operation,
    mut parameters: impl Iterator<Item = (&'static str, &'a dyn Parameter)>,
    succeeded: bool,
    mut visit: impl FnMut(Argument<'_>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    parameters.try_for_each(|(name, parameter)| visit(Argument { operation, name, parameter, succeeded }))
}

/// Parameters that are not what their type suggests: arrays that look like outputs, and strings that the
/// runtime ignores.
const NOT_FOLLOWED: &[&str] = &["cu_mask", "options", "ptrs", "sizes"];

/// One argument of a call. `Display` gives `name=value`.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    operation: crate::Operation,
    name: &'static str,
    parameter: &'a dyn Parameter,
    succeeded: bool,
}

impl Argument<'_> {
    /// The parameter's name in the headers.
    pub fn name(&self) -> &'static str {
        // `type` is a keyword in Rust.
        self.name.trim_end_matches('_')
    }

    /// Where the tracer's copy of the argument lies, with its C type, until the callback returns.
    pub fn address(&self) -> *const c_void {
        std::ptr::from_ref(self.parameter).cast()
    }

    /// How many bytes lie at that address.
    pub fn size(&self) -> usize {
        size_of_val(self.parameter)
    }

    /// Its value. Names and small input structures are copied, and so are outputs once the call has
    /// succeeded, at the cost of a system call. Any other pointer, and a bad one, gives its address.
    pub fn value(&self) -> Value {
        match (self.name, self.parameter.passed()) {
            // The headers declare these two as plain integers.
            ("type_", Value::Unsigned(number)) if self.operation.name().contains("queue") => {
                hsa_queue_type_t(number as u32).passed()
            }
            ("address", Value::Unsigned(address)) => Value::Address(address),
            (_, passed) => self.pointee().unwrap_or(passed),
        }
    }

    fn pointee(&self) -> Option<Value> {
        if NOT_FOLLOWED.contains(&self.name) {
            return None;
        }
        let output = || self.succeeded.then(|| self.parameter.output()).flatten();
        self.parameter.input().or_else(|| output().map(|value| Value::Output(Box::new(value))))
    }
}

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name(), self.value())
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A result's bits, read as the function's return type.
pub(crate) fn returned(function: Operation, bits: u64) -> Option<Value> {
    match function.return_type() {
        "()" => None,
        "hsa_status_t" => Some(hsa_status_t(bits as u32).passed()),
        "hsa_signal_value_t" => Some(Value::Signed(bits as i64)),
        _ => Some(Value::Unsigned(bits)),
    }
}
