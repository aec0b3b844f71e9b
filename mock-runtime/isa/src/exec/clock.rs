//! The clocks that a kernel reads. They follow the caller's time and count instructions, so every run reads the same.
//!
//! A wavefront that loops on a clock gives way, and asks for a later time. Once all have had a turn the clock jumps to the
//! earliest such time, so they all wait at once. The steps grow, and a delay of a second takes about 1,500 rounds.

/// A wavefront is taken to wait after 16 readings. If it also writes it is more likely to be timing its work, so that
/// takes 4,096. These are the weights of the two kinds of reading, and the sum at which it waits.
const IDLE_READING: u32 = 256;
const BUSY_READING: u32 = 1;
const WAITING: u32 = 4096;

/// A step is a 64th of the time waited so far, within these nanoseconds.
const SHORTEST_STEP: u64 = 100;
const LONGEST_STEP: u64 = 1_000_000;

#[derive(Debug)]
pub(crate) struct Clock {
    nanos: u64,
    /// Those that have run and are not yet counted in `nanos`.
    instructions: u64,
    /// How many compute units are at work. Each runs an instruction in a nanosecond.
    units: u64,
    pub(crate) shader_hz: u64,
    pub(crate) real_time_hz: u64,
    /// The earliest time that a wavefront has asked for in this round.
    awaited: Option<u64>,
    /// The latest time that a wavefront has read, or that the clock has jumped to.
    latest: u64,
}

/// One wavefront's use of the clock since it last left a loop on it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClockReadings {
    weight: u32,
    /// The instructions of its loop, each as a bit that its address picks.
    in_loop: u64,
    first: u64,
    /// Whether it has given way until a later time, which it will then read.
    pub(crate) is_waiting: bool,
}

impl Clock {
    pub(super) fn new(shader_mhz: u32, real_time_hz: u64, units: u64) -> Self {
        let (shader_hz, units) = (u64::from(shader_mhz) * 1_000_000, units.max(1));
        Self { nanos: 0, instructions: 0, units, shader_hz, real_time_hz, awaited: None, latest: 0 }
    }

    pub(super) fn catch_up(&mut self, nanos: u64) {
        if self.nanos.saturating_add(self.instructions / self.units) < nanos {
            (self.nanos, self.instructions) = (nanos, 0);
        }
    }

    #[inline(always)]
    pub(super) fn count(&mut self, instructions: u64) {
        self.instructions = self.instructions.wrapping_add(instructions);
    }

    /// How many instructions have run since it was last read.
    pub(super) fn uncounted(&self) -> u64 {
        self.instructions
    }

    pub(super) fn take_uncounted(&mut self) -> u64 {
        std::mem::take(&mut self.instructions)
    }

    /// Ends a round of all wavefronts.
    pub(super) fn jump_to_awaited(&mut self) {
        if let Some(time) = self.awaited.take() {
            self.catch_up(time);
            self.latest = self.latest.max(time);
        }
    }

    pub(super) fn latest(&self) -> u64 {
        self.latest
    }

    /// The time in ticks of `hertz`, for the instruction at `pc` of a wavefront that may have written in this turn.
    /// `None` if the wavefront is to give way, and then read again.
    pub(crate) fn read(
        &mut self,
        hertz: u64,
        pc: u64,
        has_written: bool,
        readings: &mut ClockReadings,
    ) -> Option<u64> {
        self.nanos = self.nanos.saturating_add(1 + self.instructions / self.units);
        (self.instructions, self.latest) = (self.instructions % self.units, self.nanos);
        let instruction = 1 << (pc / 4 % 64);
        if readings.weight == 0 || (readings.weight >= WAITING && readings.in_loop & instruction == 0) {
            *readings = ClockReadings { first: self.nanos, ..ClockReadings::default() };
        }
        if readings.weight < WAITING {
            readings.weight += if has_written { BUSY_READING } else { IDLE_READING };
            readings.in_loop |= if readings.weight > WAITING / 2 { instruction } else { 0 };
        } else if !std::mem::take(&mut readings.is_waiting) {
            let step = ((self.nanos - readings.first) / 64).clamp(SHORTEST_STEP, LONGEST_STEP);
            let time = self.nanos.saturating_add(step);
            self.awaited = Some(self.awaited.map_or(time, |earlier| earlier.min(time)));
            readings.is_waiting = true;
            return None;
        }
        Some((u128::from(self.nanos) * u128::from(hertz) / 1_000_000_000) as u64)
    }
}
