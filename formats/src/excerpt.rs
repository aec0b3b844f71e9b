//! The part of a trace that lies in a window of time or in marker ranges.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use wildmatch::WildMatch;

use crate::folder::{Converted, Process};
use crate::ranges::{Places, Scope, Scopes};
use crate::trace::{Loss, LossCause, Marker, Note, Reader, Record, Writer};
use crate::{Error, ErrorKind, Folder, Name, spelling};

/// Among how many ranges' texts the nearest to a pattern is sought, and how much of each counts.
const MAX_SUGGESTED: usize = 200;
const MAX_SUGGESTION: usize = 200;

/// Chooses part of a trace. The result is a [`Folder`] like any other, to report, export or compare.
///
/// ```
/// use std::time::Duration;
/// use hsalab_formats::{Excerpt, import, trace};
///
/// let file = tempfile::NamedTempFile::new()?;
/// let kernel = |ts| format!(r#"{{"ph": "X", "cat": "kernel", "name": "relu", "ts": {ts}, "dur": 2}}"#);
/// std::fs::write(&file, format!("[{}, {}]", kernel(10), kernel(50)))?;
///
/// let late = Excerpt::default().from(Duration::from_micros(20)).of(&import::open(&file)?)?;
/// let spans: Vec<_> = trace::Reader::open(late.trace_files()?[0])?.filter_map(|it| it.ok()?.span()).collect();
/// assert_eq!(spans, [hsalab_formats::Span::new(50_000, 52_000)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excerpt {
    from: Option<Duration>,
    to: Option<Duration>,
    ranges: Vec<String>,
}

impl Excerpt {
    /// Keeps what starts at least this long after the first record on its host.
    #[must_use]
    pub fn from(self, offset: Duration) -> Self {
        Self { from: Some(offset), ..self }
    }

    /// Keeps what starts less than this long after the first record on its host.
    #[must_use]
    pub fn to(self, offset: Duration) -> Self {
        Self { to: Some(offset), ..self }
    }

    /// Keeps the marker ranges whose text matches, with the calls in them and the work that those submitted. `*` stands
    /// for any text and `?` for one character. Each further pattern keeps more.
    #[must_use]
    pub fn range(mut self, pattern: &str) -> Self {
        self.ranges.push(pattern.to_owned());
        self
    }

    /// Copies that part of `trace` into temporary files, in bounded memory. It is an error if nothing is left.
    pub fn of(&self, trace: &Folder) -> Result<Folder, Error> {
        if *self == Self::default() {
            return Ok(trace.clone());
        }
        let (times, mut converted) = (Times::of(trace)?, Converted::new()?);
        let patterns = self.ranges.iter().map(|pattern| (WildMatch::new(pattern), false)).collect();
        let (mut ranges, mut kept) = (Matching { patterns, others: BTreeSet::new() }, 0);
        for process in trace.processes() {
            if let Some(file) = &process.trace {
                let copy =
                    File::create_new(converted.add(trace.source_of(file))).map_err(Converted::no_room)?;
                let origin = times.origins.get(&process.header.host).copied().unwrap_or(0);
                kept += self.copy(process, file, origin, &mut ranges, copy)?;
            }
            process.truth.iter().for_each(|truth| converted.keep(truth));
        }
        let refusal = |reason| Err(Error::at(trace.path(), ErrorKind::Import(reason)));
        if let Some(reason) = ranges.unmatched(&self.ranges) {
            return refusal(reason);
        }
        if kept == 0 {
            return refusal(format!(
                "nothing starts {}; the trace lasts {:?}",
                self.describe(),
                Duration::from_nanos(times.length)
            ));
        }
        for file in trace.headerless() {
            File::create_new(converted.add(trace.source_of(file))).map_err(Converted::no_room)?;
        }
        (converted.notes, converted.base) = (trace.notes().to_vec(), Some(trace.clone()));
        converted.open(trace.path())
    }

    /// Returns how many records with times it kept.
    fn copy(
        &self,
        process: &Process,
        file: &Path,
        origin: u64,
        ranges: &mut Matching,
        copy: File,
    ) -> Result<u64, Error> {
        let at = |offset: Duration| u128::from(origin) + offset.as_nanos();
        let window = self.from.map_or(0, at)..self.to.map_or(u128::MAX, at);
        let (mut places, mut reader, mut kept) = (Places::of(file, ranges)?, Reader::open(file)?, 0);
        let mut writer = Writer::new(copy, &reader.header().clone().simulated(process.is_simulated()))?;
        let failed = |error: crate::WriteError| Converted::no_room(error.cause);
        let note = Note::default()
            .message(format!("left out on request: all but what starts {}", self.describe()).into());
        writer.write(&note.into()).map_err(failed)?;
        for record in &mut reader {
            let (record, place) = (record?, places.advance()?);
            if place.is_none_or(|place| {
                window.contains(&place.start.into()) && (self.ranges.is_empty() || place.scope != 0)
            }) {
                kept += u64::from(place.is_some());
                writer.write(&record).map_err(failed)?;
            }
        }
        if reader.condition().truncated.is_some() {
            writer.write(&Loss::default().cause(LossCause::SourceTruncated).into()).map_err(failed)?;
        }
        writer.finish().map_err(failed)?;
        Ok(kept)
    }

    fn describe(&self) -> String {
        let patterns =
            Vec::from_iter(self.ranges.iter().map(|pattern| format!("{:?}", Name::from(pattern.as_str()))));
        let parts = [
            self.from.map(|offset| format!("from {offset:?} on")),
            self.to.map(|offset| format!("before {offset:?}")),
            (!patterns.is_empty())
                .then(|| format!("in the marker ranges that match {}", patterns.join(" or "))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" and ")
    }
}

/// When each host's first record starts, and the longest that a host's records last.
struct Times {
    origins: BTreeMap<Name, u64>,
    length: u64,
}

impl Times {
    fn of(trace: &Folder) -> Result<Self, Error> {
        let mut hosts = BTreeMap::new();
        for file in trace.trace_files()? {
            let reader = Reader::open(file)?;
            let (first, last) = hosts.entry(reader.header().host.clone()).or_insert((u64::MAX, 0));
            for record in reader {
                let span = match record? {
                    Record::Allocation(block) => Some(block.span),
                    other => other.span(),
                };
                if let Some(span) = span.filter(|span| span.flaw().is_none()) {
                    (*first, *last) = (span.start.0.min(*first), span.end.0.max(*last));
                }
            }
        }
        let length = hosts.values().map(|&(first, last)| last.saturating_sub(first)).max().unwrap_or(0);
        Ok(Self { origins: hosts.into_iter().map(|(host, (first, _))| (host, first)).collect(), length })
    }
}

/// Puts all that lies in a matching range into one scope.
struct Matching {
    /// Each, and whether it has matched.
    patterns: Vec<(WildMatch, bool)>,
    others: BTreeSet<String>,
}

impl Matching {
    /// What to say of the first pattern that matched nothing.
    fn unmatched(&self, patterns: &[String]) -> Option<String> {
        let pattern = patterns.iter().zip(&self.patterns).find(|(_, (_, has_matched))| !has_matched)?.0;
        let wanted = pattern[..pattern.floor_char_boundary(MAX_SUGGESTION)].to_lowercase();
        let hint = match spelling::nearest(&wanted, self.others.iter().map(String::as_str), str::to_lowercase)
        {
            Some(nearest) => format!("the nearest is {:?}", Name::from(nearest)),
            None => "the trace has no other ranges".to_owned(),
        };
        Some(format!("no marker range matches {:?}; {hint}", Name::from(pattern.as_str())))
    }
}

impl Scopes for Matching {
    fn label(&mut self, range: &Marker) -> u32 {
        let (text, mut label) = (range.text.to_text(), 0);
        for (_, has_matched) in self.patterns.iter_mut().filter(|(pattern, _)| pattern.matches(&text)) {
            (*has_matched, label) = (true, 1);
        }
        if label == 0 && self.others.len() < MAX_SUGGESTED {
            self.others.insert(text[..text.floor_char_boundary(MAX_SUGGESTION)].to_owned());
        }
        label
    }

    fn enter(&mut self, _: Scope, label: u32) -> Scope {
        label
    }

    fn spans_threads(&self) -> bool {
        true
    }
}
