//! Reads the kernel driver's topology.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hsalab_tracer::__export::layer::report;
use rustc_hash::FxHashMap;

const DRIVERS_FOLDER: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// Each names a folder of nodes to read instead, as in AMD's library.
const VARIABLES: [&str; 2] = ["ROCPROFILER_KFD_TOPOLOGY", "AMD_KFD_TOPOLOGY"];

/// A file of names and numbers.
pub(super) struct Properties(FxHashMap<String, u64>);

impl Properties {
    fn read(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join("properties")).ok()?;
        let pair = |line: &str| {
            line.split_once(' ').and_then(|(name, value)| Some((name.into(), value.trim().parse().ok()?)))
        };
        Some(Self(text.lines().filter_map(pair).collect())).filter(|properties| !properties.0.is_empty())
    }

    /// Drivers differ in which they have, and a missing one is 0.
    pub(super) fn get(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }
}

pub(super) struct Node {
    pub(super) number: u32,
    pub(super) properties: Properties,
    folder: PathBuf,
}

impl Node {
    pub(super) fn line(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default().trim().to_owned()
    }

    /// Its memory banks, caches or links.
    pub(super) fn list<T>(&self, name: &str, describe: fn(&Properties) -> T) -> Vec<T> {
        let folders = (0..self.properties.get(&format!("{name}_count")))
            .map(|index| self.folder.join(format!("{name}/{index}")));
        folders
            .map_while(|folder| Properties::read(&folder))
            .map(|properties| describe(&properties))
            .collect()
    }
}

/// The nodes that this process may read. A container hides the properties of the GPUs that it is not given.
pub(super) fn nodes() -> Vec<Node> {
    let named = VARIABLES.into_iter().find_map(|name| env::var_os(name).filter(|folder| !folder.is_empty()));
    let root = named.map_or(PathBuf::from(DRIVERS_FOLDER), PathBuf::from);
    let is_there = |folder: &Path| fs::File::open(folder).is_ok();
    let folders = (0..)
        .map(|number: u32| (number, root.join(number.to_string())))
        .take_while(|(_, folder)| is_there(folder));
    let read = |(number, folder): (u32, PathBuf)| {
        Some(Node { number, properties: Properties::read(&folder)?, folder })
    };
    let nodes = Vec::from_iter(folders.filter_map(read));
    if nodes.is_empty() {
        report(format_args!("a profiler is told of no agents, since {root:?} has no node that can be read"));
    }
    nodes
}
