//! What an observer is told.

use hsalab_isa::Access::{Atomic, Read, Write};
use hsalab_isa::AddressSpace::{Global, Lds, Scratch};
use hsalab_isa::{Access, AddressSpace, Cause, LaneMask, MemoryAccess, Observer, Progress, Site, WaveId};

use crate::gpu::{CODE, DATA, Gpu};

#[derive(Default)]
pub struct Recorder {
    events: Vec<Event>,
}

#[derive(Debug, PartialEq)]
struct Event {
    wave: WaveId,
    pc: u64,
    mnemonic: &'static str,
    what: What,
}

#[derive(Debug, PartialEq)]
enum What {
    Instruction { exec: LaneMask },
    Access(Accessed),
}

/// The space, the kind, the size, and each lane with its address.
type Accessed = (AddressSpace, Access, u32, Vec<(usize, u64)>);

impl Recorder {
    fn record(&mut self, site: Site<'_>, what: What) {
        self.events.push(Event { wave: site.wave, pc: site.pc, mnemonic: site.instruction.mnemonic, what });
    }

    fn accesses(self) -> Vec<Accessed> {
        let access = |event: Event| if let What::Access(access) = event.what { Some(access) } else { None };
        self.events.into_iter().filter_map(access).collect()
    }
}

impl Observer for Recorder {
    fn instruction(&mut self, site: Site<'_>, exec: LaneMask) {
        self.record(site, What::Instruction { exec });
    }

    fn access(&mut self, access: &MemoryAccess<'_>) {
        let lanes = access.addresses().collect();
        self.record(access.site, What::Access((access.space, access.kind, access.bytes, lanes)));
    }
}

fn recording(mut gpu: Gpu) -> Recorder {
    let mut recorder = Recorder::default();
    assert_eq!(gpu.run_with(Some(&mut recorder)), Ok(Progress::Done));
    recorder
}

/// The accesses of `body` with lanes 1 and 2 active. `v1` is 16 times the lane.
fn accesses(body: &str) -> Vec<Accessed> {
    let source = format!("v_lshlrev_b32 v1, 4, v0; s_mov_b64 exec, 6; {body}");
    recording(Gpu::new("gfx90a", &source, &[0; 64])).accesses()
}

/// What lanes 1 and 2 access if lane 0 would be at `start`.
fn both_lanes(start: u64) -> Vec<(usize, u64)> {
    vec![(1, start + 16), (2, start + 32)]
}

#[test]
fn each_kind_of_access_has_its_space_size_and_the_address_of_each_active_lane() {
    for (body, expected) in [
        ("global_load_dword v0, v1, s[4:5] offset:8", (Global, Read, 4, both_lanes(DATA + 8))),
        ("global_store_dwordx4 v1, v[4:7], s[4:5]", (Global, Write, 16, both_lanes(DATA))),
        ("global_store_byte v1, v0, s[4:5] offset:5", (Global, Write, 1, both_lanes(DATA + 5))),
        ("global_atomic_add_x2 v1, v[2:3], s[4:5]", (Global, Atomic, 8, both_lanes(DATA))),
        ("ds_read_i16 v0, v1", (Lds, Read, 2, both_lanes(0))),
        ("ds_write_b32 v1, v2 offset:3072", (Lds, Write, 4, both_lanes(3072))),
        ("ds_add_u32 v1, v2", (Lds, Atomic, 4, both_lanes(0))),
        ("scratch_store_dword v1, v30, off offset:8", (Scratch, Write, 4, both_lanes(8))),
        // The scalar offset counts the bytes of all 64 lanes.
        (
            "s_movk_i32 s9, 0x200; buffer_load_dword v0, v1, s[0:3], s9 offen offset:4",
            (Scratch, Read, 4, both_lanes(8 + 4)),
        ),
        ("s_load_dwordx2 s[10:11], s[4:5], 16", (Global, Read, 8, vec![(1, DATA + 16)])),
        ("s_store_dword s9, s[4:5], 4", (Global, Write, 4, vec![(1, DATA + 4)])),
    ] {
        assert_eq!(accesses(body), [expected], "{body}");
    }
}

#[test]
fn a_pair_of_lds_loads_has_both_addresses_from_before_it_overwrites_them() {
    let mut found = accesses("v_mov_b32 v0, v1; ds_read2_b32 v[0:1], v0 offset0:1 offset1:3");
    found.sort_by_key(|access| access.3[0]);
    assert_eq!(found, [(Lds, Read, 4, both_lanes(4)), (Lds, Read, 4, both_lanes(12))]);
}

#[test]
fn a_flat_access_is_reported_in_the_space_of_each_lane() {
    let body = "s_mov_b64 s[10:11], src_shared_base; s_mov_b64 s[12:13], src_private_base; s_mov_b64 exec, 7
        v_mov_b32 v10, v1; v_mov_b32 v11, s5; v_writelane_b32 v11, s11, 1; v_writelane_b32 v11, s13, 2
        flat_load_dword v0, v[10:11] offset:4";
    let expected = [
        (Global, Read, 4, vec![(0, DATA + 4)]),
        (Lds, Read, 4, vec![(1, 20)]),
        (Scratch, Read, 4, vec![(2, 36)]),
    ];
    assert_eq!(accesses(body), expected);
}

#[test]
fn what_touches_no_memory_is_no_access() {
    let buffer_of_32_bytes = "s_mov_b64 s[12:13], s[4:5]; s_mov_b32 s14, 32; s_mov_b32 s15, 0x20000";
    let past_the_end = format!("{buffer_of_32_bytes}; buffer_load_dword v0, v1, s[12:15], 0 offen offset:12");
    assert_eq!(accesses(&past_the_end), [(Global, Read, 4, vec![(1, DATA + 28)])]);
    assert_eq!(accesses("s_mov_b64 exec, 0; global_load_dword v0, v1, s[4:5] offset:8"), []);
    assert_eq!(accesses("ds_bpermute_b32 v0, v1, v2"), []);
}

#[test]
fn instructions_and_accesses_come_in_order_with_their_wavefront_and_address() {
    let source = "ds_write_b32 v0, v0; s_waitcnt lgkmcnt(0); s_barrier";
    let found = recording(Gpu::new("gfx90a", source, &[]).grid([65, 2, 1], [65, 1, 1])).events;

    let mut expected = Vec::new();
    for workgroup in [[0, 0, 0], [0, 1, 0]] {
        let waves = [(0, u64::MAX), (1, 1)].map(|(index, exec)| (WaveId { workgroup, index }, exec));
        for (wave, exec) in waves {
            let event = |offset, mnemonic, what| Event { wave, pc: CODE + offset, mnemonic, what };
            let lanes =
                (0..exec.count_ones() as usize).map(|lane| (lane, 64 * u64::from(wave.index) + lane as u64));
            expected.extend([
                event(0, "ds_write_b32", What::Instruction { exec }),
                event(0, "ds_write_b32", What::Access((Lds, Write, 4, lanes.collect()))),
                event(8, "s_waitcnt", What::Instruction { exec }),
                event(12, "s_barrier", What::Instruction { exec }),
            ]);
        }
        let end = |(wave, exec)| Event {
            wave,
            pc: CODE + 16,
            mnemonic: "s_endpgm",
            what: What::Instruction { exec },
        };
        expected.extend(waves.map(end));
    }
    assert_eq!(found, expected);
}

#[test]
fn an_access_that_faults_is_the_last_thing_reported() {
    let mut gpu = Gpu::new("gfx90a", "ds_write_b32 v0, v0 offset:4096", &[]).grid([1; 3], [1; 3]);
    let mut recorder = Recorder::default();
    let fault = gpu.run_with(Some(&mut recorder)).unwrap_err();
    assert!(matches!(fault.cause, Cause::Lds { offset: 4096, .. }));
    assert_eq!(recorder.events.last().unwrap().what, What::Access((Lds, Write, 4, vec![(0, 4096)])));
}

#[test]
fn an_observer_can_join_a_kernel_whose_code_has_run_without_one() {
    let source = "v_mov_b32 v1, 0; again:; global_load_dword v2, v1, s[4:5] glc
        v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccnz @again";
    let mut gpu = Gpu::new("gfx90a", source, &[0]).grid([1; 3], [1; 3]);
    assert_eq!(gpu.settle(), Ok(Progress::Stuck));
    gpu.memory.data()[0] = 1;
    assert_eq!(recording(gpu).accesses(), [(Global, Read, 4, vec![(0, DATA)])]);
}
