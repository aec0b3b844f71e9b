//! Tells from the code round an access that it was atomic or volatile in the source, where the instruction itself does not.

use hsalab_isa::decode::{Control, Instruction, Operation, RegisterUse};
use rustc_hash::FxHashMap;

use crate::shadow::Memory;

/// The most instructions that a waiting loop has, and that lie between a load and the end of its loop.
const REACH: usize = 40;

/// The answers so far, by the instruction's address. They are forgotten after each slice, since code can be unloaded.
#[derive(Default)]
pub(super) struct Idioms(FxHashMap<u64, bool>);

impl Idioms {
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }

    /// Whether a load is in a loop that waits for memory to change, or is that loop's first round.
    #[cold]
    pub(super) fn is_spin(&mut self, pc: u64, memory: &dyn Memory) -> bool {
        *self.0.entry(pc).or_insert_with(|| {
            let Some(load) = memory.instruction(pc) else { return false };
            let ahead = code_from(pc, memory).take_while(|(_, it)| !ends_search(it));
            ahead.filter_map(loop_closed_by).any(|(start, end)| {
                let body = Vec::from_iter(code_from(start, memory).take_while(|&(pc, _)| pc <= end));
                body.last().is_some_and(|&(pc, _)| pc == end) && only_waits(&body, load.mnemonic)
            })
        })
    }

    /// Whether the wavefront waits for a store at once, which is all that marks a volatile one on gfx90a.
    #[cold]
    pub(super) fn is_awaited(&mut self, pc: u64, memory: &dyn Memory) -> bool {
        *self.0.entry(pc).or_insert_with(|| {
            let mut next = code_from(pc, memory).skip(1).map(|(_, it)| it.operation);
            matches!(next.next(), Some(Operation::Control(Control::Wait(counts))) if counts.vm == 0)
                && next.next() != Some(Operation::Control(Control::Barrier))
        })
    }
}

fn code_from(start: u64, memory: &dyn Memory) -> impl Iterator<Item = (u64, Instruction)> {
    let at = |pc| Some((pc, memory.instruction(pc)?));
    std::iter::successors(at(start), move |(pc, it)| at(pc + u64::from(it.size))).take(REACH)
}

fn ends_search(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Control(Control::Barrier | Control::End))
}

/// The addresses of a loop's first and last instructions.
fn loop_closed_by((pc, instruction): (u64, Instruction)) -> Option<(u64, u64)> {
    match instruction.operation {
        Operation::Control(Control::Branch { offset, .. } | Control::Jump { offset }) if offset < 0 => {
            Some(((pc + u64::from(instruction.size)).wrapping_add_signed(offset.into()), pc))
        }
        _ => None,
    }
}

/// Whether a loop's only accesses are loads from fixed addresses. A compiler would have moved plain ones out of it.
fn only_waits(body: &[(u64, Instruction)], mnemonic: &str) -> bool {
    let uses = Vec::from_iter(body.iter().map(|(_, it)| (it, RegisterUse::of(it))));
    let is_fixed = |register| uses.iter().all(|(_, it)| !it.writes.contains(register));
    let mut accesses =
        uses.iter().filter(|(it, uses)| uses.counter.is_some() && it.operation != Operation::CacheControl);
    accesses.clone().any(|(it, _)| it.mnemonic == mnemonic)
        && !body.iter().any(|(_, it)| ends_search(it))
        && accesses.all(|(_, it)| it.reads.len() == it.addressing && it.reads.iter().all(is_fixed))
}
