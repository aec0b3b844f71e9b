//! The options that say how another tool's records are judged.

use clap::Args;
use hsalab::check::{Criteria, Kind, Level};

use super::choice::Choice;

#[derive(Args)]
pub(super) struct RecordOptions {
    /// Judge these in the CSV [default: those that it has]
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = Choice::among(Kind::ALL, Kind::name))]
    kinds: Vec<Kind>,
    /// What the CSV's rows stand for: hsa (packets and copies) or hip (launches, fills and copies) [default: hsa]
    #[arg(long, value_parser = Choice::among(Level::ALL, Level::name), hide_possible_values = true)]
    level: Option<Level>,
    /// Judge how long the CSV's work took, and not when it ran
    #[arg(long)]
    durations: bool,
}

impl RecordOptions {
    pub(super) fn criteria(&self) -> Criteria {
        let criteria = Criteria::new().kinds(&self.kinds).level(self.level.unwrap_or_default());
        if self.durations { criteria.durations() } else { criteria }
    }
}
