//! The value of an argument or a result, and its spelling.

use std::fmt;

/// What an argument or a result holds. It owns its data, so it may outlive the call.
///
/// `Display` gives one line of printable ASCII.
///
/// ```
/// use hsalab_tracer::Value;
///
/// assert_eq!(Value::Output(Box::new(Value::Address(4096))).to_string(), "[0x1000]");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// A size, count, index or mask, or an enumerator that the headers do not name.
    Unsigned(u64),
    /// A signal's value, a file descriptor or an offset.
    Signed(i64),
    /// An enumerator or a status, by its name in the headers.
    Named(&'static str),
    /// A pointer or a handle, shown in hex or as `null`.
    Address(u64),
    /// A C string, shown quoted and escaped.
    Text(Vec<u8>),
    /// The first [`MAX_TEXT`](Self::MAX_TEXT) bytes of a longer C string, shown with `...` after the quote.
    CutText(Vec<u8>),
    /// A structure's fields, shown as `{x=1,y=2}`.
    Fields(Vec<(&'static str, Value)>),
    /// What the call stored through a pointer, shown in brackets.
    Output(Box<Value>),
}

impl Value {
    /// The most bytes of a string that are kept.
    pub const MAX_TEXT: usize = 1024;

    /// Whether it is or holds a pointer or a handle, and so may differ between two runs.
    pub fn holds_address(&self) -> bool {
        match self {
            Self::Address(address) => *address != 0,
            Self::Fields(fields) => fields.iter().any(|(_, value)| value.holds_address()),
            Self::Output(value) => value.holds_address(),
            _ => false,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Signed(value) => write!(f, "{value}"),
            Self::Named(name) => f.write_str(name),
            Self::Address(0) => f.write_str("null"),
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Text(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::CutText(bytes) => write!(f, "\"{}\"...", bytes.escape_ascii()),
            Self::Output(value) => write!(f, "[{value}]"),
            Self::Fields(fields) => {
                f.write_str("{")?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}{name}={value}", if index == 0 { "" } else { "," })?;
                }
                f.write_str("}")
            }
        }
    }
}
