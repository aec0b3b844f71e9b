//! Handles that name nothing: stale ones, foreign ones, and those destroyed twice.

use std::fmt::Display;

use super::{Object, Site, ledger, report};
use crate::Misuse;
use crate::api::Status;
use crate::platform::handle::Kind;

impl Object {
    /// Reports that the current call was given this, which is not alive. Gives ROCr's status for that.
    #[cold]
    pub(crate) fn refuse(self) -> Status {
        let site = Site::current();
        self.report_use(site, format_args!("{site} was given"));
        self.kind.invalid()
    }

    /// As [`refuse`](Self::refuse), for a call that would destroy it.
    #[cold]
    pub(crate) fn refuse_to_destroy(self) -> Status {
        let Some(destroyer) = self.destroyer() else { return self.refuse() };
        let (site, ended) = (Site::current(), self.kind.ended());
        let what = format_args!("{site} was given {self} and already {ended} by {destroyer}");
        report(Misuse::DoubleFree, site, what);
        self.kind.invalid()
    }

    /// Reports a use of this, which is not alive. `user` begins the sentence, as in "packet 3 names".
    pub(crate) fn report_use(self, site: Site, user: impl Display) {
        if let Some(destroyer) = self.destroyer() {
            let ended = self.kind.ended();
            return report(
                Misuse::StaleHandle,
                site,
                format_args!("{user} {self} and {ended} by {destroyer}"),
            );
        }
        let (handle, noun) = (self.handle, self.kind.noun());
        let instead = self.true_nature().map(|nature| format!(" but {nature}")).unwrap_or_default();
        report(Misuse::ForeignHandle, site, format_args!("{user} {handle:#x}, which is no {noun}{instead}"));
    }

    /// The call that destroyed it, if one has.
    pub(crate) fn destroyer(self) -> Option<Site> {
        self.life()?.destroyed
    }

    /// What the handle stands for, if that is something of another kind.
    fn true_nature(self) -> Option<String> {
        let mut others = Kind::ALL.iter().filter(|&&kind| kind != self.kind);
        others.find_map(|kind| match kind.object(self.handle).life() {
            Some(life) => Some(life.to_string()),
            None => kind.serial(self.handle).map(|_| format!("a handle of the kind {:?}", kind.noun())),
        })
    }
}

/// The memory that held an address, if it has been freed, and who freed it.
pub(crate) fn describe_freed(address: usize) -> Option<String> {
    let memory = ledger::freed_memory_at(address as u64)?;
    Some(format!("{memory} and {} by {}", memory.kind.ended(), memory.destroyer()?))
}

/// Reports a use of an address if it lies in memory that has been freed, and tells whether it does.
pub(crate) fn report_if_freed(address: usize, site: Site, user: impl Display) -> bool {
    ledger::freed_memory_at(address as u64).inspect(|memory| memory.report_use(site, user)).is_some()
}
