//! A workgroup: wavefronts that share LDS and meet at barriers.

use super::block_cache::BlockCache;
use super::compute_units::Place;
use super::context::{Context, DispatchState};
use super::fault::{Cause, Fault, StepFault};
use super::launch::WaveSetup;
use super::memory::GlobalMemory;
use super::observer::{Observer, WaveId};
use super::progress::Progress;
use super::wave::{Activity, Flow, Wave};
use crate::lanes::LANES;

/// After this many instructions a wavefront gives way to the next, which it may be waiting for.
const QUANTUM: u64 = 10_000;

#[derive(Default)]
pub(super) struct Workgroup {
    id: [u32; 3],
    lds: Vec<u8>,
    /// Its wavefronts, then any left over from a larger workgroup that used this value before.
    slots: Vec<WaveSlot>,
    waves: usize,
    /// How many of them have not ended.
    unfinished: usize,
    /// How many times its barrier has opened.
    barriers: u64,
    /// How many instructions it has run.
    pub(super) executed: u64,
}

#[derive(Default)]
struct WaveSlot {
    wave: Wave,
    /// It can run once the barrier has opened this often.
    resumes_at_barrier: u64,
    /// A hash of its registers when it last gave way to wait.
    fingerprint: Option<u64>,
}

/// What a workgroup needs in order to run.
pub(super) struct Resources<'a, 'b> {
    pub(super) setup: &'a WaveSetup,
    pub(super) code: &'a mut BlockCache,
    pub(super) global: &'a mut GlobalMemory<'b>,
    pub(super) observer: &'a mut (dyn Observer + 'b),
    pub(super) state: &'a mut DispatchState,
}

impl Workgroup {
    /// Makes it the workgroup with this id, about to start.
    pub(super) fn restart(&mut self, id: [u32; 3], place: Place, setup: &WaveSetup) {
        let shape = setup.shape(id);
        (self.id, self.waves, self.unfinished) = (id, shape.waves(), shape.waves());
        (self.barriers, self.executed) = (0, 0);
        if self.slots.len() < self.waves {
            self.slots.resize_with(self.waves, WaveSlot::default);
        }
        for (index, slot) in self.slots[..self.waves].iter_mut().enumerate() {
            setup.prepare(&mut slot.wave, id, shape, index);
            slot.wave.place = place;
            (slot.resumes_at_barrier, slot.fingerprint) = (0, None);
        }
        self.lds.clear();
        self.lds.resize(setup.lds_size, 0);
        if let Some(scramble) = setup.launch.scramble {
            scramble.shuffle(id, &mut self.slots[..self.waves]);
            scramble.fill(id, &mut self.lds);
        }
    }

    /// Gives up its scratch memory, which can be far larger than the rest.
    pub(super) fn free_scratch(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.wave.scratch = Vec::new());
    }

    pub(super) fn waves(&self) -> usize {
        self.waves
    }

    /// Gives each wavefront that can run one turn.
    #[inline(never)]
    pub(super) fn run_waves(&mut self, resources: &mut Resources<'_, '_>) -> Result<Progress, Fault> {
        let Self { id, lds, slots, waves, unfinished, barriers, executed } = self;
        let mut context = Context {
            global: resources.global,
            lds,
            dispatch: resources.state,
            observer: resources.observer,
            workgroup: id,
        };
        let (slots, mut progress) = (&mut slots[..*waves], Progress::Stuck);
        let mut is_any_ready = false;
        for slot in slots.iter_mut() {
            if slot.resumes_at_barrier > *barriers {
                continue;
            }
            let index = slot.wave.index;
            if resources.code.is_observed {
                context.observer.turn(WaveId { workgroup: *id, index }, *barriers);
            }
            let turn = run(&mut slot.wave, resources.code, resources.setup, &mut context);
            let (flow, count) =
                turn.map_err(|fault| fault.into_fault(*id, index as usize, resources.setup))?;
            let awaits_time = slot.wave.clock_readings.is_waiting;
            match flow {
                Flow::Barrier => slot.resumes_at_barrier = *barriers + 1,
                Flow::End => (slot.resumes_at_barrier, *unfinished) = (u64::MAX, *unfinished - 1),
                Flow::Sleep if awaits_time || !slot.wave.activity.has_written => {
                    let waiting = if awaits_time { Progress::Waiting } else { slot.wait(resources.setup) };
                    // Waiting for someone else does not count toward the limit.
                    *executed += if waiting == Progress::Stuck { 0 } else { count };
                    (progress, is_any_ready) = (progress.or(waiting), true);
                    continue;
                }
                Flow::Next | Flow::Sleep => is_any_ready = true,
            }
            (progress, slot.fingerprint) = (Progress::Busy, None);
            *executed += count;
        }
        if *unfinished == 0 {
            if resources.code.is_observed {
                context.observer.workgroup_ended();
            }
            return Ok(Progress::Done);
        }
        // A barrier does not wait for wavefronts that have ended.
        *barriers += u64::from(!is_any_ready);
        let limit = resources.setup.launch.instruction_limit;
        if self.executed > limit {
            return Err(Fault { workgroup: Some(self.id), ..Cause::Limit(limit).into() });
        }
        Ok(progress)
    }
}

impl WaveSlot {
    /// Tells whether a waiting wavefront has changed since it last gave way.
    #[cold]
    fn wait(&mut self, setup: &WaveSetup) -> Progress {
        let now = Some(self.wave.fingerprint(&setup.descriptor));
        if std::mem::replace(&mut self.fingerprint, now) == now { Progress::Stuck } else { Progress::Waiting }
    }
}

/// Gives a wavefront its turn. Tells how that ended, and how many instructions it took.
#[inline(always)]
fn run(
    wave: &mut Wave,
    code: &mut BlockCache,
    setup: &WaveSetup,
    context: &mut Context<'_, '_>,
) -> Result<(Flow, u64), WaveFault> {
    let mut count = 0;
    (wave.flow, wave.activity) = (Flow::Next, Activity::default());
    loop {
        let block = code
            .block(wave.pc, wave.mode, context.global)
            .map_err(|fault| WaveFault { fault, instruction: None })?;
        wave.pc = block.end;
        count += block.instructions;
        for step in &block.steps {
            if let Err(fault) = step.run(wave, context) {
                WaveFault { fault, instruction: Some((step.mnemonic, step.pc)) }
                    .tolerate(wave, setup, context)?;
            }
        }
        context.dispatch.clock.count(block.instructions);
        let flow = block.exit.take(wave);
        if flow != Flow::Next || count >= QUANTUM {
            return Ok((flow, count));
        }
    }
}

/// A step's fault, with the mnemonic and the address of its instruction.
struct WaveFault {
    fault: Box<StepFault>,
    instruction: Option<(&'static str, u64)>,
}

impl WaveFault {
    /// Keeps the fault for the dispatch's owner if the wavefront can go on after it, and otherwise gives it back.
    #[cold]
    fn tolerate(self, wave: &Wave, setup: &WaveSetup, context: &mut Context<'_, '_>) -> Result<(), Self> {
        if !context.dispatch.overruns.tolerates(&self.fault.cause) {
            return Err(self);
        }
        let fault = self.into_fault(*context.workgroup, wave.index as usize, setup);
        context.dispatch.tolerated_faults.push(fault);
        Ok(())
    }

    #[cold]
    fn into_fault(self, workgroup: [u32; 3], wave: usize, setup: &WaveSetup) -> Fault {
        let work_item = |lane| (setup.shape(workgroup).work_item(wave * LANES + lane), lane as u32);
        Fault {
            cause: self.fault.cause,
            workgroup: Some(workgroup),
            work_item: self.fault.lane.map(work_item),
            instruction: self.instruction,
        }
    }
}
