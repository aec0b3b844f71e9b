//! A workgroup: wavefronts that share LDS and meet at barriers.

use super::launch::Start;
use super::memory::Global;
use super::program::Code;
use super::wave::{Activity, LANES, Wave};
use super::{Cause, Context, Fault, Progress, Shared, Stop};
use crate::instruction::Flow;

/// After this many instructions a wavefront gives way to the next, which it may be waiting for.
const QUANTUM: u64 = 10_000;

#[derive(Default)]
pub(super) struct Workgroup {
    id: [u32; 3],
    lds: Vec<u8>,
    /// Its wavefronts, and after them any that an earlier workgroup in its place had more.
    members: Vec<Member>,
    waves: usize,
    /// How many of them have not ended.
    unfinished: usize,
    /// How many times its barrier has opened.
    barriers: u64,
    /// How many instructions it has run.
    pub(super) executed: u64,
}

#[derive(Default)]
struct Member {
    wave: Wave,
    /// It can run once the barrier has opened this often.
    rests_until: u64,
    /// Its registers when it last gave way to wait.
    fingerprint: Option<u64>,
}

/// What a workgroup needs in order to run.
pub(super) struct Surroundings<'a, 'b> {
    pub(super) start: &'a Start,
    pub(super) code: &'a mut Code,
    pub(super) global: &'a mut Global<'b>,
    pub(super) shared: &'a mut Shared,
}

impl Workgroup {
    /// Makes it the workgroup with this id, about to start.
    pub(super) fn restart(&mut self, id: [u32; 3], start: &Start) {
        let shape = start.shape(id);
        (self.id, self.waves, self.unfinished) = (id, shape.waves(), shape.waves());
        (self.barriers, self.executed) = (0, 0);
        if self.members.len() < self.waves {
            self.members.resize_with(self.waves, Member::default);
        }
        for (index, member) in self.members[..self.waves].iter_mut().enumerate() {
            start.prepare(&mut member.wave, id, shape, index);
            (member.rests_until, member.fingerprint) = (0, None);
        }
        self.lds.clear();
        self.lds.resize(start.lds_size, 0);
    }

    /// Gives up its scratch memory, which can be far larger than the rest.
    pub(super) fn shrink(&mut self) {
        self.members.iter_mut().for_each(|member| member.wave.scratch = Vec::new());
    }

    pub(super) fn waves(&self) -> usize {
        self.waves
    }

    /// Gives each wavefront that can run one turn.
    #[inline(never)]
    pub(super) fn pass(&mut self, around: &mut Surroundings<'_, '_>) -> Result<Progress, Fault> {
        let Self { id, lds, members, waves, unfinished, barriers, executed } = self;
        let mut context = Context { global: around.global, lds, shared: around.shared };
        let (members, mut progress) = (&mut members[..*waves], Progress::Stuck);
        let mut is_any_ready = false;
        for (index, member) in members.iter_mut().enumerate() {
            if member.rests_until > *barriers {
                continue;
            }
            let turn = run(&mut member.wave, around.code, &mut context);
            let (flow, count) = turn.map_err(|halt| halt.into_fault(*id, index, around.start))?;
            match flow {
                Flow::Barrier => member.rests_until = *barriers + 1,
                Flow::End => (member.rests_until, *unfinished) = (u64::MAX, *unfinished - 1),
                Flow::Sleep if !member.wave.activity.has_written => {
                    let waiting = member.wait(around.start);
                    // Waiting for someone else does not count toward the limit.
                    *executed += if waiting == Progress::Stuck { 0 } else { count };
                    (progress, is_any_ready) = (progress.or(waiting), true);
                    continue;
                }
                Flow::Next | Flow::Sleep => is_any_ready = true,
            }
            (progress, member.fingerprint) = (Progress::Busy, None);
            *executed += count;
        }
        if *unfinished == 0 {
            return Ok(Progress::Done);
        }
        // A barrier does not wait for wavefronts that have ended.
        *barriers += u64::from(!is_any_ready);
        let limit = around.start.launch.instruction_limit;
        if self.executed > limit {
            return Err(Fault { workgroup: Some(self.id), ..Cause::Limit(limit).into() });
        }
        Ok(progress)
    }
}

impl Member {
    /// Tells whether a wavefront that gives way has got anywhere since it last did.
    #[cold]
    fn wait(&mut self, start: &Start) -> Progress {
        let now = Some(self.wave.fingerprint(&start.descriptor));
        if std::mem::replace(&mut self.fingerprint, now) == now { Progress::Stuck } else { Progress::Waiting }
    }
}

/// Gives a wavefront its turn. Tells how that ended, and how many instructions it took.
#[inline(always)]
fn run(wave: &mut Wave, code: &mut Code, context: &mut Context<'_, '_>) -> Result<(Flow, u64), Halt> {
    let mut count = 0;
    (wave.flow, wave.activity) = (Flow::Next, Activity::default());
    loop {
        let block = code
            .block(wave.pc, wave.mode, context.global)
            .map_err(|stop| Halt { stop, instruction: None })?;
        wave.pc = block.end;
        count += block.instructions;
        for step in &block.steps {
            if let Err(stop) = step.handler.call(&step.operation, wave, context) {
                return Err(Halt { stop, instruction: Some((step.name, step.address)) });
            }
        }
        context.shared.clock.advance(block.instructions);
        let flow = block.exit.take(wave);
        if flow != Flow::Next || count >= QUANTUM {
            return Ok((flow, count));
        }
    }
}

/// A fault as a wavefront sees it.
struct Halt {
    stop: Box<Stop>,
    instruction: Option<(&'static str, u64)>,
}

impl Halt {
    #[cold]
    fn into_fault(self, workgroup: [u32; 3], wave: usize, start: &Start) -> Fault {
        let work_item = |lane| (start.shape(workgroup).work_item(wave * LANES + lane), lane as u32);
        Fault {
            cause: self.stop.cause,
            workgroup: Some(workgroup),
            work_item: self.stop.lane.map(work_item),
            instruction: self.instruction,
        }
    }
}
