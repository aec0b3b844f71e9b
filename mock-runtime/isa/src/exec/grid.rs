//! The workgroups of a grid, in the order in which they start.

use super::compute_units::Place;
use super::launch::WaveSetup;

/// Workgroups that follow each other, and have not started.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    /// How many of the grid come before its first, and before the one after its last.
    start: u128,
    end: u128,
    /// The id of the first, and where that will run.
    id: [u32; 3],
    place: Place,
}

impl Stretch {
    pub(super) fn whole(setup: &WaveSetup) -> Self {
        let end = setup.workgroups.map(u128::from).iter().product();
        Self { start: 0, end, id: [0; 3], place: Place::default() }
    }

    pub(super) fn len(&self) -> u128 {
        self.end - self.start
    }

    /// The workgroup that starts next, if there is one.
    #[inline(always)]
    pub(super) fn first(&self, setup: &WaveSetup) -> Option<([u32; 3], Place)> {
        let id = || setup.launch.scramble.map_or(self.id, |it| it.workgroup(self.id, setup.workgroups));
        (self.start < self.end).then(|| (id(), self.place))
    }

    #[inline(always)]
    pub(super) fn drop_first(&mut self, setup: &WaveSetup) {
        let ([x, y, z], [width, height, _]) = (self.id, setup.workgroups);
        self.id = match (x + 1 < width, y + 1 < height) {
            (true, _) => [x + 1, y, z],
            (false, true) => [0, y + 1, z],
            (false, false) => [0, 0, z + 1],
        };
        (self.start, self.place) = (self.start + 1, self.place.next(setup.launch.units));
    }

    /// Takes away the first `count`, or all if it has fewer.
    pub(super) fn split_off_first(&mut self, count: u64, setup: &WaveSetup) -> Self {
        let first = Self { end: self.end.min(self.start + u128::from(count)), ..*self };
        let ([width, height, _], start) = (setup.workgroups.map(u128::from), first.end);
        let id = [start % width, start / width % height, start / width / height].map(|it| it as u32);
        *self = Self { start, end: self.end, id, place: Place::of(start as u64, setup.launch.units) };
        first
    }
}
