//! Kernels execute, within the memory that their GPU may reach.

use std::ffi::c_void;
use std::ptr::null_mut;

use crate::child::in_child;
use crate::code_objects::{GFX90A, GFX942, dispatch, load_kernel};
use crate::program::*;

const GFX11: &[u8] = include_bytes!("../../isa/tests/fixtures/kernels.gfx11-generic.v6.co");

/// The arguments of the kernel `add`, which stores `n + 7`, and room for that.
#[repr(C, align(16))]
struct Call {
    out: *mut i32,
    n: i32,
    sum: i32,
}

/// Locks some bytes for every GPU, and gives the address at which they see them.
fn lock<T>(memory: *mut T, bytes: usize) -> *mut T {
    let mut seen: *mut c_void = null_mut();
    ok(unsafe { hsa_amd_memory_lock(memory.cast(), bytes, null_mut(), 0, &mut seen) });
    seen.cast()
}

/// Has `add` store 35 + 7 where `choose` says, given the host's and the GPU's address of the sum. Gives the sum
/// before the kernel has been waited for, and after.
fn add(file: &[u8], locked: usize, choose: fn([*mut i32; 2]) -> *mut i32) -> [i32; 2] {
    let program = Program::start();
    let call = Box::into_raw(Box::new(Call { out: null_mut(), n: 35, sum: 0 }));
    let (seen, completion_signal) = (lock(call, locked), signal(1));
    unsafe { (*call).out = choose([call, seen].map(|call| call.cast::<i32>().wrapping_add(3))) };
    let (kernarg_address, kernel) = (seen.cast(), dispatch(&program, file));
    let packet =
        hsa_kernel_dispatch_packet_t { kernarg_address, completion_signal, grid_size_y: 1, ..kernel };
    program.queue().submit(packet.into());
    let before = unsafe { (*call).sum };
    assert_eq!(settled(completion_signal), 0);
    [before, unsafe { (*call).sum }]
}

#[test]
fn a_kernel_writes_locked_memory_by_either_address_when_it_completes() {
    assert_eq!(add(GFX90A, 16, |[host, _]| host), [0, 42]);
    assert_eq!(add(GFX90A, 16, |[_, gpu]| gpu), [0, 42]);
}

#[test]
fn a_kernel_for_gfx942_runs_on_the_hosts_clock() {
    let variables = [("HSALAB_GPU", "mi300x"), ("HSALAB_CLOCK", "host")];
    let ended = in_child(&variables, || assert_eq!(add(GFX942, 16, |[_, gpu]| gpu)[1], 42));
    assert_eq!(ended.passed(), "");
}

#[test]
fn a_write_that_ends_one_byte_past_its_memory_is_a_fault() {
    in_child(&[], || _ = add(GFX90A, 15, |[host, _]| host))
        .aborted_saying("that is partly past the end of locked range 1 of 15 bytes");
}

#[test]
fn a_kernel_cannot_write_a_signals_own_fields() {
    in_child(&[], || _ = add(GFX90A, 16, |_| signal(0).handle as *mut i32))
        .aborted_saying("that is a read-only part of a signal");
}

/// Has `reverse` pass 64 ones through LDS, of which its packet asks for none, and checks that they come back as zeros.
fn reverse_without_lds() {
    #[repr(C, align(16))]
    struct Call(*mut i32, [i32; 64]);

    let program = Program::start();
    let call = Box::into_raw(Box::new(Call(null_mut(), [1; 64])));
    unsafe { (*call).0 = (&raw mut (*call).1).cast() };
    let (kernarg_address, completion_signal) = (lock(call, size_of::<Call>()).cast(), signal(1));
    let (_, kernel) = load_kernel(&program, GFX90A, c"reverse.kd");
    let packet =
        hsa_kernel_dispatch_packet_t { kernarg_address, completion_signal, grid_size_y: 1, ..kernel };
    program.queue().submit(packet.into());
    assert_eq!(settled(completion_signal), 0);
    assert_eq!(unsafe { (*call).1 }, [0; 64]);
}

#[test]
fn an_overrun_of_lds_stops_the_kernel_by_default() {
    in_child(&[], reverse_without_lds).aborted_saying("a 4-byte write at offset 0 of 0 bytes of LDS");
}

#[test]
fn an_overrun_of_lds_can_be_one_warning_for_the_dispatch() {
    let config = [("HSALAB_CONFIG", "[kernels.checks]\nall = 'allow'\nlds-overrun = 'warn'")];
    let said = in_child(&config, reverse_without_lds).passed();
    assert!(said.starts_with("hsalab: warning[lds-overrun]: kernel reverse"), "{said}");
    assert_eq!(said.lines().count(), 1, "{said}");
}

#[test]
fn an_overrun_of_lds_can_be_allowed() {
    let config = [("HSALAB_CONFIG", "[kernels.checks]\nall = 'allow'")];
    assert_eq!(in_child(&config, reverse_without_lds).passed(), "");
}

#[test]
fn a_gpu_without_an_interpreter_skips_kernels_and_says_so() {
    let ended =
        in_child(&[("HSALAB_GPU", "rx7900xtx")], || assert_eq!(add(GFX11, 16, |[_, gpu]| gpu), [0, 0]));
    assert!(ended.passed().contains("do not execute, since gfx1100 has no interpreter"));
}

#[test]
fn asking_such_a_gpu_to_run_kernels_is_an_error() {
    in_child(&[("HSALAB_GPU", "rx7900xtx"), ("HSALAB_KERNELS", "run")], || {
        _ = add(GFX11, 16, |[_, gpu]| gpu)
    })
    .aborted_saying(
        "kernel add (packet 0 of queue 1): the target gfx1100, which the interpreter lacks; --kernels skip",
    );
}

#[test]
fn a_limit_that_is_no_count_is_refused_at_the_start() {
    let ended = in_child(&[("HSALAB_INSTRUCTION_LIMIT", "0")], || {
        assert_eq!(unsafe { hsa_init() }, hsa_status_t::HSA_STATUS_ERROR);
    });
    assert_eq!(ended.passed(), "hsalab: HSALAB_INSTRUCTION_LIMIT: \"0\" is too small; the least is 1\n");
}

#[test]
fn vector_instructions_that_the_host_lacks_are_refused_with_those_that_it_has() {
    let ended = in_child(&[("HSALAB_SIMD", "mmx")], || {
        assert_eq!(unsafe { hsa_init() }, hsa_status_t::HSA_STATUS_ERROR);
    });
    let said = ended.passed();
    assert!(
        said.starts_with("hsalab: HSALAB_SIMD: \"mmx\" is not among") && said.ends_with("portable\n"),
        "{said}"
    );
}
