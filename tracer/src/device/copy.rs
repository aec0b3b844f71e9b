//! Asynchronous copies.

use std::sync::atomic::{AtomicBool, Ordering};

use super::in_flight::{Job, StreamId};
use super::origin::Origin;
use super::signals::{Engine, Notice};
use super::{Devices, SUCCESS, allocations};
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::hip::Operands;
use crate::session::Session;
use crate::table::{BELOW, DIRECT};
use crate::{ActivityKind, AgentKind, Direction, MemoryCopy, NodeId, Transfer, Work};

/// The functions that submit a copy.
pub(super) const SUBMITTERS: &[Operation] = &[
    Operation::hsa_amd_memory_async_copy,
    Operation::hsa_amd_memory_async_copy_on_engine,
    Operation::hsa_amd_memory_async_copy_rect,
];

/// The functions that this module calls.
pub(super) const FUNCTIONS: &[Operation] =
    &[Operation::hsa_amd_profiling_async_copy_enable, Operation::hsa_amd_profiling_get_async_copy_time];

/// Who has asked the runtime to time copies. It has one switch for the whole process.
#[derive(Default)]
pub(super) struct Profiling {
    application: AtomicBool,
    tracer: AtomicBool,
}

impl Profiling {
    /// Notes the application's wish, and gives the setting that the runtime should have.
    pub(super) fn wish(&self, enabled: bool) -> bool {
        self.application.store(enabled, Ordering::Relaxed);
        enabled || self.tracer.load(Ordering::Acquire)
    }

    fn engine(&self) -> Engine {
        Engine::Copier { profiled: self.application.load(Ordering::Relaxed) }
    }

    pub(super) fn forget(&self) {
        self.application.store(false, Ordering::Relaxed);
        self.tracer.store(false, Ordering::Release);
    }

    fn require(&self) {
        if !self.tracer.load(Ordering::Acquire) {
            // SAFETY: the function is hooked while copies are traced.
            let status = unsafe { BELOW.hsa_amd_profiling_async_copy_enable(true) };
            self.tracer.store(status == SUCCESS, Ordering::Release);
        }
    }
}

/// A plain copy, unless the runtime will refuse its agents.
pub(super) fn linear(
    devices: &Devices,
    source: hsa_agent_t,
    destination: hsa_agent_t,
    bytes: usize,
) -> Option<MemoryCopy> {
    Some(between(devices.agent(source)?, devices.agent(destination)?, bytes as u64))
}

/// A copy of a box of bytes. The call names only the copying agent, so each side's agent is its memory's owner.
/// Failing that, it is the copying agent or the first CPU.
pub(super) fn rectangular(
    devices: &Devices,
    agent: hsa_agent_t,
    direction: hsa_amd_copy_direction_t,
    range: &hsa_dim3_t,
    [from, to]: [&hsa_pitched_ptr_t; 2],
) -> Option<MemoryCopy> {
    let (device, host) = (devices.agent(agent)?, devices.find_agent(|agent| agent.kind == AgentKind::Cpu)?);
    let bytes = (u64::from(range.x) * u64::from(range.y)).saturating_mul(range.z.into());
    let (source, destination) = match direction {
        hsa_amd_copy_direction_t::hsaHostToDevice => (host, device),
        hsa_amd_copy_direction_t::hsaDeviceToHost => (device, host),
        _ => (device, device),
    };
    let side = |memory: &hsa_pitched_ptr_t, named: (NodeId, AgentKind)| {
        allocations::owner(devices, memory.base).filter(|&(_, kind)| kind == named.1).unwrap_or(named)
    };
    let copy = between(side(from, source), side(to, destination), bytes);
    Some(MemoryCopy { rectangle: Some([range.x, range.y, range.z]), ..copy })
}

/// What one of HIP's built-in kernels does. Memory that the runtime knows no owner of is the host's.
pub(super) fn by_kernel(devices: &Devices, operands: Operands) -> Option<Transfer> {
    let side = |address: u64| {
        allocations::owner(devices, std::ptr::without_provenance(address as usize))
            .or_else(|| devices.find_agent(|agent| agent.kind == AgentKind::Cpu))
    };
    Some(match operands {
        Operands::Fill { bytes } => Transfer::Fill(bytes),
        Operands::Copy { source, destination, bytes, rectangle } => {
            Transfer::Copy(MemoryCopy { rectangle, ..between(side(source)?, side(destination)?, bytes) })
        }
    })
}

fn between(
    (source, from): (NodeId, AgentKind),
    (destination, to): (NodeId, AgentKind),
    bytes: u64,
) -> MemoryCopy {
    let direction = match (from, to) {
        (AgentKind::Cpu, AgentKind::Cpu) => Direction::HostToHost,
        (AgentKind::Cpu, _) => Direction::HostToDevice,
        (_, AgentKind::Cpu) => Direction::DeviceToHost,
        _ => Direction::DeviceToDevice,
    };
    MemoryCopy { direction, source, destination, bytes, engine: None, rectangle: None }
}

/// Submits a copy through `forward`, which takes the completion signal to use.
pub(super) fn submit(
    copy: Option<MemoryCopy>,
    application: hsa_signal_t,
    session: &Session,
    forward: impl FnOnce(hsa_signal_t) -> hsa_status_t,
) -> hsa_status_t {
    let Devices { completions, copy_profiling, .. } = &session.devices;
    // A copy of nothing succeeds without ever touching its signal.
    let Some(copy) = copy.filter(|copy| copy.bytes > 0) else { return forward(application) };
    let origin = Origin::here(SUBMITTERS);
    let is_wanted = !origin.contexts(ActivityKind::MemoryCopy).is_empty();
    let mut spare = is_wanted.then(|| completions.state().spare_records.pop()).flatten();
    let record = origin.record(ActivityKind::MemoryCopy, &mut spare, || Work::Copy(copy));
    let Some(mut record) = record.filter(|_| is_signal(application)) else {
        completions.state().forget_times(application);
        return forward(application);
    };
    session.wait_for_room(record.contexts);
    copy_profiling.require();

    let notice = if record.is_host_copy() { Notice::HostInterrupt } else { Notice::Interrupt };
    let proxy = completions.state().proxy(notice, session);
    let status = forward(proxy.unwrap_or(application));
    if status == SUCCESS {
        record.announce(session);
    }
    match (proxy, status) {
        (Some(proxy), SUCCESS) => {
            let (stream, engine) = (StreamId::COPIES, copy_profiling.engine());
            let (application, record) = (Some(application), Some(record));
            completions.state().in_flight.add(Job {
                stream,
                proxy,
                application,
                notice,
                engine,
                fenced: false,
                record,
            });
            completions.alert();
        }
        (Some(proxy), _) => completions.state().in_flight.recycle(proxy, notice),
        (None, SUCCESS) => {
            completions.state().forget_times(application);
            session.lose_activity(record.contexts);
        }
        (None, _) => {}
    }
    status
}

/// Whether the runtime would accept a completion signal. A proxy must not hide a bad one from it.
fn is_signal(signal: hsa_signal_t) -> bool {
    let mut time = hsa_amd_profiling_async_copy_time_t::default();
    // SAFETY: `time` is writable, and the call checks the handle just as the copy would.
    let mut ask = || unsafe { DIRECT.hsa_amd_profiling_get_async_copy_time(signal, &mut time) };
    signal.handle != 0 && matches!(ask(), SUCCESS | hsa_status_t::HSA_STATUS_ERROR)
}
