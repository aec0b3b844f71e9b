//! A GPU whose memory is one vector.

use hsalab_isa::{
    Access, ComputeUnits, Device, Dispatch, Fault, Launch, Observer, Program, Progress, Region, Simd, Target,
};

use crate::assembler::assemble;

pub const PROCESSORS: [&str; 3] = ["gfx90a", "gfx942", "gfx950"];

/// The descriptor and the code are read-only. The data lies apart, and has an address above 32 bits.
const DESCRIPTOR: u64 = 0x1000;
pub const CODE: u64 = DESCRIPTOR + 64;
pub const DATA: u64 = 0x7_0000_0000;

/// Words on both sides of the data, which no kernel may change.
const GUARD: [u32; 16] = [0x5afe_5afe; 16];

/// Values of the MODE register.
const KEEP_DENORMALS: u32 = 0xf0;
pub const FLUSH_SINGLES: u32 = 0xc0;

#[derive(Clone)]
pub struct Memory {
    image: Vec<u32>,
    guarded: Vec<u32>,
}

impl Device for Memory {
    fn region(&mut self, address: u64, access: Access) -> Option<Region> {
        let (start, words) = match address {
            DATA.. => (DATA, self.data()),
            _ if access == Access::Read => (DESCRIPTOR, &mut self.image[..]),
            _ => return None,
        };
        // SAFETY: both vectors are borrowed, and so stay in place, for as long as the dispatch's call lasts.
        Some(unsafe { Region::new(start, size_of_val(words) as u64, words.as_mut_ptr().cast()) })
    }
}

impl Memory {
    pub fn code(&mut self) -> &mut [u32] {
        &mut self.image[(CODE - DESCRIPTOR) as usize / 4..]
    }

    pub fn data(&mut self) -> &mut [u32] {
        let end = self.guarded.len() - GUARD.len();
        &mut self.guarded[GUARD.len()..end]
    }
}

/// A kernel starts with the stack's buffer in `s[0:3]`, [`DATA`] in `s[4:5]`, its workgroup's id in `s6` to `s8`,
/// and its work-item's packed id in `v0`.
pub struct Gpu {
    pub launch: Launch,
    pub memory: Memory,
    target: Target,
    pub program: Program,
    pub dispatch: Option<Dispatch>,
}

impl Gpu {
    pub fn new(processor: &str, source: &str, data: &[u32]) -> Self {
        Self::with_code(processor, &assemble(processor, &format!("{source}; s_endpgm")), data)
    }

    pub fn with_code(processor: &str, code: &[u32], data: &[u32]) -> Self {
        let mut descriptor = [0; 16];
        descriptor[4] = (CODE - DESCRIPTOR) as u32;
        // 32 vector and 8 accumulation registers; IEEE mode and clamping of NaN; 6 user registers and all ids; two presets.
        descriptor[11..15].copy_from_slice(&[
            7,
            4 | KEEP_DENORMALS << 12 | 5 << 21,
            6 << 1 | 7 << 7 | 2 << 11,
            0b1001,
        ]);
        let launch = Launch {
            descriptor: DESCRIPTOR,
            arguments: DATA,
            grid: [64, 1, 1],
            workgroup: [64, 1, 1],
            group_segment_size: 4096,
            private_segment_size: 64,
            units: ComputeUnits {
                count: 1,
                dies: 1,
                engines_per_die: 1,
                waves: 32,
                lds_size: 160 << 10,
                lds_granule: 512,
            },
            instruction_limit: 1_000_000,
            clock_mhz: 1000,
            real_time_hz: 100_000_000,
            ..Launch::default()
        };
        let memory = Memory { image: [&descriptor, code].concat(), guarded: [&GUARD, data, &GUARD].concat() };
        let target = Target::from_name(&format!("amdgcn-amd-amdhsa--{processor}")).unwrap();
        Self { launch, memory, target, program: Program::new(target).unwrap(), dispatch: None }
    }

    pub fn grid(mut self, grid: [u32; 3], workgroup: [u16; 3]) -> Self {
        (self.launch.grid, self.launch.workgroup) = (grid, workgroup);
        self
    }

    pub fn mode(mut self, mode: u32) -> Self {
        self.memory.image[12] ^= (KEEP_DENORMALS ^ mode) << 12;
        self
    }

    /// Starts the dispatch or goes on with it, until it ends or waits.
    pub fn run(&mut self) -> Result<Progress, Fault> {
        self.run_with(None)
    }

    pub fn run_with(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<Progress, Fault> {
        let Self { launch, memory, program, dispatch, .. } = self;
        let dispatch = match dispatch {
            Some(dispatch) => dispatch,
            None => dispatch.insert(Dispatch::new(launch.clone(), memory)?),
        };
        loop {
            let progress = match &mut observer {
                Some(observer) => dispatch.run_observed(program, memory, *observer, 0),
                None => dispatch.run(program, memory, 0),
            };
            assert!(memory.guarded.starts_with(&GUARD) && memory.guarded.ends_with(&GUARD));
            if progress != Ok(Progress::Busy) {
                return progress;
            }
        }
    }

    /// Runs until the kernel does other than sleep for a while.
    pub fn settle(&mut self) -> Result<Progress, Fault> {
        std::iter::repeat_with(|| self.run()).find(|progress| *progress != Ok(Progress::Waiting)).unwrap()
    }

    /// How the kernel settles and what the data is then, which must not depend on the host's instructions.
    #[track_caller]
    pub fn outcome(mut self) -> (Result<Progress, Fault>, Vec<u32>) {
        let mut outcomes = Vec::new();
        let others = Simd::available().skip(1).map(|simd| (simd, u32::MAX));
        let translated = [0, 1].map(|runs| (Simd::default(), runs));
        for (simd, runs) in others.chain(translated).filter(|_| self.dispatch.is_none()) {
            let program = Program::new(self.target).unwrap().with_simd(simd).translating_after(runs);
            let (launch, memory) = (self.launch.clone(), self.memory.clone());
            let mut twin = Self { launch, memory, target: self.target, program, dispatch: None };
            outcomes.push((simd, runs, (twin.settle(), twin.memory.data().to_vec())));
        }
        let outcome = (self.settle(), self.memory.data().to_vec());
        for (simd, runs, other) in outcomes {
            assert_eq!(other, outcome, "{simd}, translating after {runs} runs, differs from the default");
        }
        outcome
    }

    #[track_caller]
    pub fn finish(self) -> Vec<u32> {
        let (end, data) = self.outcome();
        assert_eq!(end, Ok(Progress::Done));
        data
    }
}

/// One work-item's `v0` to `v7`.
pub type Registers = [u32; 8];

/// Runs `body` with a work-item for each set of registers, and gives what becomes of them. `v30` is the lane.
#[track_caller]
pub fn on_lanes(processor: &str, body: &str, lanes: &[Registers]) -> Vec<Registers> {
    let source = format!(
        "v_mov_b32 v30, v0; v_lshl_add_u32 v31, s6, 6, v0; v_lshlrev_b32 v31, 5, v31; s_mov_b64 s[30:31], exec
         global_load_dwordx4 v[0:3], v31, s[4:5]; global_load_dwordx4 v[4:7], v31, s[4:5] offset:16
         {body}
         s_mov_b64 exec, s[30:31]
         global_store_dwordx4 v31, v[0:3], s[4:5]; global_store_dwordx4 v31, v[4:7], s[4:5] offset:16"
    );
    let gpu = Gpu::new(processor, &source, lanes.as_flattened()).grid([lanes.len() as u32, 1, 1], [64, 1, 1]);
    gpu.finish().as_chunks().0.to_vec()
}

/// `v0` after one work-item has run `body` on gfx90a, with these values in its first registers.
#[track_caller]
pub fn result(body: &str, values: &[u32]) -> u32 {
    result_on("gfx90a", body, values)
}

#[track_caller]
pub fn result_on(processor: &str, body: &str, values: &[u32]) -> u32 {
    on_lanes(processor, body, &[std::array::from_fn(|at| values.get(at).copied().unwrap_or(0))])[0][0]
}

/// Each statement of `BODY, [REGISTERS] => V0` holds.
macro_rules! assert_results {
    ($($body:expr, $values:expr => $expected:expr;)*) => {$(
        let (found, expected): (u32, u32) = (crate::gpu::result($body, &$values), $expected);
        assert!(found == expected, "`{}` gives {found:#x}, not {expected:#x}", $body);
    )*};
}
pub(crate) use assert_results;
