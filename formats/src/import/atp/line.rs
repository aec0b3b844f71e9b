//! Numbered lines of bounded length, and the words and numbers in them.

use std::io::{BufRead, Read};

use super::Section;
use crate::import::refusal;
use crate::sort::{Entry, Payload, Stored};
use crate::{Error, Name, Span};

/// The most bytes in a line.
const MAX_LINE: u64 = 1 << 20;
/// How much of a word a message quotes, in bytes.
const QUOTED: usize = 60;

pub(super) struct Lines<R> {
    text: R,
    count: u64,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(text: R) -> Self {
        Self { text, count: 0 }
    }

    pub(super) fn next(&mut self) -> Result<Option<Line>, Error> {
        let mut text = Vec::new();
        let length = self.text.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut text)?;
        self.count += 1;
        let line = Line { number: self.count, has_end: text.ends_with(b"\n"), text };
        if length as u64 > MAX_LINE {
            return Err(line.refuse(&format!("is over the limit of {} MiB", MAX_LINE >> 20)));
        }
        Ok((length > 0).then_some(line))
    }
}

pub(super) struct Line {
    pub(super) number: u64,
    pub(super) text: Vec<u8>,
    pub(super) has_end: bool,
}

impl Line {
    /// Whether the file stops before the line does. Numbers are padded, so one at the very end is not whole.
    pub(super) fn is_cut(&self, section: Section) -> bool {
        let ends_well = match section {
            Section::Calls => self.text.ends_with(b" )"),
            Section::Packets => self.text.ends_with(b"}}"),
            _ => self.text.last().is_some_and(u8::is_ascii_whitespace),
        };
        !self.has_end && !ends_well
    }

    /// A word of this line, in decimal or after `0x`.
    pub(super) fn number<T: TryFrom<u64>>(&self, word: &[u8]) -> Result<T, Error> {
        number(word).and_then(|value| value.try_into().ok()).ok_or_else(|| match word {
            [] => self.refuse("ends where a number should follow"),
            _ => self.refuse(&format!("has {:?} where a whole number in range should be", excerpt(word))),
        })
    }

    /// The next two of this line's `words`.
    pub(super) fn span<'a>(&self, words: &mut impl Iterator<Item = &'a [u8]>) -> Result<Span, Error> {
        let mut time = || self.number(words.next().unwrap_or_default());
        Ok(Span::new(time()?, time()?))
    }

    pub(super) fn refuse(&self, predicate: &str) -> Error {
        refusal(format!("line {} {predicate}", self.number))
    }
}

impl Payload for Line {
    fn store(&self, entry: &mut Entry) {
        entry.put([self.number, self.has_end.into()]);
        // Most of a line of times is padding.
        let text = self.text.trim_ascii();
        entry.bytes.extend(text.chunk_by(|&left, &right| left == b' ' && right == b' ').map(|run| run[0]));
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        let [number, has_end] = stored.take()?;
        Some(Self { number, has_end: has_end != 0, text: stored.bytes.into() })
    }
}

pub(super) fn number(word: &[u8]) -> Option<u64> {
    match str::from_utf8(word).ok()?.trim() {
        word if word.starts_with("0x") || word.starts_with("0X") => u64::from_str_radix(&word[2..], 16).ok(),
        word => word.parse().ok(),
    }
}

pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(super) fn split_once(text: &[u8], at: u8) -> Option<(&[u8], &[u8])> {
    let place = text.iter().position(|&byte| byte == at)?;
    Some((&text[..place], &text[place + 1..]))
}

/// A value without the brackets of a dereference and the braces of a structure.
pub(super) fn unwrapped(mut value: &[u8]) -> &[u8] {
    while let [b'[', inner @ .., b']'] | [b'{', inner @ .., b'}'] = value {
        value = inner;
    }
    value
}

pub(super) fn excerpt(word: &[u8]) -> Name {
    word[..word.len().min(QUOTED)].into()
}
