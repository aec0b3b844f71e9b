//! An argument as text, spelt as AMD's library does where a client could care.

use std::ffi::CString;

use hsalab_tracer::__export::layer::{peek, peek_text};
use hsalab_tracer::Value;

use super::{Form, Parameter, Shape};

const NULL: &str = "(null)";

impl Parameter {
    /// The argument's text, and how many pointers were followed for it. One that cannot be read shows as its address.
    ///
    /// # Safety
    /// `address` must hold this parameter's argument.
    pub(crate) unsafe fn text(&self, address: *const u8, may_follow: i32) -> (CString, i32) {
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(address, self.value.size) };
        let followed = self.target.filter(|_| may_follow > 0).and_then(|target| {
            let mut found = vec![0; target.size];
            peek(&mut found, number(bytes) as usize).then(|| (target.text(&found), 1))
        });
        let (text, count) = followed.unwrap_or_else(|| (self.value.text(bytes), 0));
        (CString::new(text).unwrap_or_default(), count)
    }
}

impl Shape {
    fn text(self, bytes: &[u8]) -> Vec<u8> {
        let (bits, unused) = (number(bytes), 64 - 8 * bytes.len().min(8));
        let thirds = || [0, 1, 2].map(|index| number(&bytes[index * self.size / 3..][..self.size / 3]));
        let text = match self.form {
            Form::Address | Form::Text if bits == 0 => NULL.to_owned(),
            Form::Text
                if let Some(Value::Text(text) | Value::CutText(text)) = peek_text(bits as *const _) =>
            {
                return text;
            }
            Form::Address | Form::Text => format!("{bits:#x}"),
            Form::CopyKind if let Some(name) = copy_kind(bits) => name.to_owned(),
            Form::Unsigned | Form::CopyKind => bits.to_string(),
            Form::Signed => ((bits as i64) << unused >> unused).to_string(),
            Form::Float if self.size == size_of::<f32>() => f32::from_bits(bits as u32).to_string(),
            Form::Float => f64::from_bits(bits).to_string(),
            Form::Dim3 => {
                let [x, y, z] = thirds();
                format!("{{z={z}, y={y}, x={x}}}")
            }
            Form::Extent => {
                let [width, height, depth] = thirds();
                format!("{{depth={depth}, height={height}, width={width}}}")
            }
            Form::Bytes => format!("{{{} bytes}}", self.size),
        };
        text.into_bytes()
    }
}

/// The first word of `bytes`, or as much of one as they have.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(size_of::<u64>()).rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn copy_kind(value: u64) -> Option<&'static str> {
    let plain = ["HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default"];
    if value == 1024 { Some("DeviceToDeviceNoCU") } else { plain.get(value as usize).copied() }
}
