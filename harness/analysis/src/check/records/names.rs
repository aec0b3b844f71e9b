//! Which real names a tool's name can stand for.
//!
//! Every way to write each real name goes into one sorted list. The spellings that begin with a tool's text
//! are then a range of that list, which is what the text means.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hsalab_formats::trace::Direction;
use hsalab_formats::{Name, demangle};

use super::{Kind, Level};

/// A range of spellings. It is empty for a name that nothing had.
pub(super) type Meaning = Range<usize>;

const DIRECTIONS: [(Direction, [&str; 3]); 4] = [
    (Direction::HostToDevice, ["hosttodevice", "htod", "h2d"]),
    (Direction::DeviceToHost, ["devicetohost", "dtoh", "d2h"]),
    (Direction::DeviceToDevice, ["devicetodevice", "dtod", "d2d"]),
    (Direction::HostToHost, ["hosttohost", "htoh", "h2h"]),
];

pub(super) struct Names {
    kind: Kind,
    level: Level,
    spellings: Vec<(String, Name)>,
    places: BTreeMap<Name, Vec<usize>>,
}

impl Names {
    pub(super) fn new<'a>(kind: Kind, level: Level, real: impl Iterator<Item = &'a Name>) -> Self {
        let real: BTreeSet<_> = real.collect();
        let spelled = |name: &'a Name| spell(name).into_iter().map(move |text| (text, name.clone()));
        let spellings = Vec::from_iter(real.into_iter().flat_map(spelled).collect::<BTreeSet<_>>());
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (place, (_, name)) in spellings.iter().enumerate() {
            places.entry(name.clone()).or_default().push(place);
        }
        Self { kind, level, spellings, places }
    }

    pub(super) fn anything(&self) -> Meaning {
        0..self.spellings.len()
    }

    pub(super) fn meaning(&self, written: &Name) -> Meaning {
        let text = written.to_text();
        match self.kind {
            Kind::Barrier | Kind::Fill => self.anything(),
            Kind::Copy if self.level == Level::Hip => self.anything(),
            Kind::Copy => direction(&text).map_or(self.anything(), |way| self.equal_to(&way.to_string())),
            Kind::Kernel | Kind::Call => self.of_symbol(&text),
        }
    }

    pub(super) fn means(&self, meaning: &Meaning, real: &Name) -> bool {
        self.places.get(real).is_some_and(|places| places.iter().any(|place| meaning.contains(place)))
    }

    /// Whether a copy's name has an upload for a download, or the reverse. HIP names other directions by rules of its own.
    pub(super) fn reverses(&self, written: &Name, real: &Name) -> bool {
        let [written, real] = [written, real].map(|name| direction(&name.to_text()));
        let ways = [Direction::HostToDevice, Direction::DeviceToHost].map(Some);
        self.kind == Kind::Copy && ([written, real] == ways || [real, written] == ways)
    }

    pub(super) fn meant(&self, meaning: Meaning) -> BTreeSet<&Name> {
        self.spellings[meaning].iter().map(|(_, name)| name).collect()
    }

    /// A text that is one kernel's whole name is not taken for the start of another's.
    fn of_symbol(&self, text: &str) -> Meaning {
        let whole = [" [clone .kd]", " (.kd)", ".kd"].iter().find_map(|end| text.strip_suffix(end));
        let cut = ["...", "\u{2026}", ".k", "."].iter().find_map(|end| text.strip_suffix(end));
        let bare = whole.or(cut).unwrap_or(text);
        let written = squeezed(bare);
        let attempts = [
            if cut.is_none() && !written.is_empty() { self.equal_to(&written) } else { 0..0 },
            self.range(&written, |spelling| spelling.starts_with(&written)),
            // Demanglers differ in how they write arguments.
            self.equal_to(&squeezed(stem(bare))),
        ];
        attempts.into_iter().find(|meaning| !meaning.is_empty()).unwrap_or_default()
    }

    fn equal_to(&self, text: &str) -> Meaning {
        self.range(text, |spelling| spelling == text)
    }

    fn range(&self, from: &str, goes_on: impl Fn(&str) -> bool) -> Meaning {
        let start = self.spellings.partition_point(|(spelling, _)| spelling.as_str() < from);
        start..start + self.spellings[start..].partition_point(|(spelling, _)| goes_on(spelling))
    }
}

/// The symbol, and its demangled form from the return type, the namespace and the function on, each with
/// and without arguments.
fn spell(name: &Name) -> Vec<String> {
    let mut spellings = vec![squeezed(&name.to_text())];
    if let Some(full) = demangle(name.as_bytes()) {
        let Range { start, end } = stem_range(&full);
        let unqualified = full[start..end].rfind("::").map_or(start, |colons| start + colons + 2);
        for from in [0, start, unqualified] {
            spellings.extend([&full[from..], &full[from..end]].map(squeezed));
        }
    }
    spellings
}

fn stem(demangled: &str) -> &str {
    &demangled[stem_range(demangled)]
}

/// Where the qualified name lies, between the return type and the arguments of the template or function.
fn stem_range(demangled: &str) -> Range<usize> {
    const ANONYMOUS: &str = "(anonymous namespace)";
    let masked = demangled.replace(ANONYMOUS, &"_".repeat(ANONYMOUS.len()));
    let start = if masked.starts_with("void ") { "void ".len() } else { 0 };
    start..masked.find(['<', '(']).unwrap_or(masked.len())
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn direction(text: &str) -> Option<Direction> {
    let letters: String = text.to_ascii_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    DIRECTIONS
        .into_iter()
        .find(|(_, words)| words.iter().any(|word| letters.contains(word)))
        .map(|(way, _)| way)
}
