//! A workgroup: wavefronts that share LDS and meet at barriers.

use super::block_cache::BlockCache;
use super::context::{Context, DispatchState};
use super::fault::{Cause, Fault};
use super::grid::Stretch;
use super::launch::WaveSetup;
use super::memory::GlobalMemory;
use super::mode::Mode;
use super::native::{Entry, Frame};
use super::observer::{Observer, WaveId};
use super::progress::Progress;
use super::wave::{Flow, QUANTUM, Wave};

/// Workgroups that have ended, whose memory serves later ones.
pub(super) type Spares = Vec<Box<Workgroup>>;

#[derive(Default)]
pub(super) struct Workgroup {
    id: [u32; 3],
    lds: Vec<u8>,
    /// Its wavefronts, then any left over from a larger workgroup that used this value before.
    slots: Vec<Wave>,
    waves: usize,
    /// How many of them have not ended.
    unfinished: usize,
    /// How many times its barrier has opened.
    barriers: u64,
    /// How many instructions it has run.
    pub(super) executed: u64,
    /// Whether nothing of it has run.
    is_new: bool,
    /// Where its round stands, if it was held in the middle of one.
    held: Option<Round>,
}

/// One turn for each wavefront that can run.
#[derive(Clone, Copy)]
struct Round {
    /// Whose turn it is, and how many instructions that has taken so far.
    position: usize,
    count: u64,
    progress: Progress,
    is_any_ready: bool,
}

impl Round {
    const NEW: Self = Self { position: 0, count: 0, progress: Progress::Stuck, is_any_ready: false };
}

/// What a workgroup needs in order to run.
pub(super) struct Resources<'a, 'b> {
    pub(super) setup: &'a WaveSetup,
    pub(super) code: &'a mut BlockCache,
    pub(super) global: &'a mut GlobalMemory<'b>,
    pub(super) observer: &'a mut (dyn Observer + 'b),
    pub(super) state: &'a mut DispatchState,
    /// Whether it runs before its turn, and so is held before an ordered block.
    pub(super) is_ahead: bool,
}

impl Workgroup {
    /// Takes the first workgroup of a stretch that has one.
    #[inline(never)]
    pub(super) fn start_first(
        spare: Option<Box<Self>>,
        stretch: &mut Stretch,
        setup: &WaveSetup,
    ) -> Box<Self> {
        let mut workgroup = spare.unwrap_or_default();
        workgroup.become_first(stretch, setup);
        workgroup
    }

    /// As [`start_first`](Self::start_first), in the place of this one.
    #[inline(never)]
    pub(super) fn become_first(&mut self, stretch: &mut Stretch, setup: &WaveSetup) {
        let (id, place) = stretch.first(setup).unwrap_or_default();
        stretch.drop_first(setup);
        let shape = setup.shape(id);
        (self.id, self.waves, self.unfinished) = (id, shape.waves(), shape.waves());
        (self.barriers, self.executed, self.is_new) = (0, 0, true);
        if self.slots.len() < self.waves || self.lds.len() != setup.lds_size {
            self.make_room(setup);
        }
        setup.prepare(&mut self.slots[..self.waves], &self.id, place, shape);
        if !self.lds.is_empty() {
            self.lds.fill(0);
        }
        if let Some(scramble) = setup.launch.scramble {
            scramble.shuffle(id, &mut self.slots[..self.waves]);
            scramble.fill(id, &mut self.lds);
        }
    }

    #[cold]
    fn make_room(&mut self, setup: &WaveSetup) {
        while self.slots.len() < self.waves {
            self.slots.push(Wave::default());
        }
        self.lds = vec![0; setup.lds_size];
    }

    /// Gives up its scratch memory, which can be far larger than the rest.
    pub(super) fn free_scratch(&mut self) {
        self.slots.iter_mut().for_each(|wave| wave.scratch = Vec::new());
    }

    pub(super) fn waves(&self) -> usize {
        self.waves
    }

    /// Runs rounds, in which each wavefront that can run has one turn, for as long as they are busy and have taken fewer than
    /// `budget` instructions. Tells how the last went, and whether there was one before it.
    ///
    /// A workgroup that is held counts as waiting, and the next call goes on from there.
    #[inline(never)]
    pub(super) fn run_waves(
        &mut self,
        budget: u64,
        resources: &mut Resources<'_, '_>,
    ) -> Result<(Progress, bool), Box<Fault>> {
        let Self { id, lds, slots, waves, unfinished, barriers, executed, is_new, held } = self;
        let Resources { setup, is_ahead, .. } = *resources;
        let mut context = Context {
            global: resources.global,
            lds,
            dispatch: resources.state,
            observer: resources.observer,
            workgroup: id,
            setup,
        };
        let (is_observed, enough, mut was_busy) =
            (resources.code.settings.is_observed, *executed + budget, false);
        let mut runner =
            Runner { code: resources.code, frame: Frame::new(&mut context), is_ahead, latest: None };
        let (waves, mut round) = (&mut slots[..*waves], Round::NEW);
        if let Some(unfinished) = *held {
            (round, *held) = (unfinished, None);
        }
        loop {
            let is_new = std::mem::take(is_new);
            if (round.position, round.count) == (0, 0)
                && let Some(entry) = runner.code.linked(waves[0].pc, waves[0].mode)
                && (is_new || stand_together(waves, *barriers))
            {
                let most = enough.min(setup.launch.instruction_limit.saturating_add(1));
                let turns = entry.run_turns(waves, &mut runner.frame, most.saturating_sub(*executed))?;
                runner.frame.context.dispatch.clock.count(turns.executed + turns.count);
                (*barriers, *executed) = (*barriers + turns.rounds, *executed + turns.executed);
                was_busy |= turns.rounds > 0;
                if turns.have_all_ended {
                    (*executed, *unfinished) = (*executed + turns.count, 0);
                    return Ok((Progress::Done, was_busy));
                }
                (round.position, round.count) = (turns.position, turns.count);
                for wave in &mut waves[..turns.position] {
                    round.progress = end_turn(wave, *barriers, setup);
                    *unfinished -= usize::from(wave.flow == Flow::End);
                }
            }
            while let Some(wave) = waves.get_mut(round.position) {
                if wave.resumes_at_barrier <= *barriers {
                    if is_observed {
                        let id = WaveId { workgroup: *id, index: wave.index };
                        runner.frame.context.observer.turn(id, *barriers);
                    }
                    if !runner.run(wave, &mut round.count)? {
                        *held = Some(round);
                        return Ok((Progress::Waiting, was_busy));
                    }
                    let progress = end_turn(wave, *barriers, setup);
                    *unfinished -= usize::from(wave.flow == Flow::End);
                    // Waiting for someone else does not count toward the limit.
                    *executed += if progress == Progress::Stuck { 0 } else { round.count };
                    round.is_any_ready |= wave.resumes_at_barrier <= *barriers;
                    (round.progress, round.count) = (round.progress.or(progress), 0);
                }
                round.position += 1;
            }
            if *unfinished == 0 {
                if is_observed {
                    runner.frame.context.observer.workgroup_ended();
                }
                return Ok((Progress::Done, was_busy));
            }
            // A barrier does not wait for wavefronts that have ended.
            *barriers += u64::from(!round.is_any_ready);
            if *executed > setup.launch.instruction_limit {
                return Err(fault_of(*id, Cause::Limit(setup.launch.instruction_limit)));
            }
            if round.progress != Progress::Busy || *executed >= enough {
                return Ok((round.progress, was_busy));
            }
            (round, was_busy) = (Round::NEW, true);
        }
    }
}

/// Whether all wavefronts are at one place and can run, and none is waiting for a value. They start so.
#[inline(always)]
fn stand_together(waves: &[Wave], barriers: u64) -> bool {
    waves.iter().all(|wave| {
        (wave.pc, wave.mode, wave.last_fingerprint) == (waves[0].pc, waves[0].mode, None)
            && wave.resumes_at_barrier <= barriers
    })
}

/// Notes how a turn has ended, and tells whether the wavefront worked or waited in it.
#[inline(always)]
fn end_turn(wave: &mut Wave, barriers: u64, setup: &WaveSetup) -> Progress {
    match wave.flow {
        Flow::Barrier => wave.resumes_at_barrier = barriers + 1,
        Flow::End => wave.resumes_at_barrier = u64::MAX,
        Flow::Sleep if wave.clock_readings.is_waiting => return Progress::Waiting,
        Flow::Sleep if !wave.activity.has_written => return wait(wave, setup),
        Flow::Next | Flow::Sleep => {}
    }
    wave.last_fingerprint = None;
    Progress::Busy
}

/// Tells whether a waiting wavefront has changed since it last gave way.
#[cold]
fn wait(wave: &mut Wave, setup: &WaveSetup) -> Progress {
    let now = wave.fingerprint(&setup.descriptor);
    if wave.last_fingerprint.replace(now) == Some(now) { Progress::Stuck } else { Progress::Waiting }
}

/// Runs the blocks of a workgroup's wavefronts.
struct Runner<'a, 'b, 'c> {
    code: &'a mut BlockCache,
    frame: Frame<'a, 'b, 'c>,
    is_ahead: bool,
    /// Where the last block that was looked up starts, if it is translated. Most wavefronts go on where the one before did.
    latest: Option<(u64, Mode, Entry)>,
}

impl Runner<'_, '_, '_> {
    /// Gives a wavefront its turn, or the rest of one that has taken `count` instructions, and adds to those.
    /// Gives false if it is held before the turn's end.
    #[inline(always)]
    fn run(&mut self, wave: &mut Wave, count: &mut u64) -> Result<bool, Box<Fault>> {
        if *count == 0 {
            wave.start_turn();
        }
        while wave.flow == Flow::Next && *count < QUANTUM {
            let before = *count;
            *count = match self.latest {
                Some((pc, mode, entry)) if (pc, mode) == (wave.pc, wave.mode) => {
                    entry.run(wave, &mut self.frame, before)?
                }
                _ => match self.look_up(wave)? {
                    Found::Translated => continue,
                    Found::Held => return Ok(false),
                    Found::Steps(instructions) => before + instructions,
                },
            };
            self.frame.context.dispatch.clock.count(*count - before);
        }
        Ok(true)
    }

    /// Finds a wavefront's next block, and runs it if it is not translated.
    #[inline(always)]
    fn look_up(&mut self, wave: &mut Wave) -> Result<Found, Box<Fault>> {
        let context = &mut *self.frame.context;
        self.latest = None;
        let block =
            self.code.block(wave, context.global).map_err(|cause| fault_of(*context.workgroup, *cause))?;
        if block.is_ordered && self.is_ahead {
            return Ok(Found::Held);
        }
        if let Some(entry) = block.translation {
            self.latest = Some((wave.pc, wave.mode, entry));
            return Ok(Found::Translated);
        }
        wave.pc = block.end;
        for step in &block.steps {
            step.run_or_tolerate(wave, context)?;
        }
        wave.flow = block.exit.take(wave);
        Ok(Found::Steps(block.instructions))
    }
}

enum Found {
    Translated,
    Held,
    /// It had this many instructions.
    Steps(u64),
}

#[cold]
fn fault_of(workgroup: [u32; 3], cause: Cause) -> Box<Fault> {
    Box::new(Fault { workgroup: Some(workgroup), ..cause.into() })
}
