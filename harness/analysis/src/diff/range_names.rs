//! Names the nests of marker ranges, so that those of two runs can be matched.

use std::collections::HashMap;

use hsalab_formats::Name;
use hsalab_formats::ranges::{Scope, Scopes};
use hsalab_formats::trace::Marker;

/// How many texts, and how many nests of them, are told apart.
const MAX_NAMES: usize = 10_000;
/// How many bytes of a text and of a nest's name count.
const MAX_TEXT: usize = 256;
const MAX_PATH: usize = 2048;
const FURTHER: &str = "(further ranges)";

/// Numbers texts from 1.
#[derive(Default)]
struct Numbered {
    numbers: HashMap<String, u32>,
    texts: Vec<String>,
}

impl Numbered {
    fn number(&mut self, text: String) -> u32 {
        let text = if self.texts.len() < MAX_NAMES || self.numbers.contains_key(&text) {
            text
        } else {
            FURTHER.to_owned()
        };
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() as u32
        })
    }

    fn text(&self, number: u32) -> &str {
        number.checked_sub(1).map_or("", |place| &self.texts[place as usize])
    }
}

#[derive(Default)]
pub(super) struct RangeNames {
    labels: Numbered,
    paths: Numbered,
}

impl RangeNames {
    /// Such as `step N > forward`, or nothing outside all ranges.
    pub(super) fn name(&self, scope: Scope) -> Name {
        self.paths.text(scope).into()
    }
}

impl Scopes for RangeNames {
    fn label(&mut self, range: &Marker) -> u32 {
        let text = range.text.to_text();
        if range.is_operator || text.is_empty() {
            0
        } else {
            self.labels.number(without_counters(&text[..text.floor_char_boundary(MAX_TEXT)]))
        }
    }

    fn enter(&mut self, outer: Scope, label: u32) -> Scope {
        match (self.paths.text(outer), self.labels.text(label)) {
            ("", inner) => self.paths.number(inner.to_owned()),
            (path, _) if path.len() > MAX_PATH => outer,
            (path, inner) => self.paths.number(format!("{path} > {inner}")),
        }
    }

    /// What other threads do meanwhile depends on timing.
    fn spans_threads(&self) -> bool {
        false
    }
}

/// Makes `step 17` and `step 18` one range, `step N`. Digits that end a word, as in `conv2`, stay.
fn without_counters(text: &str) -> String {
    let (mut folded, mut previous, mut is_counter) = (String::new(), ' ', false);
    for letter in text.chars() {
        let continues = is_counter;
        is_counter = letter.is_ascii_digit() && (continues || !previous.is_alphanumeric());
        if !(is_counter && continues) {
            folded.push(if is_counter { 'N' } else { letter });
        }
        previous = letter;
    }
    folded
}
