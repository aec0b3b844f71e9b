//! Checks a kernel's access against the history of its bytes, and adds it to that.

use hsalab_isa::decode::{AtomicOperation, Transfer};
use hsalab_isa::{Access, AddressSpace, MemoryAccess};
use hsalab_mock_config::Misuse;

use super::observer::KernelObserver;
use super::pieces::Piece;
use crate::byte_mask::{ByteMask, LINE};
use crate::finding::{Problem, Side, race_check};
use crate::line::{Accessor, LaneMap, Visit};
use crate::rules::{Kind, OldValue, Parties, Verdict, judge};
use crate::shadow::PAGE;

impl KernelObserver<'_> {
    pub(super) fn classify(&mut self, access: &MemoryAccess<'_>) -> (Kind, OldValue) {
        use AtomicOperation::*;
        let (wave, has_scope) = (self.wave(), access.site.instruction.has_scope);
        let is_global = access.space == AddressSpace::Global;
        let kind = match (access.kind, access.transfer) {
            (Access::Read, _) if has_scope => Kind::Poll,
            (Access::Read, _) => Kind::Read,
            (_, Some(Transfer::Atomic { operation, destination, .. })) => {
                let may_lock = matches!(operation, Swap | CompareSwap | CompareStore | FloatCompareStore);
                let is_sum = matches!(
                    operation,
                    Add | Subtract
                        | SubtractFrom
                        | Increment
                        | Decrement
                        | Xor
                        | FloatAdd
                        | PackedAddF16
                        | PackedAddBf16
                );
                let kind = if is_sum && !wave.may_publish { Kind::Sum } else { Kind::FlagAtomic };
                wave.may_publish |= may_lock && destination.is_some();
                return (kind, if destination.is_some() { OldValue::Returned } else { OldValue::Dropped });
            }
            _ if has_scope && is_global || wave.may_publish => Kind::FlagWrite,
            _ => Kind::Write,
        };
        (kind, OldValue::Dropped)
    }

    /// Tells whether any of the piece's bytes were unwritten.
    #[inline(always)]
    pub(super) fn check_piece(
        &mut self,
        access: &MemoryAccess<'_>,
        piece: Piece,
        mut kind: Kind,
        old_value: OldValue,
    ) -> bool {
        let Piece { line: address, bytes, lanes } = piece;
        let mut visit = self.visit(kind, access.site.pc, lanes);
        let page = match access.space {
            AddressSpace::Global => match self.page_of(address + bytes.first()) {
                Some(id) => Some(self.shadow.page(id)),
                None => return false,
            },
            _ if address >= access.lds.len() as u64 => return false,
            _ => None,
        };
        let workgroup = &mut *self.space.workgroup;
        let (line, work, host, is_system) = match page {
            Some(page) => {
                let (host, is_system) = (page.host + address % PAGE, page.is_system);
                (page.line(address), Some(&self.run.work), host, is_system)
            }
            None => (&mut workgroup.lds.line(address).history, None, 0, false),
        };
        let mut by = Accessor {
            work,
            clock: &self.run.clock,
            wave: self.wave,
            since_barrier: workgroup.since_barrier,
            acquired: workgroup.acquired,
        };
        let (memory, idioms) = (self.memory, &mut self.space.idioms);
        let present = || {
            let mut present = [0; LINE as usize];
            match work {
                Some(_) => memory.read(host, &mut present),
                None => {
                    present.iter_mut().zip(&access.lds[address as usize..]).for_each(|(to, from)| *to = *from)
                }
            }
            present
        };
        if kind == Kind::Write && matches!(lanes, LaneMap::One(_)) && is_uniform(access) {
            if is_system && idioms.is_awaited(access.site.pc, memory) {
                kind = Kind::FlagWrite;
            } else if line.was_read_by(bytes, &by) && is_cleared(bytes, &present()) {
                kind = Kind::Set;
            }
        } else if kind == Kind::Poll
            && work.is_some()
            && !is_uniform(access)
            && !idioms.is_spin(access.site.pc, memory)
        {
            kind = Kind::VolatileRead;
        }
        visit.kind = kind;
        let (mut reads_flag, mut writers) =
            (matches!(kind, Kind::Poll | Kind::VolatileRead) || old_value == OldValue::Returned, Vec::new());
        for entry in line.unordered(bytes, kind, &by) {
            let (earlier, parties, mut shared) = (entry.visit.kind, by.parties(entry), entry.bytes & bytes);
            let mut verdict = match (earlier, kind) {
                (Kind::Free, _) => Verdict::Race,
                // LDS has no cache, so nobody polls it by adding 0.
                (Kind::Write | Kind::Set, Kind::Sum) if work.is_none() => Verdict::Race,
                _ => judge(earlier, kind, old_value, parties),
            };
            if verdict == Verdict::Race && earlier != Kind::Free {
                let earlier_pc = entry.work.as_ref().unwrap_or(&self.run.work).address_of(entry.visit.pc);
                if kind == Kind::Read && idioms.is_spin(access.site.pc, memory) {
                    (verdict, reads_flag) = (Verdict::Synchronises, true);
                } else if earlier == Kind::Read && earlier_pc.is_some_and(|pc| idioms.is_spin(pc, memory)) {
                    verdict = Verdict::Harmless;
                }
            }
            match verdict {
                Verdict::Harmless => continue,
                Verdict::Synchronises if parties == Parties::OneDispatch => continue,
                Verdict::Synchronises => {
                    writers.extend(entry.work.clone());
                    continue;
                }
                Verdict::RaceIfChanged => shared = shared & changed_bytes(access, address, &present()),
                Verdict::Race => {}
            }
            if !shared.is_empty() {
                let address = address + shared.first();
                let check = if work.is_some() { race_check(earlier, kind, parties) } else { Misuse::LdsRace };
                let earlier =
                    Side { work: entry.work.as_ref().unwrap_or(&self.run.work), visit: entry.visit };
                let later =
                    Side { work: &self.run.work, visit: Visit { lanes: lane_at(access, address), ..visit } };
                self.findings.add(check, Problem::Conflict { address }, earlier, later);
            }
        }
        if reads_flag {
            by.acquired = by.acquired.max(line.last_change(bytes, &by));
        }
        if kind != Kind::Poll {
            line.record(bytes, visit, &by);
        }
        let had_unwritten = line.unwritten.meets(bytes);
        if kind.replaces_all() {
            line.unwritten -= bytes;
        }
        workgroup.acquired = by.acquired;
        // The host's write of a flag is seldom seen, so any may have been.
        let reads_hosts = reads_flag && is_system && !std::mem::replace(&mut self.follows_host, true);
        if reads_hosts || !writers.is_empty() {
            writers.iter().for_each(|writer| self.run.clock.join(&writer.clock()));
            if reads_hosts {
                self.run.clock.join(self.order.release_host());
            }
            self.run.work.clock().join(&self.run.clock);
        }
        had_unwritten
    }
}

/// Whether all lanes have one address.
fn is_uniform(access: &MemoryAccess<'_>) -> bool {
    let mut addresses = access.addresses().map(|(_, address)| address);
    addresses.next().is_some_and(|first| addresses.all(|other| other == first))
}

/// Whether some bytes of a line are 0 or -1, as a flag is before anybody has set it.
#[cold]
fn is_cleared(bytes: ByteMask, present: &[u8; LINE as usize]) -> bool {
    [0, u8::MAX]
        .into_iter()
        .any(|cleared| bytes.runs().flatten().all(|offset| present[offset as usize] == cleared))
}

/// The bytes of a line to which a store gives another value than they have.
#[cold]
fn changed_bytes(access: &MemoryAccess<'_>, line: u64, present: &[u8; LINE as usize]) -> ByteMask {
    let mut changed = ByteMask::EMPTY;
    for (lane, address) in access.addresses() {
        let Some(stored) = access.stored(lane) else { return ByteMask::FULL };
        for (index, byte) in (0..).zip(&stored[..access.bytes as usize]) {
            let offset = address.wrapping_add(index).wrapping_sub(line);
            if present.get(offset as usize).is_some_and(|present| present != byte) {
                changed |= ByteMask::of(offset..offset + 1);
            }
        }
    }
    changed
}

#[cold]
fn lane_at(access: &MemoryAccess<'_>, byte: u64) -> LaneMap {
    let lane = access.addresses().find(|(_, first)| byte.wrapping_sub(*first) < access.bytes.into());
    lane.map_or(LaneMap::Unknown, |(lane, _)| LaneMap::One(lane as u8))
}
