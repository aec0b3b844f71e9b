//! The code that ends a block. It jumps to the next one, or at a barrier to where the next wavefront stands.

use std::cell::Cell;
use std::collections::HashMap;
use std::mem::offset_of;

use super::assembler::{Assembler, Flags, Integer, Jump, OnByte, Place, RAX, RCX, Size, Unary};
use super::builder::{ACTIVITY, Builder, SCC, scalar};
use super::entry::{BUDGET, COUNT, ENDED, EXECUTED, FIRST_WAVE, LAST_WAVE, Link, ROUNDS, VECTORS, WAVE};
use crate::decode::{Condition, Sgpr};
use crate::exec::exit::Exit;
use crate::exec::mode::Mode;
use crate::exec::registers::VectorFile;
use crate::exec::wave::{Flow, QUANTUM, Wave};

pub(super) const PC: Place = Place::Memory(WAVE, offset_of!(Wave, pc) as i32);
const FLOW: Place = Place::Memory(WAVE, offset_of!(Wave, flow) as i32);
const LINK: Place = Place::Memory(WAVE, offset_of!(Wave, link) as i32);
const FIRST_VECTOR: Place =
    Place::Memory(WAVE, (offset_of!(Wave, vectors) + VectorFile::OFFSET_OF_FIRST) as i32);

#[derive(Default)]
pub(super) struct Links {
    /// For the address and mode of a block that code may jump to, its place in `all`.
    by_start: HashMap<(u64, Mode), u32>,
    #[expect(clippy::vec_box, reason = "the code has their addresses")]
    all: Vec<Box<Link>>,
    /// How many of them lead somewhere.
    aimed: usize,
}

impl Links {
    /// The link that all code shares for a block.
    #[inline(never)]
    pub(super) fn shared(&mut self, start: (u64, Mode)) -> &Link {
        match self.by_start.get(&start) {
            Some(&index) => &self.all[index as usize],
            None => {
                self.by_start.insert(start, self.all.len() as u32);
                self.private(start.0)
            }
        }
    }

    /// A link that no code knows.
    pub(super) fn private(&mut self, pc: u64) -> &Link {
        self.all.push(Box::new(Link { code: Cell::new(0), pc }));
        &self.all[self.all.len() - 1]
    }

    /// Lets the new ones that lead nowhere lead to the code that [`end_block`] gave.
    pub(super) fn aim_new(&mut self, way_out: usize) {
        for link in &self.all[self.aimed..] {
            if link.code.get() == 0 {
                link.code.set(way_out);
            }
        }
        self.aimed = self.all.len();
    }
}

/// As [`Exit::take`], and what a workgroup does next. Gives the position of code that returns, for the link in RAX.
#[inline(never)]
pub(super) fn end_block(exit: Exit, links: &mut Links, builder: &mut Builder) -> usize {
    let mut ending = Ending { builder, links, returns: Vec::new() };
    match exit {
        Exit::Continue => ending.builder.code.leave(),
        Exit::Yield(flow) => ending.end_turn(flow),
        Exit::Jump(bytes) => ending.jump(bytes),
        Exit::Branch(condition, when, bytes) => {
            let code = &mut ending.builder.code;
            match condition {
                Condition::Scc => code.on_byte(OnByte::COMPARE, SCC, 1),
                Condition::VccIsZero => code.immediate(Integer::COMPARE, Size::Pair, scalar(Sgpr::VCC, 0), 0),
                Condition::ExecIsZero => {
                    code.immediate(Integer::COMPARE, Size::Pair, scalar(Sgpr::EXEC, 0), 0)
                }
            }
            let untaken = code.jump(Some(if when { Flags::NotEqual } else { Flags::Equal }));
            ending.jump(bytes);
            ending.builder.code.land(untaken);
            ending.jump(0);
        }
    }
    let (way_out, code) = (ending.builder.code.position(), &mut ending.builder.code);
    code.land_all(ending.returns);
    code.integer(Integer::LOAD, Size::Pair, RAX, Place::Memory(RAX, offset_of!(Link, pc) as i32));
    code.integer(Integer::STORE, Size::Pair, RAX, PC);
    code.leave();
    way_out
}

struct Ending<'a> {
    builder: &'a mut Builder,
    links: &'a mut Links,
    /// The jumps to the code that returns.
    returns: Vec<Jump>,
}

impl Ending<'_> {
    /// Puts in RAX the link to the block that starts so many bytes after this one.
    #[inline(never)]
    fn load_link(&mut self, bytes: i32) {
        let link =
            self.links.shared((self.builder.pc.wrapping_add_signed(bytes.into()), self.builder.options.mode));
        self.builder.code.set(RAX, std::ptr::from_ref(link).expose_provenance() as u64);
    }

    /// Goes on so many bytes after the block, unless the turn is over.
    #[inline(never)]
    fn jump(&mut self, bytes: i32) {
        self.load_link(bytes);
        let code = &mut self.builder.code;
        if self.builder.may_set_flow {
            code.on_byte(OnByte::COMPARE, FLOW, Flow::Next as u8);
            self.returns.push(code.jump(Some(Flags::NotEqual)));
        }
        code.immediate(Integer::COMPARE, Size::Pair, COUNT.into(), QUANTUM as i32);
        self.returns.push(code.jump(Some(Flags::AboveOrEqual)));
        code.unary(Unary::JUMP, Size::Word, Place::Memory(RAX, 0));
    }

    /// It falls through to the code that returns, if no other wavefront is to have a turn.
    fn end_turn(&mut self, flow: Flow) {
        self.load_link(0);
        let code = &mut self.builder.code;
        if flow == Flow::End {
            code.on_byte(OnByte::STORE, FLOW, flow as u8);
            code.store(Size::Pair, BUDGET, 0);
            code.immediate(Integer::ADD, Size::Pair, ENDED, 1);
            let is_last = jump_if_last(code);
            pass_turn(code);
            code.land(is_last);
            return;
        }
        if flow == Flow::Barrier {
            // As `Wave::start_turn`, for its next one.
            code.integer(Integer::STORE, Size::Pair, RAX, LINK);
            code.store(Size::Word, ACTIVITY, 0);
            if self.builder.may_set_flow {
                code.on_byte(OnByte::STORE, FLOW, Flow::Next as u8);
            }
            let is_last = jump_if_last(code);
            pass_turn(code);
            code.land(is_last);
            code.integer(Integer::LOAD, Size::Pair, RCX, EXECUTED);
            code.integer(Integer::ADD, Size::Pair, RCX, COUNT.into());
            code.integer(Integer::COMPARE, Size::Pair, RCX, BUDGET);
            let is_spent = code.jump(Some(Flags::AboveOrEqual));
            code.immediate(Integer::ADD, Size::Pair, ROUNDS, 1);
            code.integer(Integer::LOAD, Size::Pair, WAVE, FIRST_WAVE);
            start_turn(code);
            code.land(is_spent);
        }
        code.on_byte(OnByte::STORE, FLOW, flow as u8);
    }
}

fn jump_if_last(code: &mut Assembler) -> Jump {
    code.integer(Integer::COMPARE, Size::Pair, WAVE, LAST_WAVE);
    code.jump(Some(Flags::AboveOrEqual))
}

fn pass_turn(code: &mut Assembler) {
    code.immediate(Integer::ADD, Size::Pair, WAVE.into(), size_of::<Wave>() as i32);
    start_turn(code);
}

/// Counts the turn that has ended, and goes to where the wavefront stands.
#[inline(never)]
fn start_turn(code: &mut Assembler) {
    code.integer(Integer::ADD_TO_PLACE, Size::Pair, COUNT, EXECUTED);
    code.integer(Integer::XOR, Size::Word, COUNT, COUNT.into());
    code.integer(Integer::LOAD, Size::Pair, VECTORS, FIRST_VECTOR);
    code.integer(Integer::LOAD, Size::Pair, RAX, LINK);
    code.unary(Unary::JUMP, Size::Word, Place::Memory(RAX, 0));
}
