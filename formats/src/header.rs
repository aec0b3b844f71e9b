//! Which process wrote a file.

use std::{env, fs, process};

use crate::Name;
use crate::job;

/// How much of a command line is kept, in bytes.
const MAX_COMMAND: usize = 64 << 10;

structures! {
    /// The first thing in every file: the process and the run that it belongs to.
    pub struct Header {
        /// The writer and its version.
        pub producer: Name,
        /// The run's id; empty if the program was started without one.
        pub run: Name,
        /// The host's name.
        pub host: Name,
        /// The process id.
        pub pid: u32,
        /// Differs between the programs that one process id runs in turn.
        pub image: u32,
        /// When the file was created, in nanoseconds since 1970.
        pub created: u64,
        /// The program and its arguments, up to 64 KiB.
        pub command: Vec<Name>,
        /// The process's rank in a parallel job.
        pub rank: Option<u32>,
        /// How many ranks the job has.
        pub world_size: Option<u32>,
        /// The format that the trace was imported from; none if hsalab recorded it.
        pub origin: Option<Origin>,
        /// The file that it was imported from says that its times are the mock's.
        pub simulated: bool,
    }
}

kinds! {
    /// Another tool's format, from which a trace can be imported.
    pub enum Origin {
        /// The Chrome trace JSON of PyTorch's profiler.
        Kineto = 1 as "Kineto JSON",
        /// rocprofv3's `results.json`.
        RocprofJson = 2 as "rocprofv3 JSON",
        /// rocprofv3's tables.
        RocprofCsv = 3 as "rocprofv3 CSV",
        /// The trace file of RCP and CodeXL.
        Atp = 4 as "RCP .atp",
        /// rocprofv3's database.
        Rocpd = 5 as "rocpd",
        /// rocmProfileData's database.
        Rpd = 6 as "rocmProfileData .rpd",
        /// The `results.db` of rocprof v1.
        RocprofV1Database = 7 as "rocprof v1 database",
        /// The `results.json` of rocprof v1.
        RocprofV1Json = 8 as "rocprof v1 JSON",
        /// The `results.csv` of rocprof v1.
        RocprofV1Csv = 9 as "rocprof v1 CSV",
    }
}

impl Header {
    /// Describes the calling process.
    pub fn of_this_process() -> Self {
        let host = fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
        let place = job::rank();
        Self {
            producer: concat!("hsalab ", env!("CARGO_PKG_VERSION")).into(),
            run: job::inherited_run().unwrap_or_default().as_os_str().into(),
            host: host.trim_ascii().into(),
            pid: process::id(),
            image: image(),
            created: job::now(),
            command: shorten(env::args_os().map(|word| word.as_os_str().into())),
            rank: place.map(|place| place.rank),
            world_size: place.and_then(|place| place.size),
            origin: None,
            simulated: false,
        }
    }

    /// A short printable name for the process, such as `train (rank 2)` or `train (pid 4711)`.
    pub fn title(&self) -> String {
        let program =
            self.command.first().and_then(|path| path.as_bytes().rsplit(|&byte| byte == b'/').next());
        let program = Name::from(program.unwrap_or(b"process"));
        match self.rank {
            Some(rank) => format!("{program} (rank {rank})"),
            None => format!("{program} (pid {})", self.pid),
        }
    }
}

/// As much of a command line as a header holds.
pub(crate) fn shorten(command: impl IntoIterator<Item = Name>) -> Vec<Name> {
    let mut used = 0;
    let fits = |word: &Name| {
        used += word.as_bytes().len() + 1;
        used <= MAX_COMMAND
    };
    command.into_iter().take_while(fits).collect()
}

/// A digest of the random bytes that the kernel gives each `exec`. The mock and the tracer share
/// no state, and both arrive at this value.
fn image() -> u32 {
    // SAFETY: `getauxval` has no preconditions.
    let random = unsafe { libc::getauxval(libc::AT_RANDOM) } as *const [u8; 16];
    // SAFETY: `AT_RANDOM` is null or points at 16 bytes that last as long as the process.
    unsafe { random.as_ref() }.map_or(0, |bytes| crc32fast::hash(bytes))
}
