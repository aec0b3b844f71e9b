//! `[costs]`: how long things take.

use std::time::Duration;

use crate::fault::KernelPattern;
use crate::quantity::{self, duration};
use crate::table::{Problem, Table};

/// The `[costs]` section.
#[derive(Debug, PartialEq)]
pub struct CostSettings {
    /// One of the application's calls.
    pub call: Duration,
    /// From submission until a device sees the work. If absent, the seed picks it.
    pub latency: Option<Duration>,
    /// Between two packets of a queue.
    pub gap: Duration,
    /// A kernel that no pattern names, before its work-items are counted.
    pub kernel: Duration,
    /// A barrier packet, once its signals are met.
    pub barrier: Duration,
    /// A copy, before its bytes are counted.
    pub copy: Duration,
    /// From a signal's change until its handler runs. If absent, the seed picks it.
    pub handler: Option<Duration>,
    /// How far each cost strays from its base, as a share of it.
    pub jitter: f64,
    /// How fast copies move their bytes.
    pub bandwidth: Bandwidths,
    /// Whole durations by name. The first match counts.
    pub kernels: Vec<(KernelPattern, Duration)>,
}

/// In bytes per second.
#[derive(Debug, PartialEq)]
pub struct Bandwidths {
    /// From one CPU's memory to any CPU's.
    pub within_host: u64,
    /// Between a CPU and a GPU, in either direction.
    pub host_and_device: u64,
    /// From one GPU to another.
    pub between_devices: u64,
    /// Within one GPU's memory.
    pub within_device: u64,
}

impl Default for CostSettings {
    fn default() -> Self {
        Self {
            call: Duration::from_nanos(250),
            latency: None,
            gap: Duration::from_nanos(200),
            kernel: Duration::from_micros(5),
            barrier: Duration::from_nanos(500),
            copy: Duration::from_micros(1),
            handler: None,
            jitter: 0.25,
            bandwidth: Bandwidths::default(),
            kernels: Vec::new(),
        }
    }
}

impl Default for Bandwidths {
    fn default() -> Self {
        const GB: u64 = 1_000_000_000;
        Self {
            within_host: 10 * GB,
            host_and_device: 25 * GB,
            between_devices: 50 * GB,
            within_device: 700 * GB,
        }
    }
}

impl CostSettings {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Problem> {
        let mut costs = Self {
            latency: table.optional("latency", duration)?,
            handler: table.optional("handler", duration)?,
            bandwidth: table.section("bandwidth", Bandwidths::read)?,
            kernels: table.section("kernels", |table| {
                table.entries(|name, time| Ok((KernelPattern::read(name)?, duration(time)?)))
            })?,
            ..Self::default()
        };
        table.update("call", &mut costs.call, quantity::positive_duration)?;
        table.update("gap", &mut costs.gap, duration)?;
        table.update("kernel", &mut costs.kernel, duration)?;
        table.update("barrier", &mut costs.barrier, duration)?;
        table.update("copy", &mut costs.copy, duration)?;
        table.update("jitter", &mut costs.jitter, |text| quantity::share(text, 0.0))?;
        Ok(costs)
    }
}

impl Bandwidths {
    fn read(table: &mut Table) -> Result<Self, Problem> {
        let mut rates = Self::default();
        table.update("within-host", &mut rates.within_host, quantity::bandwidth)?;
        table.update("host-and-device", &mut rates.host_and_device, quantity::bandwidth)?;
        table.update("between-devices", &mut rates.between_devices, quantity::bandwidth)?;
        table.update("within-device", &mut rates.within_device, quantity::bandwidth)?;
        Ok(rates)
    }
}
