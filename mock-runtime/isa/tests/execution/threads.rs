//! On several threads, a kernel without races does all that it does on one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hsalab_isa::{Cause, Dispatch, Fault, Overrun, Progress, Scramble, Threads};

use crate::gpu::Gpu;

/// Three threads, which count their batches.
#[derive(Default)]
struct Three(AtomicUsize);

impl Threads for Three {
    fn count(&self) -> usize {
        3
    }

    fn run(&self, work: &(dyn Fn(usize) + Sync)) {
        self.0.fetch_add(1, Relaxed);
        std::thread::scope(|scope| {
            (1..3).for_each(|number| _ = scope.spawn(move || work(number)));
            work(0);
        });
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    end: Result<Progress, Fault>,
    tolerated: Vec<Fault>,
    /// Empty after a fault, since later workgroups may have run.
    data: Vec<u32>,
}

fn run(mut gpu: Gpu, threads: Option<&Three>) -> Outcome {
    let mut dispatch = Dispatch::new(gpu.launch.clone(), &mut gpu.memory).unwrap();
    let slices = std::iter::repeat_with(|| match threads {
        Some(threads) => dispatch.run_on_threads(&mut gpu.program, &mut gpu.memory, threads, 0),
        None => dispatch.run(&mut gpu.program, &mut gpu.memory, 0),
    });
    let end = slices.take(1000).find(|end| !matches!(end, Ok(Progress::Busy | Progress::Waiting))).unwrap();
    let (ended, all) = dispatch.workgroups_ended();
    assert!(end != Ok(Progress::Done) || ended == all);
    let data = if end.is_ok() { gpu.memory.data().to_vec() } else { Vec::new() };
    Outcome { end, tolerated: dispatch.take_tolerated(), data }
}

#[track_caller]
fn same_on_threads(gpu: impl Fn() -> Gpu) -> Outcome {
    let (threads, alone) = (Three::default(), run(gpu(), None));
    assert_eq!(run(gpu(), Some(&threads)), alone);
    assert_ne!(threads.0.into_inner(), 0, "no workgroup ran ahead");
    alone
}

/// Forty workgroups of two wavefronts. The second takes so long before `body` that later ones overtake it, on any host.
/// `v1` is four times the workgroup's id, and `v2` is 0.
fn overtaken(body: &str) -> Gpu {
    let source = format!(
        "s_cmp_eq_u32 s6, 1; s_cselect_b32 s9, 0x1400, 1
         again:; {}s_sub_u32 s9, s9, 1; s_cmp_eq_u32 s9, 0; s_cbranch_scc0 @again
         v_lshlrev_b32 v1, 2, s6; v_mov_b32 v2, 0; {body}",
        "s_nop 0; ".repeat(100)
    );
    let mut gpu = Gpu::new("gfx90a", &source, &[0; 64]).grid([40 * 128, 1, 1], [128, 1, 1]);
    gpu.launch.instruction_limit = 2_000_000;
    gpu
}

#[test]
fn atomic_operations_keep_their_order() {
    let tickets = "v_mov_b32 v3, 1; global_atomic_add v3, v2, v3, s[4:5] offset:252 glc; global_store_dword v1, v3, s[4:5]";
    assert_eq!(
        same_on_threads(|| overtaken(tickets)).data[..40],
        Vec::from_iter((1..=40).map(|id| 128 * id - 1))
    );
    // One wavefront adds in LDS after it has been held, and the other must not come first.
    let sums = "v_add_u32 v3, v0, v1; v_cvt_f32_u32 v3, v3; v_sqrt_f32 v3, v3; global_atomic_add_f32 v2, v3, s[4:5] offset:252
                ds_add_f32 v2, v3; s_barrier; ds_read_b32 v3, v2; global_store_dword v1, v3, s[4:5]";
    assert!(!same_on_threads(|| overtaken(sums)).data[..40].contains(&0));
}

#[test]
fn workgroups_can_wait_for_earlier_ones_and_for_later_ones() {
    let wait_for = |first, offset| {
        format!(
            "v_mov_b32 v3, 0; s_cmp_eq_u32 s6, {first}; s_cbranch_scc1 @go
             poll:; global_load_dword v3, v1, s[4:5] offset:{offset} glc; v_cmp_eq_u32 vcc, 0, v3; s_cbranch_vccnz @poll
             go:; s_barrier; v_add_u32 v3, 1, v3; global_store_dword v1, v3, s[4:5]"
        )
    };
    assert_eq!(same_on_threads(|| overtaken(&wait_for(0, -4))).data[..40], Vec::from_iter(1..=40));
    let mut later = same_on_threads(|| {
        let mut gpu = overtaken(&wait_for(39, 4));
        gpu.launch.units.count = 3;
        gpu
    });
    later.data[..40].reverse();
    assert_eq!(later.data[..40], Vec::from_iter(1..=40));
}

#[test]
fn the_clock_reads_the_same() {
    let times = same_on_threads(|| {
        overtaken("s_memtime s[10:11]; v_mov_b32 v3, s10; global_store_dword v1, v3, s[4:5]")
    })
    .data;
    assert!(times[..40].is_sorted() && times[1] > 1_000_000, "{times:?}");
}

#[test]
fn the_earliest_workgroup_is_blamed() {
    let overrun = "v_lshlrev_b32 v3, 12, s6; ds_write_b32 v3, v1; global_store_dword v1, v1, s[4:5]";
    assert_eq!(same_on_threads(|| overtaken(overrun)).end.unwrap_err().workgroup, Some([1, 0, 0]));
    let Outcome { end, tolerated, .. } = same_on_threads(|| {
        let mut gpu = overtaken(overrun);
        gpu.launch.tolerated = vec![Overrun::Lds];
        gpu
    });
    assert_eq!(
        (end, Vec::from_iter(tolerated.iter().map(|it| it.workgroup))),
        (Ok(Progress::Done), vec![Some([1, 0, 0])])
    );
    let endless = same_on_threads(|| {
        let mut gpu = overtaken("");
        gpu.launch.instruction_limit = 50_000;
        gpu
    });
    assert_eq!(
        endless.end.map_err(|it| (it.cause, it.workgroup)),
        Err((Cause::Limit(50_000), Some([1, 0, 0])))
    );
}

#[test]
fn every_workgroup_of_a_large_grid_runs_once_on_its_own_compute_unit() {
    let source = "s_mul_i32 s9, s8, 11; s_add_u32 s9, s9, s7; s_mul_i32 s9, s9, 37; s_add_u32 s9, s9, s6; v_lshlrev_b32 v1, 2, s9
                  s_getreg_b32 s10, hwreg(HW_REG_HW_ID); global_load_dword v2, v1, s[4:5]; v_add_u32 v2, s10, v2
                  global_store_dword v1, v2, s[4:5]";
    for scramble in [None, Some(Scramble(7))] {
        let places = same_on_threads(|| {
            let mut gpu = Gpu::new("gfx90a", source, &[0; 37 * 11 * 13]).grid([37, 11, 13], [1, 1, 1]);
            let units = &mut gpu.launch.units;
            (units.count, units.dies, units.engines_per_die, gpu.launch.scramble) = (38, 2, 4, scramble);
            gpu
        });
        assert!(places.data.iter().all(|place| place >> 30 == 1));
    }
}
