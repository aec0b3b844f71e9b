//! The translated blocks of one cache, and the links between them.

use std::cell::Cell;
use std::collections::HashMap;
use std::mem::offset_of;

use super::assembler::{Flags, Integer, OnByte, Place, RAX, Size, Unary};
use super::builder::{Builder, SCC, scalar as scalar_place};
use super::effects::may_change_exec;
use super::entry::{COUNT, Entry, WAVE, leave};
use super::pages::CodePages;
use super::{memory, scalar, vector};
use crate::decode::{Condition, Instruction, Operation, Sgpr};
use crate::exec::exit::Exit;
use crate::exec::mode::Mode;
use crate::exec::step::Step;
use crate::exec::step_list::Options;
use crate::exec::vector_memory::{Pattern, pattern_of};
use crate::exec::wave::{Flow, QUANTUM, Wave};

const PC: Place = Place::Memory(WAVE, offset_of!(Wave, pc) as i32);
const FLOW: Place = Place::Memory(WAVE, offset_of!(Wave, flow) as i32);

#[derive(Default)]
pub(crate) struct Translations {
    pages: CodePages,
    /// For the address and mode of a block, its place in `links`.
    link_by_start: HashMap<(u64, Mode), u32>,
    /// Where code jumps for each such block.
    #[expect(clippy::vec_box, reason = "the code has their addresses")]
    links: Vec<Box<Cell<usize>>>,
    /// The steps that the code calls.
    steps: Vec<Vec<Step>>,
}

impl Translations {
    /// Whether it has so much code that it should get no more.
    pub(crate) fn is_full(&self) -> bool {
        self.pages.is_full()
    }

    /// Translates the block at `start`, which has been running as `steps`. Other blocks jump straight to it only if it `is_linked`.
    ///
    /// `None` if the system refuses. No entry that it has given may be used after that.
    #[inline(never)]
    pub(crate) fn add(
        &mut self,
        start: u64,
        instructions: &[Instruction],
        steps: &[Step],
        options: Options,
        is_linked: bool,
    ) -> Option<Entry> {
        let (mut builder, mut exit) = (Builder::new(options), None);
        builder.code.immediate(Integer::ADD, Size::Pair, COUNT.into(), instructions.len() as i32);
        builder.pc = start;
        if !matches!(instructions.last()?.operation, Operation::Control(_)) {
            set_pc(
                instructions.iter().fold(start, |pc, instruction| pc + u64::from(instruction.size)),
                &mut builder,
            );
        }
        let mut left = instructions;
        while !left.is_empty() {
            let length = left.iter().position(may_change_exec).map_or(left.len(), |last| last + 1);
            exit = translate_for_any_exec(left, length, steps, &mut builder);
            left = &left[length..];
        }
        self.end_block(exit.unwrap_or(Exit::Jump(0)), &mut builder);

        let (code, mut steps) = builder.finish();
        let (bytes, offset) = code.finish();
        let entry = self.pages.add(&bytes, offset).ok()?;
        self.steps.append(&mut steps);
        if is_linked {
            self.link((start, options.mode)).set(entry.as_ptr().expose_provenance());
        }
        Some(Entry(entry))
    }

    /// As [`Exit::take`].
    fn end_block(&mut self, exit: Exit, builder: &mut Builder) {
        match exit {
            Exit::Continue => builder.code.leave(),
            Exit::Yield(flow) => {
                set_pc(builder.pc, builder);
                builder.code.on_byte(OnByte::STORE, FLOW, flow as u8);
                builder.code.leave();
            }
            Exit::Jump(bytes) => self.jump(bytes, builder),
            Exit::Branch(condition, when, bytes) => {
                match condition {
                    Condition::Scc => builder.code.on_byte(OnByte::COMPARE, SCC, 1),
                    Condition::VccIsZero => {
                        builder.code.immediate(Integer::COMPARE, Size::Pair, scalar_place(Sgpr::VCC, 0), 0)
                    }
                    Condition::ExecIsZero => {
                        builder.code.immediate(Integer::COMPARE, Size::Pair, scalar_place(Sgpr::EXEC, 0), 0)
                    }
                }
                let untaken = builder.code.jump(Some(if when { Flags::NotEqual } else { Flags::Equal }));
                self.jump(bytes, builder);
                builder.code.land(untaken);
                self.jump(0, builder);
            }
        }
    }

    /// Goes on so many bytes after the block, unless the turn is over.
    #[inline(never)]
    fn jump(&mut self, bytes: i32, builder: &mut Builder) {
        let target = builder.pc.wrapping_add_signed(bytes.into());
        set_pc(target, builder);
        let code = &mut builder.code;
        code.on_byte(OnByte::COMPARE, FLOW, Flow::Next as u8);
        let gives_way = code.jump(Some(Flags::NotEqual));
        code.immediate(Integer::COMPARE, Size::Pair, COUNT.into(), QUANTUM as i32);
        let is_used_up = code.jump(Some(Flags::AboveOrEqual));
        code.set(RAX, self.link((target, builder.options.mode)).as_ptr().expose_provenance() as u64);
        code.unary(Unary::JUMP, Size::Word, Place::Memory(RAX, 0));
        code.land(gives_way);
        code.land(is_used_up);
        code.leave();
    }

    #[inline(never)]
    fn link(&mut self, start: (u64, Mode)) -> &Cell<usize> {
        let index = self.link_by_start.get(&start).copied().unwrap_or_else(|| {
            self.link_by_start.insert(start, self.links.len() as u32);
            self.links.push(Box::new(Cell::new((leave as *const ()).expose_provenance())));
            self.links.len() as u32 - 1
        });
        &self.links[index as usize]
    }
}

/// Translates the first `length` of the instructions that are left, of which only the last may change EXEC.
///
/// Code for when all lanes are active need not wait for EXEC, or keep old values. So there are two versions, if any
/// vector register is written.
fn translate_for_any_exec(
    left: &[Instruction],
    length: usize,
    steps: &[Step],
    builder: &mut Builder,
) -> Option<Exit> {
    let writes_vectors = |instruction: &Instruction| match &instruction.operation {
        Operation::Vector(operation) => operation.destination.is_some(),
        operation => matches!(operation, Operation::Packed(_) | Operation::Flat(_) | Operation::Lds(_)),
    };
    let (pc, mut after) = (builder.pc, None);
    if left[..length].iter().any(writes_vectors) {
        builder.code.immediate(Integer::COMPARE, Size::Pair, scalar_place(Sgpr::EXEC, 0), -1);
        let otherwise = builder.code.jump(Some(Flags::NotEqual));
        builder.has_all_lanes = true;
        translate(left, length, steps, builder);
        after = Some(builder.code.jump(None));
        builder.code.land(otherwise);
    }
    (builder.pc, builder.has_all_lanes) = (pc, false);
    let exit = translate(left, length, steps, builder);
    after.into_iter().for_each(|jump| builder.code.land(jump));
    exit
}

#[inline(never)]
fn translate(left: &[Instruction], length: usize, steps: &[Step], builder: &mut Builder) -> Option<Exit> {
    let (mut index, mut exit) = (0, None);
    while index < length {
        let (instruction, left, pc) = (&left[index], &left[index..], builder.pc);
        let pattern = steps
            .get(steps.partition_point(|step| step.pc < pc))
            .and_then(pattern_of)
            .unwrap_or(Pattern::Scattered);
        let translated = match &instruction.operation {
            Operation::Vector(operation) => vector::translate(left, std::slice::from_ref(operation), builder),
            Operation::Packed(halves) => vector::translate(left, halves, builder),
            Operation::Scalar(operation) => scalar::translate(operation, builder).map(|()| 1),
            Operation::ScalarMemory(operation) => {
                memory::translate_scalar(instruction, operation, builder).map(|()| 1)
            }
            Operation::Flat(access) => {
                memory::translate_global(instruction, access, pattern, builder).map(|()| 1)
            }
            Operation::Lds(operation) => {
                memory::translate_lds(instruction, operation, pattern, builder).map(|()| 1)
            }
            _ => None,
        };
        exit = if translated.is_some() { None } else { builder.leave_to_steps(instruction) };
        for instruction in &left[..translated.unwrap_or(1)] {
            (index, builder.pc) = (index + 1, builder.pc + u64::from(instruction.size));
        }
    }
    builder.catch_up();
    builder.write_back();
    exit
}

#[inline(never)]
fn set_pc(pc: u64, builder: &mut Builder) {
    builder.code.set(RAX, pc);
    builder.code.integer(Integer::STORE, Size::Pair, RAX, PC);
}
