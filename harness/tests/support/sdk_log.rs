//! Reads what `programs/sdk_logger.c` has written.

use std::path::Path;

/// What the logger adds to an internal id when it is asked for an external one.
pub const REQUESTED: u64 = 1_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// A callback's phase, `record`, or an order.
    pub what: String,
    pub context: usize,
    pub thread: u32,
    pub kind: String,
    pub operation: String,
    pub id: u64,
    pub external: u64,
    pub ancestor: u64,
    pub start: u64,
    pub end: u64,
    pub details: String,
}

pub fn read(folder: &Path) -> Vec<Line> {
    let parse = |line: &str| {
        let [what, context, thread, kind, operation, id, external, ancestor, start, end, details] =
            Vec::from_iter(line.split('\t')).try_into().unwrap();
        let [id, external, ancestor, start, end] =
            [id, external, ancestor, start, end].map(|it| it.parse().unwrap());
        let [what, kind, operation, details] = [what, kind, operation, details].map(String::from);
        let (context, thread) = (context.parse().unwrap(), thread.parse().unwrap());
        Line { what, context, thread, kind, operation, id, external, ancestor, start, end, details }
    };
    std::fs::read_to_string(folder.join("sdk.log")).unwrap().lines().map(parse).collect()
}

impl Line {
    /// One of the words of its details.
    pub fn detail(&self, position: usize) -> &str {
        self.details.split(' ').nth(position).unwrap()
    }
}
