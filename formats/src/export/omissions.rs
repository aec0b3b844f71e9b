//! Counts what a format has no place for.

use std::collections::BTreeMap;

/// How many records of each kind were left out, or written without a field.
#[derive(Default)]
pub(super) struct Omissions(BTreeMap<&'static str, u64>);

impl Omissions {
    /// Counts one of `what`, which is a plural such as `barriers`.
    pub(super) fn add(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }

    /// One line for all of them, unless there are none.
    pub(super) fn warning(&self, format: &str) -> Option<String> {
        let kinds: Vec<_> = self.0.iter().map(|(what, count)| format!("{what} ({count})")).collect();
        (!kinds.is_empty())
            .then(|| format!("left out, since {format} has no place for them: {}", kinds.join(", ")))
    }
}
