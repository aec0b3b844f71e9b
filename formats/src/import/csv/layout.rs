//! Tells from a header which table it begins and where its columns are, in any order and letter case.

use crate::Error;
use crate::sheet::Row;

/// What a table holds. The files of a process are read in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Agents,
    Calls,
    Kernels,
    Copies,
    Allocations,
    Statistics,
    /// Hardware counters, in a row for each dispatch and counter.
    Counters,
    /// Scratch memory, for example.
    Other,
}

impl Kind {
    /// `None` if `row` is no header of rocprofv3's.
    pub(super) fn of(row: &Row) -> Option<Self> {
        let has = |words: &[&str]| row.column(words).is_some();
        Some(match () {
            _ if has(&["countername"]) && has(&["countervalue"]) => Self::Counters,
            _ if is_rocprof_v1(row) && has(&["beginns", "endns"]) => Self::Kernels,
            _ if has(&["kernelname"]) && has(&["gpuid"]) && !has(&["starttimestamp", "endtimestamp"]) => {
                Self::Counters
            }
            _ if has(&["totaldurationns"]) && has(&["calls"]) => Self::Statistics,
            _ if has(&["agenttype"]) && has(&["nodeid"]) => Self::Agents,
            _ if !has(&["starttimestamp", "endtimestamp"]) || row.width() < 2 => return None,
            _ if has(&["function"]) => Self::Calls,
            _ if has(&["kernelname"]) => Self::Kernels,
            _ if has(&["direction"]) => Self::Copies,
            _ if has(&["allocationsize"]) && has(&["address"]) => Self::Allocations,
            _ => Self::Other,
        })
    }

    pub(super) fn has_records(self) -> bool {
        matches!(self, Self::Calls | Self::Kernels | Self::Copies | Self::Allocations)
    }
}

/// Whether this is the header of rocprof v1's `results.csv`.
pub(super) fn is_rocprof_v1(row: &Row) -> bool {
    row.column(&["kernelname"]).is_some()
        && row.column(&["beginns", "endns", "grd"]).is_some()
        && row.column(&["starttimestamp"]).is_none()
}

macro_rules! columns {
    ($($column:ident = $($word:literal)|+,)*) => {
        /// A column that is read, from whichever table has it.
        #[derive(Clone, Copy)]
        pub(super) enum Column { $($column,)* }

        /// Each column's words: today's, then those of older releases.
        const WORDS: &[&[&str]] = &[$(&[$($word),+],)*];
    };
}

columns! {
    Guid = "guid",
    Start = "starttimestamp" | "beginns",
    End = "endtimestamp" | "endns",
    Correlation = "correlationid",
    Process = "processid" | "pid",
    Thread = "threadid" | "tid",
    Domain = "domain",
    Function = "function",
    Agent = "agentid" | "gpuid",
    Queue = "queueid",
    Stream = "streamid",
    Dispatch = "dispatchid" | "index",
    Kernel = "kernelid",
    KernelName = "kernelname",
    Lds = "ldsblocksize" | "groupsegmentsize" | "lds" | "ldsperworkgroup",
    Scratch = "scratchsize" | "privatesegmentsize" | "scr" | "scratchperworkitem",
    Vgprs = "vgprcount" | "archvgpr" | "vgpr",
    Agprs = "accumvgprcount" | "accumvgpr",
    Sgprs = "sgprcount" | "sgpr",
    WorkgroupX = "workgroupsizex" | "workgroupsize" | "wgr",
    WorkgroupY = "workgroupsizey",
    WorkgroupZ = "workgroupsizez",
    GridX = "gridsizex" | "gridsize" | "grd",
    GridY = "gridsizey",
    GridZ = "gridsizez",
    Direction = "direction",
    Source = "sourceagentid",
    Destination = "destinationagentid",
    Operation = "operation",
    Bytes = "allocationsize" | "bytes",
    Address = "address",
    Node = "nodeid",
    LogicalNode = "logicalnodeid",
    AgentType = "agenttype",
    Name = "name",
    Product = "productname",
    Memory = "localmemsize",
    ComputeUnits = "cucount",
    SimdsPerUnit = "simdpercu",
    WavesPerUnit = "maxwavespercu",
    WavefrontSize = "wavefrontsize",
    MaxWorkgroup = "workgroupmaxsize",
    LdsKib = "ldssizeinkb",
    CpuClock = "maxengineclkccompute",
    GpuClock = "maxengineclkfcompute",
}

/// Where one table has its columns.
pub(super) struct Layout {
    pub(super) kind: Kind,
    pub(super) header: Row,
    places: Vec<Option<usize>>,
}

impl Layout {
    pub(super) fn new(header: Row) -> Result<Self, Error> {
        let kind = Kind::of(&header).ok_or_else(|| header.refuse("this is no header of rocprofv3's"))?;
        let layout = Self { kind, places: WORDS.iter().map(|words| header.column(words)).collect(), header };
        let names = if is_rocprof_v1(&layout.header) {
            ["BeginNs", "EndNs"]
        } else {
            ["Start_Timestamp", "End_Timestamp"]
        };
        for (column, name) in [Column::Start, Column::End].into_iter().zip(names) {
            if kind.has_records() && layout.place(column).is_none() {
                return Err(layout.header.refuse(format!("the header has no column {name}")));
            }
        }
        Ok(layout)
    }

    /// The columns of counters, which rocprof v1 and rocprof-compute put beside each kernel's times.
    pub(super) fn counters(&self) -> usize {
        const KNOWN: [&str; 8] =
            ["queueindex", "wavesize", "fbar", "sig", "obj", "dispatchns", "completens", "durationns"];
        let is_counter = |&column: &usize| {
            !self.places.contains(&Some(column)) && !KNOWN.contains(&self.header.word(column).as_str())
        };
        if self.has_counters() { (0..self.header.width()).filter(is_counter).count() } else { 0 }
    }

    pub(super) fn has_counters(&self) -> bool {
        self.kind == Kind::Kernels && self.header.column(&["gpuid"]).is_some()
    }

    pub(super) fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }
}
