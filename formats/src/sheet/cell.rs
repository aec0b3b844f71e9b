//! Any name as a cell that is harmless in a terminal and a spreadsheet, and back.

use std::fmt::Write;

use crate::Name;
use crate::name::is_unprintable;

/// The cell for `name`, in quotes. Most names are unchanged but for their doubled quotes.
pub(crate) fn quoted(name: &Name) -> String {
    let bytes = name.as_bytes();
    let mut cell = String::from(if needs_apostrophe(bytes) { "\"'" } else { "\"" });
    let mut at = 0;
    for piece in bytes.utf8_chunks() {
        for c in piece.valid().chars() {
            let (before, rest) = bytes.split_at(at);
            at += c.len_utf8();
            let is_escaped = match c {
                // Readers take this for padding.
                _ if c.is_whitespace() && (before.is_empty() || at == bytes.len()) => true,
                '\\' => escaped_byte(rest).is_some(),
                '\n' => ends_like_a_row(before),
                _ => c != '\t' && is_unprintable(c),
            };
            match c {
                _ if is_escaped => escape(&rest[..c.len_utf8()], &mut cell),
                '"' => cell.push_str("\"\""),
                _ => cell.push(c),
            }
        }
        escape(piece.invalid(), &mut cell);
        at += piece.invalid().len();
    }
    cell + "\""
}

/// The name that [`quoted`] made a cell from, given the cell's text.
pub(crate) fn name(text: &[u8]) -> Name {
    let mut rest = text.strip_prefix(b"'").filter(|rest| needs_apostrophe(rest)).unwrap_or(text);
    let mut name = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, length) = match escaped_byte(rest) {
            Some(byte) => (byte, 4),
            // A program that changes line ends does so inside cells too.
            None if first == b'\r' => (b'\n', if rest.starts_with(b"\r\n") { 2 } else { 1 }),
            None => (first, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
    name.into()
}

/// Whether this is a formula, or would lose an apostrophe of its own when read back.
fn needs_apostrophe(text: &[u8]) -> bool {
    text.iter().find(|&&byte| byte != b'\'').is_some_and(|byte| b"=+-@".contains(byte))
}

/// A line that ends in a quote and numbers would be read as a row with unescaped quotes.
fn ends_like_a_row(text: &[u8]) -> bool {
    let numbers = text.iter().rev().take_while(|&&byte| byte == b',' || byte.is_ascii_digit()).count();
    numbers > 0 && text[..text.len() - numbers].ends_with(b"\"")
}

fn escape(bytes: &[u8], cell: &mut String) {
    bytes.iter().for_each(|byte| _ = write!(cell, "\\x{byte:02x}"));
}

/// The byte whose escape begins `text`. No letter is ever escaped, so `C:\x64` is only text.
fn escaped_byte(text: &[u8]) -> Option<u8> {
    let &[b'\\', b'x', high, low, ..] = text else { return None };
    let byte = (char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8;
    (byte == b'\\' || !byte.is_ascii_graphic()).then_some(byte)
}
