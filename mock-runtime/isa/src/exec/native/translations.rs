//! The translated blocks of one cache.

use std::ops::Range;
use std::ptr::NonNull;

use super::assembler::{Flags, Integer, RAX, Size};
use super::builder::{Builder, QUARTERS, scalar as scalar_place, steps_from};
use super::effects::may_change_exec;
use super::entry::{COUNT, Entry};
use super::exits::{Links, PC, end_block};
use super::linear::Sample;
use super::pages::CodePages;
use super::{linear, memory, scalar, vector};
use crate::decode::{Instruction, Operation, Sgpr};
use crate::exec::exit::Exit;
use crate::exec::registers::Register;
use crate::exec::step::Step;
use crate::exec::step_list::Options;
use crate::exec::vector_memory::{Pattern, pattern_of};
use crate::exec::wave::{Flow, Wave};
use crate::lanes::{LANES, LaneMask};

#[derive(Default)]
pub(crate) struct Translations {
    pages: CodePages,
    links: Links,
    /// The steps that the code calls.
    steps: Vec<Vec<Step>>,
}

/// A block to translate.
pub(crate) struct Source<'a> {
    pub(crate) start: u64,
    pub(crate) instructions: &'a [Instruction],
    /// What it has been running as, and the wavefront that is about to run it. They tell which cases are likely.
    pub(crate) steps: &'a [Step],
    pub(crate) wave: &'a Wave,
    /// Whether other blocks may jump straight to it.
    pub(crate) is_linked: bool,
}

impl Translations {
    /// Whether it has so much code that it should get no more.
    pub(crate) fn is_full(&self) -> bool {
        self.pages.is_full()
    }

    /// `None` if the system refuses. No entry that it has given may be used after that.
    #[inline(never)]
    pub(crate) fn add(&mut self, source: &Source<'_>, options: Options) -> Option<Entry> {
        let Source { start, instructions, is_linked, .. } = *source;
        let (mut builder, mut exit) = (Builder::new(options), None);
        builder.code.immediate(Integer::ADD, Size::Pair, COUNT.into(), instructions.len() as i32);
        builder.pc = start;
        if !matches!(instructions.last()?.operation, Operation::Control(_)) {
            builder.code.set(RAX, instructions.iter().fold(start, |pc, it| pc + u64::from(it.size)));
            builder.code.integer(Integer::STORE, Size::Pair, RAX, PC);
        }
        let mut first = 0;
        for (index, instruction) in instructions.iter().enumerate() {
            if may_change_exec(instruction) || index + 1 == instructions.len() {
                exit = translate_for_any_exec(source, first..index + 1, &mut builder);
                first = index + 1;
            }
        }
        let way_out = end_block(exit.unwrap_or(Exit::Jump(0)), &mut self.links, &mut builder);

        let (code, mut steps) = builder.finish();
        let (bytes, offset) = code.finish();
        let code = self.pages.add(&bytes, offset).ok()?.as_ptr().expose_provenance();
        self.steps.append(&mut steps);
        self.links.aim_new(code + way_out);
        let link =
            if is_linked { self.links.shared((start, options.mode)) } else { self.links.private(start) };
        link.code.set(code);
        Some(Entry(NonNull::from(link)))
    }
}

/// Translates a part of a block's instructions, of which only the last may change EXEC.
///
/// If any vector register is written there is more than one version. That for when all lanes are active need not wait for
/// EXEC, or keep old values. If a block is likely to start with lanes in only the first quarter or two, another leaves out the rest.
fn translate_for_any_exec(source: &Source<'_>, part: Range<usize>, builder: &mut Builder) -> Option<Exit> {
    const QUARTER: u32 = LANES as u32 / QUARTERS as u32;
    let writes_vectors = |instruction: &Instruction| match &instruction.operation {
        Operation::Vector(operation) => operation.destination.is_some(),
        operation => matches!(operation, Operation::Packed(_) | Operation::Flat(_) | Operation::Lds(_)),
    };
    let (pc, exec, mut ends) = (builder.pc, scalar_place(Sgpr::EXEC, 0), Vec::new());
    let mut add_version = |unless, (quarters, has_all_lanes), builder: &mut Builder| {
        let otherwise = builder.code.jump(Some(unless));
        (builder.pc, builder.quarters, builder.has_all_lanes) = (pc, quarters, has_all_lanes);
        translate(source, part.clone(), builder);
        ends.push(builder.code.jump(None));
        builder.code.land(otherwise);
    };
    if source.instructions[part.clone()].iter().any(writes_vectors) {
        let quarters = (LaneMask::BITS - source.wave.exec().leading_zeros()).div_ceil(QUARTER);
        if part.start == 0 && matches!(quarters, 1 | 2) {
            builder.code.set(RAX, (1 << (QUARTER * quarters)) - 1);
            builder.code.integer(Integer::COMPARE, Size::Pair, RAX, exec);
            add_version(Flags::Below, (quarters as u8, false), builder);
        }
        builder.code.immediate(Integer::COMPARE, Size::Pair, exec, -1);
        add_version(Flags::NotEqual, (QUARTERS, true), builder);
    }
    (builder.pc, builder.quarters, builder.has_all_lanes) = (pc, QUARTERS, false);
    let exit = translate(source, part, builder);
    builder.code.land_all(ends);
    exit
}

#[inline(never)]
fn translate(source: &Source<'_>, part: Range<usize>, builder: &mut Builder) -> Option<Exit> {
    let (start, mut index, mut exit) = (builder.pc, part.start, None);
    while index < part.end {
        let (earlier, left) = source.instructions.split_at(index);
        let instruction = &left[0];
        let pattern =
            steps_from(builder.pc, source.steps).first().and_then(pattern_of).unwrap_or(Pattern::Scattered);
        let translated = match &instruction.operation {
            Operation::Vector(operation) => {
                linear::translate(operation, left, &Sample { wave: source.wave, earlier }, builder)
                    .or_else(|| vector::translate(left, std::slice::from_ref(operation), builder))
            }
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
    if matches!(exit, Some(Exit::Yield(Flow::End))) {
        builder.catch_up();
        // The next wavefront finds what this one leaves in the others.
        builder.discard(Register::V0);
    }
    builder.end_version(start, &source.instructions[part]);
    exit
}
