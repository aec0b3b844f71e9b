use std::ptr::{dangling_mut, null, null_mut};

use super::*;
use crate::program::hsa_amd_memory_copy_op_t as Operation;

const BROADCAST: u16 = 1;
const SWAP: u16 = 2;
const NO_GPU: Status = Status::HSA_STATUS_ERROR_INVALID_AGENT;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u8; 64]);

fn line(byte: u8) -> *mut c_void {
    Box::into_raw(Box::new(Line([byte; _]))).cast()
}

/// The first and the last byte of a line.
fn ends(line: *mut c_void) -> (u8, u8) {
    let Line([first, .., last]) = unsafe { line.cast::<Line>().read() };
    (first, last)
}

fn list<T>(items: impl Iterator<Item = T>) -> *mut T {
    Vec::from_iter(items).leak().as_mut_ptr()
}

/// A copy from the host to the GPU, with a new signal.
fn single(program: &Program, to: *mut c_void, from: *mut c_void, size: usize) -> Operation {
    let mut operation = Operation { version: 1, completion_signal: signal(1), ..Default::default() };
    (operation.__bindgen_anon_1.src, operation.__bindgen_anon_2.src_agent) = (from, program.cpu);
    (operation.__bindgen_anon_4.dst, operation.__bindgen_anon_3.dst_agent) = (to, program.gpu);
    operation.__bindgen_anon_5.__bindgen_anon_1.size = size;
    operation
}

/// The same for entries, each a destination, a source and a size.
pub fn listed(program: &Program, entries: &[(*mut c_void, *mut c_void, usize)]) -> Operation {
    let mut operation =
        Operation { num_entries: entries.len() as u16, ..single(program, null_mut(), null_mut(), 0) };
    operation.__bindgen_anon_4.dst_list = list(entries.iter().map(|entry| entry.0));
    operation.__bindgen_anon_1.src_list = list(entries.iter().map(|entry| entry.1));
    operation.__bindgen_anon_5.__bindgen_anon_3.size_list = list(entries.iter().map(|entry| entry.2));
    operation.__bindgen_anon_3.dst_agent_list = list(entries.iter().map(|_| program.gpu));
    operation
}

fn swap(program: &Program, a: *mut c_void, b: *mut c_void, sizes: [usize; 2]) -> Operation {
    let mut operation = Operation { type_: SWAP, ..single(program, a, b, sizes[0]) };
    operation.__bindgen_anon_5.__bindgen_anon_2.dst_size = sizes[1];
    operation
}

pub fn batch(operations: &[Operation]) -> Status {
    unsafe { hsa_amd_memory_async_batch_copy(operations.as_ptr(), operations.len() as u32, 0, null()) }
}

#[test]
fn an_operation_moves_all_its_entries_at_completion_and_lowers_its_signal_once() {
    let program = Program::start();
    let (gate, done, to) = (signal(1), signal(3), [line(0), line(0), line(0)]);
    let operations = [
        listed(&program, &[(to[0], line(1), 64), (to[1], line(2), 63)]),
        single(&program, to[2], line(3), 64),
    ];
    let operations = operations.map(|operation| Operation { completion_signal: done, ..operation });
    ok(unsafe { hsa_amd_memory_async_batch_copy(operations.as_ptr(), 2, 1, &gate) });
    assert_eq!((settled(done), to.map(ends)), (3, [(0, 0); 3]));
    unsafe { hsa_signal_store_relaxed(gate, 0) };
    assert_eq!((settled(done), to.map(ends)), (1, [(1, 1), (2, 0), (3, 3)]));
}

#[test]
fn a_broadcast_needs_a_gpu_as_its_source_and_completes_even_if_empty() {
    let program = Program::start();
    for (size, expected) in [(64, (7, 7)), (0, (0, 0))] {
        let to = [line(0), line(0)];
        let mut operation =
            Operation { type_: BROADCAST, ..listed(&program, &to.map(|to| (to, null_mut(), 0))) };
        (operation.__bindgen_anon_1.src, operation.__bindgen_anon_5.__bindgen_anon_1.size) = (line(7), size);
        assert_eq!(batch(&[operation]), NO_GPU);
        operation.__bindgen_anon_2.src_agent = program.gpu;
        ok(batch(&[operation]));
        assert_eq!((settled(operation.completion_signal), to.map(ends)), (0, [expected; 2]));
    }
}

#[test]
fn an_mi300x_swaps_aligned_regions_of_one_size() {
    on_rocm_10(&[("HSALAB_GPU", "mi300x")], |program| {
        let lines = [1, 2, 3, 4].map(line);
        assert_eq!(batch(&[swap(&program, lines[0], lines[1], [64, 32])]), INVALID);
        assert_eq!(batch(&[swap(&program, lines[0].wrapping_byte_add(32), lines[1], [32, 32])]), INVALID);
        let operations = [
            swap(&program, lines[0], lines[1], [64, 64]),
            Operation { type_: SWAP, ..listed(&program, &[(lines[2], lines[3], 32)]) },
        ];
        ok(batch(&operations));
        assert_eq!(operations.map(|it| settled(it.completion_signal)), [0, 0]);
        assert_eq!(lines.map(ends), [(2, 2), (1, 1), (4, 3), (3, 4)]);
    });
}

#[test]
fn one_unsound_operation_refuses_the_whole_batch() {
    let program = Program::start();
    let (to, from) = (line(0), line(1));
    let sound = single(&program, to, from, 64);
    let changed = |change: &dyn Fn(&mut Operation)| {
        let mut operation = sound;
        change(&mut operation);
        operation
    };
    let cases = [
        (Operation { version: 0, ..sound }, INVALID),
        (Operation { type_: 6, ..sound }, INVALID),
        (Operation { type_: BROADCAST, ..sound }, INVALID),
        // No simulated GPU has indirect copies, and this one cannot swap.
        (Operation { type_: 3, ..sound }, INVALID),
        (swap(&program, to, from, [64, 64]), INVALID),
        (Operation { reserved1: [1], ..sound }, INVALID),
        (Operation { completion_signal: NO_SIGNAL, ..sound }, INVALID),
        (
            Operation { completion_signal: hsa_signal_t { handle: 64 }, ..sound },
            Status::HSA_STATUS_ERROR_INVALID_SIGNAL,
        ),
        (single(&program, null_mut(), from, 64), INVALID),
        (listed(&program, &[(to, from, 64), (to, null_mut(), 64)]), INVALID),
        (listed(&program, &[(to, from, 64), (to, from, 0)]), INVALID),
        (Operation { num_entries: 1, ..single(&program, to, from, 0) }, INVALID),
        (changed(&|it| it.__bindgen_anon_5.__bindgen_anon_1.unused_size = 1), INVALID),
        (changed(&|it| it.__bindgen_anon_3.dst_agent = program.cpu), NO_GPU),
        (changed(&|it| it.__bindgen_anon_2.src_agent.handle = 0), NO_GPU),
        (changed(&|it| it.wait.function = 3), INVALID),
        (changed(&|it| (it.wait.function, it.wait.addr) = (7, dangling_mut())), INVALID),
        (changed(&|it| it.wait.scope = 1), INVALID),
        (changed(&|it| it.signal.operation = 1), INVALID),
        (changed(&|it| it.signal.data = 1), INVALID),
    ];
    for (number, (operation, status)) in cases.into_iter().enumerate() {
        assert_eq!(batch(&[sound, operation]), status, "case {number}");
    }
    assert_eq!(batch(&[]), INVALID);
    assert_eq!(unsafe { hsa_amd_memory_async_batch_copy(&sound, 1, 1, null()) }, INVALID);
    assert_eq!((settled(sound.completion_signal), ends(to)), (1, (0, 0)));
}

#[test]
fn an_operations_times_span_all_its_entries() {
    on_rocm_10(&[("HSALAB_CONFIG", "[costs]\njitter = 0\n")], |program| {
        ok(unsafe { hsa_amd_profiling_async_copy_enable(true) });
        let [to, from] = [(); 2].map(|()| vec![0_u8; 1 << 20].leak().as_mut_ptr().cast());
        let durations = [1, 2, 3].map(|entries| {
            let (operation, mut times) =
                (listed(&program, &vec![(to, from, 1 << 20); entries]), Default::default());
            ok(batch(&[operation]));
            assert_eq!(settled(operation.completion_signal), 0);
            ok(unsafe { hsa_amd_profiling_get_async_copy_time(operation.completion_signal, &mut times) });
            times.end - times.start
        });
        let entry = durations[1] - durations[0];
        assert!(entry > 0 && entry < durations[0] && durations[2] - durations[1] == entry, "{durations:?}");
    });
}
