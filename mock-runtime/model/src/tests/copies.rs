use hsalab_formats::truth::CallRef;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Run, cases};
use crate::copies::{AsyncCopy, CopyEngine, CopyMode, CopyRequest, CopySignals, Part, Side, Transfer};
use crate::fake::{self, Program};
use crate::host_memory::SignalMemory;
use crate::platform::memory::BlockKind;
use crate::{Effect, Notice, SignalId};

const SIZE: usize = 64;

pub(super) fn allocate(run: &mut Run, size: usize) -> usize {
    let pool = *run.model.platform.topology.coarse_pool(&run.model.gpu());
    let block =
        run.model.platform.memory.allocate(&fake::caller(&run.process), &pool, size, BlockKind::Allocated);
    block.unwrap().address
}

/// Allocates GPU memory, and fills it with the bytes from `first` on.
fn buffer(run: &mut Run, first: u8) -> usize {
    let address = allocate(run, SIZE);
    run.model.memory().write(address, &Vec::from_iter((first..).take(SIZE)));
    address
}

/// Submits the application's copy between two sides, each an address and its strides, and gives its signal.
fn copy(
    run: &mut Run,
    sides: [(usize, [usize; 2]); 2],
    shape: [usize; 3],
    engine: u32,
    after: impl IntoIterator<Item = SignalId>,
) -> SignalId {
    let (agent, completion) = (run.model.gpu(), run.model.new_signal(1));
    let [source, destination] = sides.map(|(address, strides)| Side { agent, address, strides });
    let (transfer, handle) =
        (Transfer { source, destination, shape }, run.model.memory().signal_handle(completion));
    let request = Some(CopyRequest { call: CallRef::default(), transfer, after: &[], completion: handle });
    let copy = AsyncCopy {
        parts: &[Part { transfer, request }],
        mode: CopyMode::Copy,
        engine: CopyEngine::Dma(agent, engine),
        signals: CopySignals { after: Vec::from_iter(after), completion },
    };
    run.model.submit_copy(&fake::caller(&run.process), &copy);
    completion
}

pub(super) fn linear(
    run: &mut Run,
    from: usize,
    to: usize,
    bytes: usize,
    engine: u32,
    after: impl IntoIterator<Item = SignalId>,
) -> SignalId {
    copy(run, [(from, [0; 2]), (to, [0; 2])], [bytes, 1, 1], engine, after)
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn a_chain_of_copies_on_any_engines_moves_each_ones_bytes_just_as_it_completes(
        copies in vec((0..SIZE / 2, 0..SIZE / 2, 1..=SIZE / 2, 0..3_u32), 1..8),
        seed: u64,
    ) {
        let mut run = Run::new(seed, "");
        let (address, mut signals) = (buffer(&mut run, 0), Vec::new());
        let mut expected = vec![Vec::from_iter(0..SIZE as u8)];
        for (from, to, bytes, engine) in copies {
            signals.push(linear(&mut run, address + from, address + to, bytes, engine, signals.last().copied()));
            let mut next = expected[expected.len() - 1].clone();
            next.copy_within(from..from + bytes, to);
            expected.push(next);
        }
        while run.step() {
            let completed = run.values(&signals).iter().filter(|&&value| value == 0).count();
            prop_assert_eq!(&run.model.memory().read(address, SIZE), &expected[completed]);
        }
        prop_assert!(!run.values(&signals).contains(&1) && run.misuses().is_empty());
    }

    #[test]
    fn a_rectangle_copies_its_rows_and_nothing_between_them(shape in [1..=4_usize, 1..=4, 1..=2], seed: u64) {
        let mut run = Run::new(seed, "");
        let [from, to] = [0, 100].map(|first| buffer(&mut run, first));
        copy(&mut run, [(from, [4, 16]), (to, [8, 32])], shape, 0, None);
        run.drain();
        for (offset, byte) in run.model.memory().read(to, SIZE).into_iter().enumerate() {
            let (x, y, z) = (offset % 8, offset / 8 % 4, offset / 32);
            let is_inside = x < shape[0] && y < shape[1] && z < shape[2];
            prop_assert_eq!(usize::from(byte), if is_inside { x + 4 * y + 16 * z } else { 100 + offset });
        }
    }

    #[test]
    fn freeing_a_copys_memory_is_reported_and_faults_only_until_it_has_completed(wait in 0..8_000_u64, seed: u64) {
        let mut run = Run::new(seed, "");
        let [from, to] = [0, 100].map(|first| buffer(&mut run, first));
        let signal = linear(&mut run, from, to, SIZE, 0, None);
        run.pass(wait);
        let is_pending = run.values(&[signal]) == [1];
        run.model.free_memory(&fake::caller(&run.process), from).unwrap();
        run.drain();
        prop_assert_eq!(run.misuses(), Vec::from_iter(is_pending.then_some("free-in-flight")));
        prop_assert_eq!(run.values(&[signal]), [i64::from(is_pending)]);
        let has_faulted = matches!(&run.effects[..], [(_, Effect::Notify(Notice::MemoryFault { fault, .. }))] if fault.address == from as u64);
        prop_assert_eq!(has_faulted, is_pending);
    }
}
