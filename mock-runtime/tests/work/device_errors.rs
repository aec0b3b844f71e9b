//! Queue errors and system events.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::mpsc::{Receiver, Sender, channel};

use crate::child::in_child;
use crate::code_objects::{GFX90A, dispatch};
use crate::program::{hsa_kernel_dispatch_packet_t as Dispatch, hsa_status_t as Status, *};

const WILD: hsa_signal_t = hsa_signal_t { handle: 0x1240 };

/// Data for a callback, and where to read what it was told.
pub fn mailbox<T>() -> (*mut c_void, Receiver<T>) {
    let (sender, receiver) = channel::<T>();
    (Box::into_raw(Box::new(sender)).cast(), receiver)
}

unsafe fn post<T>(mailbox: *mut c_void, item: T) {
    unsafe { &*mailbox.cast::<Sender<T>>() }.send(item).unwrap();
}

pub unsafe extern "C" fn on_error(status: Status, queue: *mut hsa_queue_t, data: *mut c_void) {
    let is_on_handler_thread = std::fs::read("/proc/thread-self/comm").unwrap() == b"hsalab-handlers\n";
    unsafe { post(data, (status, queue as usize, is_on_handler_thread)) };
}

unsafe extern "C" fn on_event(event: *const hsa_amd_event_t, data: *mut c_void) -> Status {
    unsafe { post(data, ((*event).event_type, (*event).__bindgen_anon_1.memory_fault)) };
    Status::HSA_STATUS_SUCCESS
}

pub fn system_events() -> Receiver<(hsa_amd_event_type_t, hsa_amd_gpu_memory_fault_info_t)> {
    let (data, events) = mailbox();
    ok(unsafe { hsa_amd_register_system_event_handler(Some(on_event), data) });
    events
}

fn submit_and_wait(queue: Queue, packet: Packet) -> i64 {
    let done = signal(1);
    queue.submit(packet);
    queue.submit(barrier(done));
    settled(done)
}

fn of_unknown_type() -> Packet {
    barrier(NO_SIGNAL).with_header(Header(9))
}

#[test]
fn a_malformed_packet_stops_its_queue_after_earlier_ones_and_calls_back_on_the_handler_thread() {
    let program = Program::start();
    let good = dispatch(&program, GFX90A);
    let cases: [(Packet, Status); 8] = [
        (of_unknown_type(), Status::HSA_STATUS_ERROR_INVALID_PACKET_FORMAT),
        (Packet::from(good).with_setup(0), Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
        (Dispatch { workgroup_size_x: 0, ..good }.into(), Status::HSA_STATUS_ERROR_INVALID_ARGUMENT),
        (Dispatch { workgroup_size_x: 1025, ..good }.into(), Status::HSA_STATUS_ERROR_INVALID_ARGUMENT),
        (Dispatch { group_segment_size: 65537, ..good }.into(), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION),
        (
            Dispatch { private_segment_size: 1 << 20, ..good }.into(),
            Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES,
        ),
        (Dispatch { kernel_object: 0, ..good }.into(), Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT),
        (Dispatch { kernel_object: 64, ..good }.into(), Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT),
    ];
    for (packet, status) in cases {
        let ((data, errors), mut queue, earlier) =
            (mailbox::<(Status, usize, bool)>(), null_mut(), signal(1));
        ok(unsafe { hsa_queue_create(program.gpu, RING_SIZE, 0, Some(on_error), data, 0, 0, &mut queue) });
        Queue(queue).submit(Dispatch { completion_signal: earlier, ..good }.into());
        assert_eq!((submit_and_wait(Queue(queue), packet), settled(earlier)), (1, 0));
        assert_eq!(errors.recv().unwrap(), (status, queue as usize, true));
        assert_eq!(unsafe { hsa_queue_load_read_index_relaxed(queue) }, 1);
        ok(unsafe { hsa_queue_destroy(queue) });
    }
    assert_eq!(submit_and_wait(program.queue(), good.into()), 0);
}

#[test]
fn a_queue_error_without_a_callback_aborts() {
    in_child(&[], || _ = submit_and_wait(Program::start().queue(), of_unknown_type()))
        .aborted_saying("packet 0 of queue 1 has a type that a GPU does not process");
}

#[test]
fn a_queue_error_only_stops_the_queue_when_rocrs_message_is_turned_off() {
    let body = || assert_eq!(submit_and_wait(Program::start().queue(), of_unknown_type()), 1);
    assert!(in_child(&[("HSA_ENABLE_QUEUE_FAULT_MESSAGE", "0")], body).passed().contains("the queue stops"));
}

#[test]
fn an_inactive_queue_runs_nothing() {
    let program = Program::start();
    let queue = program.queue();
    ok(unsafe { hsa_queue_inactivate(queue.0) });
    assert_eq!(submit_and_wait(queue, of_unknown_type()), 1);
}

#[test]
fn every_system_event_handler_hears_of_a_memory_fault_and_of_the_shutdown() {
    let program = Program::start();
    let handlers = [system_events(), system_events()];
    assert_eq!(submit_and_wait(program.queue(), barrier(WILD)), 1);
    for (kind, fault) in handlers.iter().map(|events| events.recv().unwrap()) {
        assert_eq!(kind, hsa_amd_event_type_t::HSA_AMD_GPU_MEMORY_FAULT_EVENT);
        assert_eq!(
            (fault.agent, fault.virtual_address, fault.fault_reason_mask),
            (program.gpu, WILD.handle, 1)
        );
    }
    drop(program);
    assert_eq!(handlers[1].try_recv().unwrap().0, hsa_amd_event_type_t::HSA_AMD_SYSTEM_SHUTDOWN_EVENT);
}

#[test]
fn older_releases_have_no_shutdown_event() {
    let body = || {
        let (program, events) = (Program::start(), system_events());
        drop(program);
        assert!(events.try_recv().is_err());
    };
    in_child(&[("HSALAB_ROCM", "6.3")], body).passed();
}

#[test]
fn a_memory_fault_that_no_handler_accepts_aborts() {
    in_child(&[], || _ = submit_and_wait(Program::start().queue(), barrier(WILD)))
        .aborted_saying("on address 0x1240");
}
