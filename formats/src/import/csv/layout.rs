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
    /// Counters or scratch memory, for example.
    Other,
}

impl Kind {
    /// `None` if `row` is no header of rocprofv3's.
    pub(super) fn of(row: &Row) -> Option<Self> {
        let has = |words: &[&str]| row.column(words).is_some();
        Some(match () {
            // Each dispatch has a row for each counter.
            _ if has(&["countername"]) && has(&["countervalue"]) => Self::Other,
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
    Start = "starttimestamp",
    End = "endtimestamp",
    Correlation = "correlationid",
    Process = "processid",
    Thread = "threadid",
    Domain = "domain",
    Function = "function",
    Agent = "agentid",
    Queue = "queueid",
    Stream = "streamid",
    Dispatch = "dispatchid",
    Kernel = "kernelid",
    KernelName = "kernelname",
    Lds = "ldsblocksize" | "groupsegmentsize",
    Scratch = "scratchsize" | "privatesegmentsize",
    Vgprs = "vgprcount",
    Agprs = "accumvgprcount",
    Sgprs = "sgprcount",
    WorkgroupX = "workgroupsizex" | "workgroupsize",
    WorkgroupY = "workgroupsizey",
    WorkgroupZ = "workgroupsizez",
    GridX = "gridsizex" | "gridsize",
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
        for (column, name) in [(Column::Start, "Start_Timestamp"), (Column::End, "End_Timestamp")] {
            if kind.has_records() && layout.place(column).is_none() {
                return Err(layout.header.refuse(format!("the header has no column {name}")));
            }
        }
        Ok(layout)
    }

    pub(super) fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }
}
