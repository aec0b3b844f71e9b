//! Macros that derive a type's layout on disk from its declaration, so the two cannot drift apart.

/// Declares structs stored as a length and then their fields in order.
///
/// A new field goes last: older readers ignore it, and in older files it reads as its default.
macro_rules! structures {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$doc:meta])* pub $field:ident: $type:ty,)*
    })*) => {$(
        setters! {
            $(#[$meta])* pub struct $name { $($(#[$doc])* pub $field: $type,)* }
        }

        impl $name {
            // A part that is returned through memory and then copied costs more than reading it.
            #[inline(always)]
            pub(crate) fn from_fields(mut fields: &[u8]) -> Result<Self, $crate::wire::Malformed> {
                let mut value = Self::default();
                $(if !fields.is_empty() {
                    value.$field = $crate::wire::Field::take(&mut fields)?;
                })*
                Ok(value)
            }
        }

        impl $crate::wire::Field for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $crate::wire::put_sized(out, |out| { $($crate::wire::Field::put(&self.$field, out);)* });
            }

            #[inline(always)]
            fn take(input: &mut &[u8]) -> Result<Self, $crate::wire::Malformed> {
                Self::from_fields($crate::wire::take_sized(input)?)
            }
        }
    )*};
}

/// Declares a struct that can grow, with a setter per field so that other crates can build it.
macro_rules! setters {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $name {$(
            #[doc = concat!("Sets `", stringify!($field), "`.")]
            #[inline]
            #[must_use]
            pub fn $field(mut self, $field: $type) -> Self {
                self.$field = $field;
                self
            }
        )*}
    };
}

/// Declares enums stored as a code. Code 0, and any code from a newer writer, reads as `Unknown`.
macro_rules! kinds {
    ($($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident = $code:literal as $label:literal,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            /// Not stated, or newer than this reader.
            #[default]
            Unknown = 0,
            $($(#[$doc])* $variant = $code,)*
        }

        impl $name {
            pub(crate) fn of_code(code: u64) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::Unknown,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    Self::Unknown => "unknown",
                    $(Self::$variant => $label,)*
                })
            }
        }

        impl $crate::wire::Field for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $crate::wire::Field::put(&(*self as u64), out);
            }

            fn take(input: &mut &[u8]) -> Result<Self, $crate::wire::Malformed> {
                $crate::wire::Field::take(input).map(Self::of_code)
            }
        }
    )*};
}

/// Declares the enum of a file's records. Each variant holds the struct of its name. A variant
/// before the `;` has an encoding of its own; the others are stored as their code and their struct.
macro_rules! records {
    ($(#[$meta:meta])* pub enum Record { $($packed:ident;)? $($code:literal => $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Record {
            $(#[doc = concat!("See [`", stringify!($packed), "`].")] $packed($packed),)?
            $(#[doc = concat!("See [`struct@", stringify!($variant), "`].")] $variant($variant),)*
        }

        $(records!(@from $packed);)?
        $(records!(@from $variant);)*

        impl Record {
            fn put_framed(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$packed(record) => record.put_framed(out),)?
                    $(Self::$variant(record) => {
                        <u64 as $crate::wire::Field>::put(&$code, out);
                        $crate::wire::Field::put(record, out);
                    })*
                }
            }

            fn from_fields(code: u64, fields: &[u8]) -> Result<Option<Self>, $crate::wire::Malformed> {
                Ok(match code {
                    $($code => Some(Self::$variant($variant::from_fields(fields)?)),)*
                    _ => None,
                })
            }
        }
    };
    (@from $variant:ident) => {
        impl From<$variant> for Record {
            fn from(record: $variant) -> Self {
                Self::$variant(record)
            }
        }
    };
}

/// Declares newtypes stored as a varint.
macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($type:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $type);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl $crate::wire::Field for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $crate::wire::Field::put(&self.0, out);
            }

            fn take(input: &mut &[u8]) -> Result<Self, $crate::wire::Malformed> {
                $crate::wire::Field::take(input).map(Self)
            }
        }
    )*};
}
