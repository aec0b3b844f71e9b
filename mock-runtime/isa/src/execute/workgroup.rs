//! A workgroup: wavefronts that share LDS and meet at barriers.

use super::launch::Start;
use super::memory::Global;
use super::wave::{Activity, LANES, Wave};
use super::{Cause, Context, Fault, Program, Progress, Shared, Stop};
use crate::instruction::Flow;

/// After this many instructions a wavefront gives way to the next, which it may be waiting for.
const QUANTUM: u64 = 10_000;
/// A wavefront that has polled this often without changing anything gives way at once.
const PATIENCE: u32 = 32;

pub(super) struct Workgroup {
    id: [u32; 3],
    lds: Vec<u8>,
    members: Vec<Member>,
    /// How many instructions it has run.
    pub(super) executed: u64,
}

struct Member {
    wave: Wave,
    state: State,
    /// Its registers when it last gave way to wait.
    fingerprint: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    AtBarrier,
    Ended,
}

/// What a workgroup needs in order to run.
pub(super) struct Surroundings<'a, 'b> {
    pub(super) start: &'a Start,
    pub(super) program: &'a mut Program,
    pub(super) global: &'a mut Global<'b>,
    pub(super) shared: &'a mut Shared,
}

impl Workgroup {
    /// Takes its wavefronts from `spare` while there are any.
    pub(super) fn new(id: [u32; 3], start: &Start, spare: &mut Vec<Wave>) -> Self {
        let member = |index| {
            let mut wave = spare.pop().map(Wave::recycled).unwrap_or_default();
            start.prepare(&mut wave, id, index);
            Member { wave, state: State::Ready, fingerprint: None }
        };
        let members = (0..start.shape(id).waves()).map(member).collect();
        Self { id, lds: vec![0; start.lds_size], members, executed: 0 }
    }

    pub(super) fn waves(&self) -> usize {
        self.members.len()
    }

    pub(super) fn into_waves(self) -> impl Iterator<Item = Wave> {
        self.members.into_iter().map(|member| member.wave)
    }

    /// Gives each wavefront that can run one turn.
    pub(super) fn pass(&mut self, around: &mut Surroundings<'_, '_>) -> Result<Progress, Fault> {
        let mut progress = Progress::Stuck;
        for index in 0..self.members.len() {
            if self.members[index].state == State::Ready {
                progress = progress.or(self.turn(index, around)?);
            }
        }
        if self.members.iter().all(|member| member.state == State::Ended) {
            return Ok(Progress::Done);
        }
        // A barrier does not wait for wavefronts that have ended.
        if self.members.iter().all(|member| member.state != State::Ready) {
            let waiting = self.members.iter_mut().filter(|member| member.state == State::AtBarrier);
            waiting.for_each(|member| member.state = State::Ready);
        }
        let limit = around.start.launch.instruction_limit;
        if self.executed > limit {
            return Err(Fault { workgroup: Some(self.id), ..Cause::Limit(limit).into() });
        }
        Ok(progress)
    }

    fn turn(&mut self, index: usize, around: &mut Surroundings<'_, '_>) -> Result<Progress, Fault> {
        let Self { id, lds, members, executed } = self;
        let Member { wave, state, fingerprint } = &mut members[index];
        let blame = |stop: Stop, instruction| Fault {
            cause: stop.cause,
            workgroup: Some(*id),
            work_item: stop
                .lane
                .map(|lane| (around.start.shape(*id).work_item(index * LANES + lane), lane as u32)),
            instruction,
        };
        let mut context = Context { global: around.global, lds, shared: around.shared };
        let (mut flow, mut count) = (Flow::Next, 0);
        wave.activity = Activity::default();
        while flow == Flow::Next && count < QUANTUM {
            let block = around.program.block(wave.pc, context.global);
            let block = block.map_err(|cause| blame(Stop { cause, lane: None }, None))?;
            // Only a block's last instruction changes the flow.
            for instruction in block {
                let address = wave.pc;
                wave.pc += u64::from(instruction.size);
                let result = instruction.execute(wave, &mut context);
                flow = result.map_err(|stop| blame(*stop, Some((instruction.name, address))))?;
            }
            count += block.len() as u64;
            context.shared.clock.advance(block.len() as u64);
            if flow == Flow::Next && wave.activity.polls >= PATIENCE {
                flow = Flow::Sleep;
            }
        }
        match flow {
            Flow::End => *state = State::Ended,
            Flow::Barrier => *state = State::AtBarrier,
            Flow::Sleep if !wave.activity.has_written => {
                let now = Some(wave.fingerprint(&around.start.descriptor));
                // Waiting for someone else does not count toward the limit.
                if std::mem::replace(fingerprint, now) == now {
                    return Ok(Progress::Stuck);
                }
                *executed += count;
                return Ok(Progress::Waiting);
            }
            Flow::Next | Flow::Sleep => {}
        }
        *executed += count;
        *fingerprint = None;
        Ok(Progress::Busy)
    }
}
