//! Where HIP puts a call's arguments, and copies of them.

use std::ffi::{c_char, c_void};

use crate::Value;
use crate::abi::sys::hsa_dim3_t;
use crate::types::arguments::Parameter;

/// The most parameters that a function has.
pub(super) const MAX_PARAMETERS: usize = 14;

/// One parameter's place in `hip_api_data_t`, or among a call's registers and stack.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    offset: usize,
}

macro_rules! kinds {
    ($($word:literal => $kind:ident($type:ty),)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Kind {
            $($kind,)*
        }

        /// An argument, as the application passed it.
        #[derive(Clone, Copy, Debug)]
        pub(super) enum Passed {
            $($kind($type),)*
        }

        impl Field {
            /// Reads `NAME:KIND:OFFSET`, if that lies within a structure of `size` bytes.
            pub(super) fn parse(text: &'static str, size: usize) -> Option<Self> {
                let (name, rest) = text.split_once(':')?;
                let (kind, offset) = rest.split_once(':')?;
                let (kind, length) = match kind {
                    $($word => (Kind::$kind, size_of::<$type>()),)*
                    _ => return None,
                };
                let offset = offset.parse().ok().filter(|offset| offset + length <= size)?;
                Some(Self { name, kind, offset })
            }

            /// # Safety
            /// `data` must hold the arguments of this field's function.
            #[inline(always)]
            pub(super) unsafe fn read(&self, data: *const u8) -> Passed {
                match self.kind {
                    // SAFETY: the field lies within the structure, and any bits are a value of its type.
                    $(Kind::$kind => Passed::$kind(unsafe { data.add(self.offset).cast::<$type>().read_unaligned() }),)*
                }
            }
        }

        impl Passed {
            pub(super) fn as_parameter(&self) -> &dyn Parameter {
                match self {
                    $(Self::$kind(value) => value,)*
                }
            }
        }
    };
}

kinds! {
    "u8" => U8(u8),
    "u16" => U16(u16),
    "u32" => U32(u32),
    "u64" => U64(u64),
    "i32" => I32(i32),
    "pointer" => Pointer(*mut c_void),
    "output" => Output(*mut *mut c_void),
    "text" => Text(*const c_char),
    "stream" => Stream(*mut c_void),
    "launch" => LaunchConfiguration(*mut c_void),
    "dim3" => Dim3(hsa_dim3_t),
    "extent" => Extent(Extent),
    "direction" => Direction(MemcpyKind),
}

/// `hipExtent`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct Extent(pub(super) [u64; 3]);

impl Parameter for Extent {
    fn passed(&self) -> Value {
        Value::Fields(["width", "height", "depth"].into_iter().zip(self.0.map(Value::Unsigned)).collect())
    }
}

/// `hipMemcpyKind`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct MemcpyKind(u32);

impl Parameter for MemcpyKind {
    fn passed(&self) -> Value {
        Value::Named(match self.0 {
            0 => "hipMemcpyHostToHost",
            1 => "hipMemcpyHostToDevice",
            2 => "hipMemcpyDeviceToHost",
            3 => "hipMemcpyDeviceToDevice",
            4 => "hipMemcpyDefault",
            1024 => "hipMemcpyDeviceToDeviceNoCU",
            other => return Value::Unsigned(other.into()),
        })
    }
}
