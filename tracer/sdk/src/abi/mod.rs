//! The SDK's C types. `tests/layouts.h` has AMD's numbers for them.

mod agent;
mod records;

use std::ffi::{CStr, c_char, c_int, c_void};

pub(crate) use self::agent::*;
pub(crate) use self::enumerations::*;
pub(crate) use self::records::*;

/// The release whose interface this is.
pub(crate) const VERSION: [u32; 3] = [1, 2, 1];
pub(crate) const VERSION_TEXT: &CStr = c"1.2.1 (hsalab)";

/// A version as one number.
pub(crate) const fn packed([major, minor, patch]: [u32; 3]) -> u32 {
    10000 * major + 100 * minor + patch
}

#[allow(clippy::enum_variant_names, reason = "the names are AMD's")]
mod enumerations {
    use std::ffi::CStr;

    /// Defines an enumeration that counts from 0. C may pass any number, so none is ever the type of an argument.
    macro_rules! enumeration {
        ($name:ident $prefix:literal; $($variant:ident $text:literal)*) => {
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[repr(u32)]
            pub(crate) enum $name {
                $($variant,)*
            }

            #[allow(dead_code, reason = "each enumeration needs only some of these")]
            impl $name {
                pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];
                /// By value.
                pub(crate) const NAMES: &[&CStr] = &[$(c_text(concat!($prefix, $text, "\0"))),*];

                pub(crate) fn new(value: u32) -> Option<Self> {
                    Self::ALL.get(value as usize).copied()
                }

                pub(crate) fn name(self) -> &'static CStr {
                    Self::NAMES[self as usize]
                }
            }
        };
    }

    const fn c_text(text: &'static str) -> &'static CStr {
        let Ok(text) = CStr::from_bytes_with_nul(text.as_bytes()) else { panic!("a name has a NUL") };
        text
    }

    include!("enumerations.rs");
}

/// Defines structures, each under the name that C has for it without `rocprofiler_` and `_t`.
macro_rules! structures {
    ($($(#[$attribute:meta])* $name:ident = $c_name:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            $(#[$attribute])*
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub(crate) struct $name {
                $(pub(crate) $field: $type,)*
            }
        )*

        #[test]
        fn the_structures_are_laid_out_as_amds() {
            let recorded = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/layouts.h"));
            let check = |line: String| assert!(recorded.contains(&line), "AMD's headers do not give {line}");
            $(
                let name = concat!("rocprofiler_", stringify!($c_name), "_t");
                check(format!("SIZE({name}, {})", size_of::<$name>()));
                $(
                    let field = stringify!($field).trim_end_matches('_');
                    check(format!("OFFSET({name}, {field}, {})", std::mem::offset_of!($name, $field)));
                )*
            )*
        }
    };
}
use structures;

/// A client's pointer, which is only ever given back to it.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct Opaque(usize);

structures! {
    #[derive(Default)]
    Dim3 = dim3 { x: u32, y: u32, z: u32, }

    ClientId = client_id { size: usize, name: Opaque, handle: u32, }

    ConfigureResult = tool_configure_result {
        size: usize,
        initialize: Option<unsafe extern "C-unwind" fn(extern "C" fn(ClientId), Opaque) -> c_int>,
        finalize: Option<unsafe extern "C-unwind" fn(Opaque)>,
        tool_data: Opaque,
    }
}

pub(crate) type Configure =
    unsafe extern "C-unwind" fn(u32, *const c_char, u32, *mut ClientId) -> *const ConfigureResult;
pub(crate) type Callback = unsafe extern "C-unwind" fn(CallbackRecord, *mut u64, Opaque);
/// It takes the context, the buffer, the records, the client's pointer and the number of drops.
pub(crate) type BufferCallback =
    unsafe extern "C-unwind" fn(u64, u64, *mut *mut RecordHeader, usize, Opaque, u64);
/// It takes the thread, the context, the kind, the operation, the internal id, the external id's place and the client's pointer.
pub(crate) type RequestCallback =
    unsafe extern "C-unwind" fn(u64, u64, RequestKind, i32, u64, *mut u64, Opaque) -> c_int;
/// It takes the library that starts a thread, and the client's pointer.
pub(crate) type ThreadCallback = unsafe extern "C-unwind" fn(u32, Opaque);
/// It takes the kind of table, its library's version, how many came before it, the tables and the client's pointer.
pub(crate) type TableCallback = unsafe extern "C-unwind" fn(u32, u64, u64, *mut *mut c_void, u64, Opaque);

/// `ROCPROFILER_LIBRARY`.
pub(crate) const THIS_LIBRARY: u32 = 1;
/// `ROCPROFILER_HSA_TABLE`.
pub(crate) const HSA_TABLE: u32 = 1;
