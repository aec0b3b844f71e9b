//! The checks on a kernel, as an observer of the interpreter.

mod flow;
mod idioms;
mod marks;
mod observer;
mod pieces;
mod races;
mod state;
mod unwritten;
mod waits;

use hsalab_isa::{AddressSpace, LaneMask, MemoryAccess, Observer, Site, WaveId};
pub use observer::{KernelObserver, Workspace};
pub use state::KernelRun;

impl Observer for KernelObserver<'_> {
    fn turn(&mut self, wave: WaveId, barriers: u64) {
        self.begin_turn(wave, barriers);
    }

    fn instruction(&mut self, site: Site<'_>, exec: LaneMask) {
        self.follow(&site, exec);
    }

    fn access(&mut self, access: &MemoryAccess<'_>) {
        let is_argument =
            || access.addresses().next().is_some_and(|(_, first)| self.run.arguments.contains(&first));
        if access.space == AddressSpace::Scratch || access.space == AddressSpace::Global && is_argument() {
            return;
        }
        let ((kind, old_value), mut had_unwritten) = (self.classify(access), false);
        pieces::split(access, &mut self.space.pieces);
        for index in 0..self.space.pieces.len() {
            had_unwritten |= self.check_piece(access, self.space.pieces[index], kind, old_value);
        }
        if had_unwritten && !kind.replaces_all() || !self.wave().marks.is_empty() {
            self.move_marks(access, had_unwritten);
        }
    }

    fn workgroup_ended(&mut self) {
        self.space.workgroup.number = None;
    }
}
