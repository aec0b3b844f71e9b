//! The call on whose behalf the model acts. It is blamed for bad handles, and credited with the objects that it creates.

use std::fmt::Display;

use hsalab_mock_config::Misuse;

use super::Reports;
use crate::call_site::CallSite;
use crate::object::{Object, ObjectKind};
use crate::{Result, Status};

/// The call that is being served, and where its mistakes are reported. Get one from
/// [`Process::caller`](crate::Process::caller).
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub site: CallSite,
    pub(crate) reports: &'a Reports,
}

impl Caller<'_> {
    /// Reports a mistake of this call, as the configuration says.
    #[cold]
    pub(crate) fn report(&self, check: Misuse, what: impl Display) {
        self.reports.report(check, self.site, &mut std::iter::once(&what as &dyn Display));
    }

    /// Reports what a defect of ROCr would do to this call, if the release that the mock presents has the defect.
    #[cold]
    pub fn report_defect(&self, defect: Misuse, what: impl Display) {
        if let Some(releases) = defect.defective_releases().filter(|it| it.contains(&self.reports.release)) {
            let (first, last) = releases.into_inner();
            let range = if first == last { first.to_string() } else { format!("{first} to {last}") };
            self.report(defect, format_args!("{what} (a defect of ROCr {range})"));
        }
    }

    /// Finds the object of a handle by its serial number, or [refuses](Self::refuse) the handle.
    pub fn find<T>(
        &self,
        kind: ObjectKind,
        handle: u64,
        by_serial: impl FnOnce(usize) -> Option<T>,
    ) -> Result<T> {
        kind.serial(handle).and_then(by_serial).ok_or_else(|| self.refuse(kind.object(handle)))
    }

    /// Reports that this call was given an object that is not alive, and gives ROCr's status for that.
    #[cold]
    pub fn refuse(&self, object: Object) -> Status {
        self.report_use(object, &format_args!("{} was given", self.site));
        object.kind.invalid()
    }

    /// As [`refuse`](Self::refuse), for a call that would destroy the object.
    #[cold]
    pub fn refuse_to_destroy(&self, object: Object) -> Status {
        let Some(destroyer) = self.reports.destroyer(object) else { return self.refuse(object) };
        let (site, name, ended) = (self.site, self.reports.name(object), object.kind.ended());
        self.report(
            Misuse::DoubleFree,
            format_args!("{site} was given {name} and already {ended} by {destroyer}"),
        );
        object.kind.invalid()
    }

    /// Reports a use of an object that is not alive. `user` begins the sentence, as in "packet 3 names".
    pub(crate) fn report_use(&self, object: Object, user: &dyn Display) {
        if let Some(destroyer) = self.reports.destroyer(object) {
            let (name, ended) = (self.reports.name(object), object.kind.ended());
            return self
                .report(Misuse::StaleHandle, format_args!("{user} {name} and {ended} by {destroyer}"));
        }
        let (handle, noun) = (object.handle, object.kind.noun());
        let instead = self.other_kind(object).map(|other| format!(" but {other}")).unwrap_or_default();
        self.report(Misuse::ForeignHandle, format_args!("{user} {handle:#x}, which is no {noun}{instead}"));
    }

    /// Reports a use of an address if it lies in memory that has been freed, and tells whether it does.
    pub(crate) fn report_if_freed(&self, address: usize, user: &dyn Display) -> bool {
        let freed = self.reports.history().freed_memory_at(address as u64);
        freed.inspect(|&memory| self.report_use(memory, user)).is_some()
    }

    /// What a handle really stands for, if that is an object of another kind.
    fn other_kind(&self, Object { kind: given, handle }: Object) -> Option<String> {
        let mut others = ObjectKind::ALL.iter().filter(|&&kind| kind != given);
        others.find_map(|kind| match self.reports.history().get(kind.object(handle)) {
            Some(record) => Some(record.to_string()),
            None => kind.serial(handle).map(|_| format!("a handle of the kind {:?}", kind.noun())),
        })
    }

    /// Reports what is still alive at the last `hsa_shut_down`, which destroys it.
    pub fn check_leaks(&self) {
        let (site, alive) = (self.site, self.reports.history().destroy_all(self.site));
        let leaks = Vec::from_iter(alive.iter().map(|record| format!("{site} finds {record}, still alive")));
        self.reports.report(Misuse::Leak, site, &mut leaks.iter().map(|leak| leak as &dyn Display));
    }

    pub(crate) fn created(&self, object: Object) {
        self.reports.history().create(object, self.site);
    }

    /// Notes the creation of an object that has a number already, as a queue has its id.
    pub(crate) fn created_as(&self, object: Object, number: u64) {
        self.reports.history().create(object, self.site).number = number;
    }

    pub(crate) fn created_memory(&self, object: Object, bytes: usize) {
        if let Some(stack) = self.reports.inspector.as_ref().map(|inspector| inspector.stack()) {
            self.reports.stacks().insert(object, stack);
        }
        let mut history = self.reports.history();
        history.forget_earlier(object, bytes);
        history.create(object, self.site).bytes = Some(bytes);
    }

    /// Notes that the runtime owns an object that this call has created, so that it is no leak.
    pub(crate) fn make_internal(&self, object: Object) {
        self.reports.history().make_internal(object);
    }

    pub(crate) fn destroyed(&self, object: Object) {
        if self.reports.inspector.is_some() {
            self.reports.stacks().remove(&object);
        }
        self.reports.history().destroy(object, self.site);
    }
}
