//! Carries marks between memory and registers.

use std::ops::Range;

use hsalab_isa::decode::{AnyRegister, AtomicOperation, Lds, Operation, Transfer};
use hsalab_isa::{Access, AddressSpace, LaneMask, MemoryAccess};
use hsalab_mock_config::Misuse;

use super::marks::{Load, Mark};
use super::observer::KernelObserver;
use crate::byte_mask::{ByteMask, LINE, lines_of};
use crate::finding::Use;
use crate::line::LaneMap;
use crate::rules::Kind;
use crate::shadow::PAGE;

/// The bytes that a lane moves to or from one of its registers.
fn word_of(access: &MemoryAccess<'_>, address: u64, word: u32) -> Range<u64> {
    let start = address.saturating_add(4 * u64::from(word));
    start..start.saturating_add(access.bytes.min(4).into())
}

impl KernelObserver<'_> {
    /// Follows an access that has met unwritten bytes, or whose wavefront has marks.
    #[inline(never)]
    pub(super) fn move_marks(&mut self, access: &MemoryAccess<'_>, had_unwritten: bool) {
        let (words, uses) = (0..access.bytes.div_ceil(4), access.site.uses);
        match (access.kind, access.transfer) {
            (Access::Read, transfer) => {
                let first = match transfer {
                    Some(Transfer::Load { destination, .. }) => destination.into(),
                    _ => uses.writes[0],
                };
                for word in words {
                    let mut mark =
                        if had_unwritten { self.unwritten_lanes(access, word) } else { Mark::default() };
                    if first.is_scalar() {
                        self.wave().marks.set(first.after(word), LaneMask::MAX, mark.spread());
                        continue;
                    }
                    if matches!(access.site.instruction.operation, Operation::Lds(Lds::Transposed { .. })) {
                        mark = mark.if_all(access.lanes);
                    }
                    self.wave().marks.set(first.after(word), access.lanes, mark);
                }
            }
            (_, Some(Transfer::Store { data, .. })) => {
                words.for_each(|word| self.store(access, data.into(), word))
            }
            (_, Some(Transfer::Atomic { operation, operands, .. })) => {
                let old = if had_unwritten { self.unwritten_lanes(access, 0) } else { Mark::default() };
                // These can set some bits and leave the rest alone.
                let combines =
                    !matches!(operation, AtomicOperation::Swap | AtomicOperation::And | AtomicOperation::Or);
                let mark = old | self.wave().marks.get(operands[0]).within(access.lanes);
                if combines && mark.lanes != 0 {
                    self.report_use(mark, Use::Atomic, access.site.pc);
                }
                for (_, address) in access.addresses().filter(|_| had_unwritten) {
                    self.change(access, address..address.saturating_add(access.bytes.into()), |it, bytes| {
                        *it -= bytes
                    });
                }
            }
            _ => {}
        }
    }

    /// The lanes for which all of a word's bytes are unwritten. Partly written words are as a rule padding.
    fn unwritten_lanes(&mut self, access: &MemoryAccess<'_>, word: u32) -> Mark {
        let (mut lanes, mut first, is_lds) = (0, None, access.space == AddressSpace::Lds);
        for (lane, address) in access.addresses() {
            let range = word_of(access, address, word);
            if lines_of(range.clone()).all(|(line, bytes)| self.is_unwritten(access, line, bytes)) {
                lanes |= 1 << lane;
                first.get_or_insert((lane, range.start));
            }
        }
        let Some((lane, address)) = first else { return Mark::default() };
        let check = if is_lds { Misuse::UnwrittenLds } else { Misuse::UnwrittenMemory };
        let own =
            Load { check, visit: self.visit(Kind::Read, access.site.pc, LaneMap::One(lane as u8)), address };
        let lds = &mut self.space.workgroup.lds;
        let carried = lds.carried.filter(|_| is_lds && lds.line(address).carried.has(address % LINE));
        let (load, is_computed) = carried.unwrap_or((own, false));
        if !self.findings.checks.contains(load.check) {
            return Mark::default();
        }
        Mark { lanes, computed: if is_computed { lanes } else { 0 }, load: self.wave().marks.add_load(load) }
    }

    fn is_unwritten(&mut self, access: &MemoryAccess<'_>, line: u64, bytes: ByteMask) -> bool {
        if access.space == AddressSpace::Lds {
            let is_within = line + bytes.first() < access.lds.len() as u64;
            return is_within && (bytes - self.space.workgroup.lds.line(line).history.unwritten).is_empty();
        }
        let Some(id) = self.page_of(line + bytes.first()) else { return false };
        let page = self.shadow.page(id);
        if !(bytes - page.line(line).unwritten).is_empty() {
            return false;
        }
        // Fresh memory is zeros, and the host can write to a GPU's unseen.
        let mut present = [0; 4];
        let run = bytes.runs().next().unwrap_or_default();
        self.memory.read(page.host + line % PAGE + run.start, &mut present[..(run.end - run.start) as usize]);
        present == [0; 4] || page.is_reused
    }

    fn store(&mut self, access: &MemoryAccess<'_>, first: AnyRegister, word: u32) {
        let mark = self.wave().marks.get(first.after(word)).within(access.lanes);
        if mark.lanes == 0 {
            return;
        }
        let mut copied = mark.lanes;
        if access.space == AddressSpace::Lds {
            self.space.workgroup.lds.carried = Some((self.wave().marks.load_of(mark), mark.computed != 0));
        } else {
            copied &= !mark.computed;
            if mark.computed != 0 {
                self.report_use(mark.within(mark.computed), Use::Result, access.site.pc);
            }
            if !self.shadow.tracks_writing {
                return;
            }
        }
        for (_, address) in access.addresses().filter(|(lane, _)| copied >> lane & 1 == 1) {
            self.change(access, word_of(access, address, word), |it, bytes| *it |= bytes);
        }
    }

    /// Changes which of some bytes are unwritten.
    fn change(&mut self, access: &MemoryAccess<'_>, range: Range<u64>, change: fn(&mut ByteMask, ByteMask)) {
        for (line, bytes) in lines_of(range) {
            if access.space == AddressSpace::Global {
                let Some(id) = self.page_of(line + bytes.first()) else { continue };
                let page = self.shadow.page(id);
                // The host may write to its own memory unseen.
                if !page.is_system {
                    change(&mut page.line(line).unwritten, bytes);
                }
            } else if line < access.lds.len() as u64 {
                let line = self.space.workgroup.lds.line(line);
                change(&mut line.history.unwritten, bytes);
                change(&mut line.carried, bytes);
            }
        }
    }
}
