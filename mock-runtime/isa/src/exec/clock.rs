//! The clocks that a kernel reads. They count instructions, so every run reads the same times.

/// A wavefront that has read the time this often is taken to be waiting for it.
const READINGS_BEFORE_SPEEDUP: u32 = 16;
const LONGEST_STEP: u64 = 1_000_000;

#[derive(Debug, Default)]
pub(crate) struct Clock {
    nanos: u64,
    shader_hz: u64,
    real_time_hz: u64,
}

/// One wavefront's use of the clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClockReadings {
    count: u32,
    first: u64,
}

impl Clock {
    pub(super) fn new(shader_mhz: u32, real_time_hz: u64) -> Self {
        Self { nanos: 0, shader_hz: u64::from(shader_mhz) * 1_000_000, real_time_hz }
    }

    pub(super) fn catch_up(&mut self, nanos: u64) {
        self.nanos = self.nanos.max(nanos);
    }

    pub(super) fn advance(&mut self, nanos: u64) {
        self.nanos = self.nanos.saturating_add(nanos);
    }

    pub(crate) fn shader_cycles(&mut self, readings: &mut ClockReadings) -> u64 {
        self.read(self.shader_hz, readings)
    }

    pub(crate) fn real_time(&mut self, readings: &mut ClockReadings) -> u64 {
        self.read(self.real_time_hz, readings)
    }

    /// A loop on the time gets steps that grow, so that a delay of a second takes a few thousand rounds.
    fn read(&mut self, hertz: u64, readings: &mut ClockReadings) -> u64 {
        if readings.count == 0 {
            readings.first = self.nanos;
        }
        readings.count = readings.count.saturating_add(1);
        let waited = if readings.count > READINGS_BEFORE_SPEEDUP { self.nanos - readings.first } else { 0 };
        self.advance(1 + (waited / 64).min(LONGEST_STEP));
        (u128::from(self.nanos) * u128::from(hertz) / 1_000_000_000) as u64
    }
}
