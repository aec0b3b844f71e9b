//! A GPU's compute units, what they hold, and which of them a workgroup claims to run on.

/// How many compute units a GPU has, and the size of each.
#[derive(Clone, Copy, Debug, Default)]
pub struct ComputeUnits {
    /// How many there are in all.
    pub count: u32,
    /// How many dies they are spread over.
    pub dies: u32,
    /// How many shader engines each die has.
    pub engines_per_die: u32,
    /// How many wavefronts each holds at once. Workgroups that wait for each other must fit on the GPU together.
    pub waves: u32,
    /// The most bytes of LDS that a workgroup can have.
    pub lds_size: u32,
    /// A workgroup gets a multiple of this many.
    pub lds_granule: u32,
}

impl ComputeUnits {
    pub(super) fn resident_waves(self) -> usize {
        self.count as usize * self.waves as usize
    }
}

/// A workgroup's compute unit. Workgroups go round the dies, then round each die's engines, and then round their units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub(crate) die: u8,
    engine: u8,
    unit: u8,
    /// How many workgroups this unit has had before.
    lap: u8,
}

impl Place {
    /// That of the workgroup that comes after `count` others.
    pub(super) fn of(count: u64, units: ComputeUnits) -> Self {
        let [dies, engines] = [units.dies, units.engines_per_die].map(|count| u64::from(count.max(1)));
        let per_die = u64::from(units.count).div_ceil(dies).max(1);
        let (in_die, lap) = (count / dies % per_die, count / dies / per_die);
        Self {
            die: (count % dies) as u8,
            engine: (in_die % engines) as u8,
            unit: (in_die / engines) as u8,
            lap: lap as u8,
        }
    }

    /// That of the next workgroup.
    pub(super) fn next(self, units: ComputeUnits) -> Self {
        let [die, engine, unit] = [self.die, self.engine, self.unit].map(u32::from);
        if die + 1 < units.dies {
            Self { die: self.die.wrapping_add(1), ..self }
        } else if (unit * units.engines_per_die + engine + 1) * units.dies.max(1) >= units.count {
            Self { lap: self.lap.wrapping_add(1), ..Self::default() }
        } else if engine + 1 < units.engines_per_die {
            Self { die: 0, engine: self.engine.wrapping_add(1), ..self }
        } else {
            Self { die: 0, engine: 0, unit: self.unit.wrapping_add(1), ..self }
        }
    }

    /// The HW_ID register of the workgroup's wavefront with this index.
    pub(crate) fn hardware_id(self, wave: u32) -> u32 {
        const COMPUTE_ENGINE: u32 = 1 << 30;
        let [engine, unit, lap] = [self.engine, self.unit, self.lap].map(u32::from);
        let (simd, slot) = (wave % 4, (lap + wave / 4) % 8);
        COMPUTE_ENGINE | (lap % 16) << 16 | engine << 13 | unit << 8 | simd << 4 | slot
    }
}
