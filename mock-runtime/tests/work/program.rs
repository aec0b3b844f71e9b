//! The parts that every test program has.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use hsalab_abi::aql::{Header, Packet};
pub use hsalab_abi::sys::*;
pub use hsalab_mock_runtime::__private::*;

pub const NO_SIGNAL: hsa_signal_t = hsa_signal_t { handle: 0 };
pub const EQUAL: hsa_signal_condition_t = hsa_signal_condition_t::HSA_SIGNAL_CONDITION_EQ;
pub const RING_SIZE: u32 = 64;

/// An initialised runtime. A process has only one, so tests take turns.
pub struct Program {
    pub cpu: hsa_agent_t,
    pub gpu: hsa_agent_t,
    _turn: MutexGuard<'static, ()>,
}

impl Program {
    pub fn start() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        unsafe extern "C" fn note(agent: hsa_agent_t, agents: *mut c_void) -> hsa_status_t {
            unsafe { (*agents.cast::<Vec<hsa_agent_t>>()).push(agent) };
            hsa_status_t::HSA_STATUS_SUCCESS
        }
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut agents: Vec<hsa_agent_t> = Vec::new();
        ok(unsafe { hsa_init() });
        ok(unsafe { hsa_iterate_agents(Some(note), (&raw mut agents).cast()) });
        Self { cpu: agents[0], gpu: agents[agents.len() - 1], _turn: turn }
    }

    pub fn queue(&self) -> Queue {
        let mut queue = null_mut();
        ok(unsafe { hsa_queue_create(self.gpu, RING_SIZE, 0, None, null_mut(), 0, 0, &mut queue) });
        Queue(queue)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        ok(unsafe { hsa_shut_down() });
    }
}

#[derive(Clone, Copy)]
pub struct Queue(pub *mut hsa_queue_t);

impl Queue {
    pub fn publish(self, index: u64, packet: Packet) {
        unsafe {
            (*self.0).base_address.cast::<Packet>().add((index % u64::from(RING_SIZE)) as usize).write(packet)
        };
    }

    pub fn ring(self, index: u64) {
        unsafe { hsa_signal_store_screlease((*self.0).doorbell_signal, index as i64) };
    }

    pub fn submit(self, packet: Packet) {
        let index = unsafe { hsa_queue_add_write_index_relaxed(self.0, 1) };
        while index >= unsafe { hsa_queue_load_read_index_relaxed(self.0) } + u64::from(RING_SIZE) {}
        self.publish(index, packet);
        self.ring(index);
    }
}

#[track_caller]
pub fn ok(status: hsa_status_t) {
    assert_eq!(status, hsa_status_t::HSA_STATUS_SUCCESS);
}

pub fn signal(value: i64) -> hsa_signal_t {
    let mut signal = NO_SIGNAL;
    ok(unsafe { hsa_signal_create(value, 0, null(), &mut signal) });
    signal
}

/// The signal's value once it is zero, or after ten simulated milliseconds.
pub fn settled(signal: hsa_signal_t) -> i64 {
    unsafe {
        hsa_signal_wait_scacquire(signal, EQUAL, 0, 10_000_000, hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED)
    }
}

pub fn barrier(completion_signal: hsa_signal_t) -> Packet {
    let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND).with_barrier();
    Packet::from(hsa_barrier_and_packet_t { completion_signal, ..Default::default() }).with_header(header)
}

pub fn now() -> u64 {
    let mut time = 0_u64;
    ok(unsafe { hsa_system_get_info(hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP, (&raw mut time).cast()) });
    time
}
