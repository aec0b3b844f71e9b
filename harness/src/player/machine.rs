//! Describes a player's machine a setting at a time.

use std::error::Error;

use super::Player;
use crate::{Config, Fault, Gpu, Machine, Release, Threads};

/// The simulated machine. A setting that is impossible, or that is given to [`Player::installed`], makes each
/// run fail with [`PlayError::Setting`](crate::PlayError::Setting).
///
/// ```
/// use hsalab::{Fault, Machine, Player};
///
/// let player = Player::mock(Machine::default())
///     .gpus(2)
///     .config("[costs.kernels]\n'relu*' = '5 ms'")
///     .fault(Fault::OutOfQueues { limit: 1 });
/// assert!(!player.play(&hsalab::scenario::demo())?.is_success());
/// # Ok::<(), hsalab::PlayError>(())
/// ```
impl Player {
    /// Sets the model of every GPU.
    pub fn gpu(self, model: Gpu) -> Self {
        self.describe("gpu", |machine| {
            machine.gpu = model;
            Ok(())
        })
    }

    /// Sets the number of GPUs, up to 64.
    pub fn gpus(self, count: u32) -> Self {
        self.describe("gpus", |machine| {
            machine.gpus = count.to_string().parse()?;
            Ok(())
        })
    }

    /// Sets the seed, which picks the durations of simulated work and the order of threads.
    pub fn seed(self, seed: u64) -> Self {
        self.describe("seed", |machine| {
            machine.seed = seed;
            Ok(())
        })
    }

    /// Sets how threads run. [`Threads::Fine`] finds a tool's races between the program's threads.
    pub fn threads(self, threads: Threads) -> Self {
        self.describe("threads", |machine| {
            machine.threads = threads;
            Ok(())
        })
    }

    /// Sets how many of the host's threads run a kernel. With more than one, races within a kernel do not replay.
    pub fn kernel_threads(self, count: u32) -> Self {
        self.describe("kernel_threads", |machine| {
            machine.kernel_threads = count.to_string().parse()?;
            Ok(())
        })
    }

    /// Sets the ROCm release to present.
    pub fn rocm(self, release: Release) -> Self {
        self.describe("rocm", |machine| {
            machine.rocm = release;
            Ok(())
        })
    }

    /// Adds a fault.
    pub fn fault(self, fault: Fault) -> Self {
        self.describe("fault", |machine| {
            machine.config = machine.config.clone().with_fault(&fault)?;
            Ok(())
        })
    }

    /// Takes topology, costs, faults and misuse checks from TOML text. Of an earlier configuration, the
    /// faults stay.
    pub fn config(self, toml: &str) -> Self {
        self.describe("config", |machine| {
            let config = machine.config.faults().iter().try_fold(toml.parse()?, Config::with_fault)?;
            *machine = machine.clone().with_config(config);
            Ok(())
        })
    }

    fn describe(
        mut self,
        setting: &str,
        change: impl FnOnce(&mut Machine) -> Result<(), Box<dyn Error>>,
    ) -> Self {
        let refusal = match &mut self.launch.machine {
            Some(machine) => change(machine).err().map(|cause| format!("Player::{setting}: {cause}")),
            None => Some(format!("Player::{setting} describes a simulated machine; start from Player::mock")),
        };
        Self { refusal: self.refusal.or(refusal), ..self }
    }
}
