//! The journal: where each thread of a traced program packs its calls until they are in the trace file.
//!
//! It is a mapped file beside the trace, so it outlives a process that is killed, and a reader then takes the last
//! calls from it. Each thread has a [`slot`] there, which it fills through a [`Packer`]. The [`Journal`] copies slots
//! into ordinary chunks and uses them again.
//!
//! Mapping the trace itself would spare that copy. But a new page of a mapped file costs several times as much as a
//! written one, and the trace would have holes and no checksums.

mod packer;
pub(super) mod recovery;
mod slot;
mod slots;

pub use packer::Packer;
pub use slots::Journal;

/// A journal has its trace's name with this extension.
pub const JOURNAL_EXTENSION: &str = "hsajournal";
