//! Any name as one printable word, and back.

use std::fmt::Write;

use crate::Name;
use crate::name::is_unprintable;

const NAMED: [(&str, u8); 5] =
    [("&nbsp;", b' '), ("&comma;", b','), ("&amp;", b'&'), ("&lt;", b'<'), ("&gt;", b'>')];

/// Escapes spaces, what is unprintable, and the characters in `special`.
///
/// An ampersand is left alone where it begins no entity, since RCP does not decode it in a kernel's name.
pub(crate) fn encode(name: &Name, special: &str) -> String {
    let (mut word, mut rest) = (String::new(), name.as_bytes());
    for piece in name.as_bytes().utf8_chunks() {
        for c in piece.valid().chars() {
            // A line that begins with `=` is a heading.
            let is_ambiguous = leading(rest).is_some() || (c == '=' && word.is_empty());
            if is_ambiguous || c == ' ' || is_unprintable(c) || special.contains(c) {
                escape(&rest[..c.len_utf8()], &mut word);
            } else {
                word.push(c);
            }
            rest = &rest[c.len_utf8()..];
        }
        escape(piece.invalid(), &mut word);
        rest = &rest[piece.invalid().len()..];
    }
    word
}

/// Decodes in one pass, so that `&amp;lt;` gives `&lt;`.
pub(crate) fn decode(mut word: &[u8]) -> Name {
    let mut name = Vec::with_capacity(word.len());
    while let Some(&first) = word.first() {
        let (byte, length) = leading(word).unwrap_or((first, 1));
        name.push(byte);
        word = &word[length..];
    }
    name.into()
}

/// The byte and the length of the entity that begins `text`. A number stands for a byte, not a character.
pub(crate) fn leading(text: &[u8]) -> Option<(u8, usize)> {
    if let Some(digits) = text.strip_prefix(b"&")?.strip_prefix(b"#") {
        let count = digits.iter().take(4).position(|byte| !byte.is_ascii_digit())?;
        let byte = str::from_utf8(&digits[..count]).ok()?.parse().ok()?;
        return (digits[count] == b';').then_some((byte, count + 3));
    }
    NAMED
        .iter()
        .find(|(entity, _)| text.starts_with(entity.as_bytes()))
        .map(|&(entity, byte)| (byte, entity.len()))
}

fn escape(bytes: &[u8], word: &mut String) {
    for byte in bytes {
        match NAMED.iter().find(|(_, named)| named == byte) {
            Some((entity, _)) => word.push_str(entity),
            None => _ = write!(word, "&#{byte};"),
        }
    }
}
