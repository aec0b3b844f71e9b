//! What the runtime knows of signals beyond their values, which are in the program's reach.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use hsalab_abi::sys::hsa_signal_t;

use crate::events::SignalId;
use crate::host_memory::{Export, Exported, IpcHandle, Mapping, SignalMemory};
use crate::misuse::Caller;
use crate::object::{Object, ObjectKind};
use crate::work_id::WorkId;
use crate::{Result, Status};

const OUT_OF_RESOURCES: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

#[derive(Default)]
pub struct Signal {
    /// How many signals had this handle before.
    pub(crate) generation: u32,
    /// The id of the queue whose doorbell it is.
    pub doorbell_of: Option<u64>,
    /// Whether a profiled copy was given this signal. ROCr keeps the copying agent where no tool can
    /// write it, and has no copy times for a signal without one.
    pub has_copy_agent: bool,
    /// Whether a fault gave it times of zero. Those are reported as zero, unlike the times of an unused signal.
    pub has_zero_times: bool,
    /// Whether it was attached by an IPC handle.
    pub is_attached: bool,
    pub(crate) history: SignalHistory,
}

/// What the diagnosis of a deadlock needs to know of a signal's past.
#[derive(Default)]
pub(crate) struct SignalHistory {
    /// Its place among the signals that the application has created. Unlike the handle, no tool can shift it.
    pub(crate) ordinal: Option<u64>,
    /// The last work that was submitted with it as its completion signal.
    pub(crate) given_to: Option<WorkId>,
    pub(crate) has_completed: bool,
}

pub struct Signals<M> {
    pub(crate) memory: M,
    by_id: Vec<Signal>,
    /// The last one freed is the first reused, as in ROCr.
    free: Vec<SignalId>,
    /// The signals that can be shared. Each is the first of a page, and the others there are never used.
    pages: BTreeMap<SignalId, Box<dyn Mapping>>,
    /// The first signals of such pages that are free again.
    free_pages: Vec<SignalId>,
    /// How many the application has created.
    numbered: u64,
    /// Signal groups, by handle.
    groups: BTreeMap<u64, Vec<hsa_signal_t>>,
}

impl<M: SignalMemory> Signals<M> {
    pub(crate) fn new(memory: M) -> Self {
        let (by_id, free, pages, free_pages, numbered, groups) = Default::default();
        Self { memory, by_id, free, pages, free_pages, numbered, groups }
    }

    pub fn create(&mut self, caller: &Caller, value: i64) -> Result<SignalId> {
        let id = self.free.pop().unwrap_or(SignalId(self.by_id.len() as u32));
        if id.0 == M::CAPACITY {
            return Err(OUT_OF_RESOURCES);
        }
        if id.0 as usize == self.by_id.len() {
            self.by_id.push(Signal::default());
        }
        self.memory.create_signal(id, value);
        caller.created(self.object(id));
        Ok(id)
    }

    /// Creates a signal that can be [exported](Self::export).
    pub fn create_shareable(&mut self, caller: &Caller, value: i64) -> Result<SignalId> {
        let id = self.take_page()?;
        self.memory.create_signal(id, value);
        self.pages.insert(id, self.memory.signal_page(id));
        caller.created(self.object(id));
        Ok(id)
    }

    pub fn export(&mut self, id: SignalId) -> Result<IpcHandle> {
        let page = self.pages.get_mut(&id).ok_or(Status::HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        page.export(Exported::Signal).ok_or(OUT_OF_RESOURCES)
    }

    /// Creates a signal that has the value of an exported one, whoever changes that.
    pub fn attach(&mut self, caller: &Caller, export: Export) -> Result<SignalId> {
        if export.contents != Exported::Signal {
            return Err(Status::HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        let id = self.create_shareable(caller, 0)?;
        self[id].is_attached = true;
        let imported = self.pages.get_mut(&id).and_then(|page| page.import(export.handle));
        imported.map(|()| id).ok_or(OUT_OF_RESOURCES).inspect_err(|_| self.destroy(caller, id))
    }

    /// The signals that another process may change.
    pub(crate) fn shared(&self) -> impl Iterator<Item = SignalId> {
        self.pages.iter().filter(|(_, page)| page.is_shared()).map(|(&id, _)| id)
    }

    /// Gives the first signal of a page that has no live one.
    fn take_page(&mut self) -> Result<SignalId> {
        if let Some(id) = self.free_pages.pop() {
            return Ok(id);
        }
        let (next, per_page) = (self.by_id.len() as u32, self.memory.signals_per_page());
        let first = next.next_multiple_of(per_page);
        if first + per_page > M::CAPACITY {
            return Err(OUT_OF_RESOURCES);
        }
        // The ids that have been used have no gap.
        for id in (next..first + per_page).map(SignalId) {
            self.by_id.push(Signal::default());
            self.memory.create_signal(id, 0);
            self.memory.destroy_signal(id);
        }
        self.free.splice(..0, (next..first).rev().map(SignalId));
        Ok(SignalId(first))
    }

    /// Gives a signal that the application has created the number by which a deadlock's diagnosis names it.
    pub fn number(&mut self, id: SignalId) {
        self.numbered += 1;
        self[id].history.ordinal = Some(self.numbered);
    }

    pub(crate) fn destroy(&mut self, caller: &Caller, id: SignalId) {
        caller.destroyed(self.object(id));
        // The page goes first, so that other processes keep the signal.
        let free = if self.pages.remove(&id).is_some() { &mut self.free_pages } else { &mut self.free };
        free.push(id);
        self.memory.destroy_signal(id);
        self[id] = Signal { generation: self[id].generation.wrapping_add(1), ..Signal::default() };
    }

    pub(crate) fn object(&self, id: SignalId) -> Object {
        ObjectKind::Signal.object(self.memory.signal_handle(id).handle)
    }

    /// The live signal that a handle stands for.
    #[inline]
    pub(crate) fn find(&self, handle: hsa_signal_t) -> Option<SignalId> {
        self.memory.find_signal(handle).ok()
    }

    /// As [`find`](Self::find), but gives the [`Object`] that misuse reports name.
    #[inline]
    pub(crate) fn live_object(&self, handle: hsa_signal_t) -> Option<Object> {
        self.find(handle).map(|_| ObjectKind::Signal.object(handle.handle))
    }

    /// Notes the completion signal that work was submitted with, whatever a tool puts in its place.
    #[inline]
    pub(crate) fn note_submitted(&mut self, work: WorkId, completion: hsa_signal_t) {
        if let Some(id) = self.find(completion) {
            let history = &mut self[id].history;
            (history.given_to, history.has_completed) = (Some(work), false);
        }
    }

    #[inline]
    pub(crate) fn note_completed(&mut self, work: WorkId, completion: hsa_signal_t) {
        if let Some(id) = self.find(completion) {
            let history = &mut self[id].history;
            history.has_completed |= history.given_to == Some(work);
        }
    }

    /// Makes a signal group, and gives its handle.
    pub fn create_group(&mut self, caller: &Caller, signals: &[hsa_signal_t]) -> u64 {
        let handle = self.groups.last_key_value().map_or(1, |(last, _)| last + 1);
        self.groups.insert(handle, signals.to_vec());
        caller.created(ObjectKind::SignalGroup.object(handle));
        handle
    }

    pub fn group(&self, caller: &Caller, handle: u64) -> Result<Vec<hsa_signal_t>> {
        self.groups.get(&handle).cloned().ok_or_else(|| caller.refuse(ObjectKind::SignalGroup.object(handle)))
    }

    pub fn destroy_group(&mut self, caller: &Caller, handle: u64) -> Result {
        let object = ObjectKind::SignalGroup.object(handle);
        self.groups.remove(&handle).ok_or_else(|| caller.refuse_to_destroy(object))?;
        caller.destroyed(object);
        Ok(())
    }
}

impl<M> Index<SignalId> for Signals<M> {
    type Output = Signal;

    fn index(&self, id: SignalId) -> &Signal {
        &self.by_id[id.0 as usize]
    }
}

impl<M> IndexMut<SignalId> for Signals<M> {
    fn index_mut(&mut self, id: SignalId) -> &mut Signal {
        &mut self.by_id[id.0 as usize]
    }
}
