//! The trace that a subcommand is given, whichever tool wrote it.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use hsalab::{Excerpt, Folder};
use hsalab_formats::{Error, import};

use super::{Failure, progress};

#[derive(Args)]
#[command(next_help_heading = "Part of a trace")]
pub(super) struct Part {
    /// Keep what starts at least this long after the first record, such as 1.5s or 200us
    #[arg(long, value_name = "TIME", value_parser = offset, allow_hyphen_values = true)]
    from: Option<Duration>,
    /// Keep what starts less than this long after the first record
    #[arg(long, value_name = "TIME", value_parser = offset, allow_hyphen_values = true)]
    to: Option<Duration>,
    /// Keep the marker ranges whose text matches, with their calls and the work that those submitted; repeatable
    #[arg(long, value_name = "GLOB")]
    range: Vec<String>,
}

impl Part {
    /// That part of the trace at `path`, which must have something in it.
    pub(super) fn open(&self, path: &Path) -> Result<Folder, Failure> {
        if self.to.is_some_and(|to| to <= self.from.unwrap_or_default()) {
            return Err(Failure::new(
                "--to must be later than --from; both count from the trace's first record",
            ));
        }
        let excerpt = self.range.iter().fold(Excerpt::default(), |excerpt, pattern| excerpt.range(pattern));
        let excerpt =
            self.to.into_iter().fold(self.from.into_iter().fold(excerpt, Excerpt::from), Excerpt::to);
        let whole = open(path)?;
        import::require_records(&whole)?;
        Ok(progress::during("selecting", path, || excerpt.of(&whole))?)
    }
}

fn offset(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(&text.replace('µ', "u"))
        .or(Err("give a time with its unit, such as 1.5s or 200us"))
}

pub(super) fn open(path: &Path) -> Result<Folder, Error> {
    progress::during("importing", path, || import::open(path))
}

/// Says what an import left out.
pub(super) fn say_notes(folder: &Folder) {
    folder.notes().iter().for_each(|note| say!("{note}"));
}
