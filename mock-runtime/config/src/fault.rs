//! `[[fault]]`: what to make go wrong, and when.

use std::fmt;
use std::time::Duration;

use hsalab_abi::Operation;
use hsalab_abi::sys::hsa_status_t;
use wildmatch::WildMatch;

use crate::quantity;
use crate::table::{Problem, Table, choose, fold, quoted};

/// The longest kernel pattern, in bytes.
const MAX_PATTERN: usize = 4096;

/// Which of the application's matching calls or kernels a fault hits. A tool's never count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum When {
    /// Every one.
    #[default]
    Always,
    /// Only this one, counting from 1.
    Nth(u32),
    /// Each with this probability, by the seed.
    Probability(f64),
}

impl When {
    /// Whether the candidate with this number, counting from 1, is hit. `chance` is its seeded draw from 0 up to 1.
    #[doc(hidden)]
    pub fn includes(self, ordinal: u64, chance: f64) -> bool {
        match self {
            Self::Always => true,
            Self::Nth(nth) => ordinal == u64::from(nth),
            Self::Probability(probability) => chance < probability,
        }
    }
}

/// The kernels whose symbol matches a glob with `*` and `?`, in any letter case. The default is all.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelPattern {
    pattern: String,
    glob: WildMatch,
}

impl KernelPattern {
    /// The kernels whose symbol, without `.kd`, matches `pattern`.
    pub fn matching(pattern: &str) -> Self {
        let glob = WildMatch::new_case_insensitive(pattern.strip_suffix(".kd").unwrap_or(pattern));
        Self { pattern: pattern.to_owned(), glob }
    }

    #[doc(hidden)]
    pub fn contains(&self, symbol: &[u8]) -> bool {
        self.glob.matches(&String::from_utf8_lossy(symbol))
    }

    pub(crate) fn read(pattern: &str) -> Result<Self, String> {
        match pattern.len() {
            1..=MAX_PATTERN => Ok(Self::matching(pattern.trim())),
            _ => Err(format!("a pattern has 1 to {MAX_PATTERN} bytes; \"*\" matches every kernel")),
        }
    }
}

impl Default for KernelPattern {
    fn default() -> Self {
        Self::matching("*")
    }
}

impl fmt::Display for KernelPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pattern)
    }
}

/// Defines the faults. A field is `key: type = how it is read`, and its key is also its name in the file.
macro_rules! faults {
    ($($(#[$doc:meta])* $variant:ident = $name:literal {
        $($(#[$field_doc:meta])* $field:ident: $type:ty = $read:expr,)*
    })*) => {
        /// Something that the mock makes go wrong. It displays as its table in a configuration file.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Fault {
            $($(#[$doc])* $variant { $($(#[$field_doc])* $field: $type,)* },)*
        }

        impl Fault {
            /// The stable name of every kind of fault.
            pub const NAMES: &[&str] = &[$($name),*];

            /// The fault's `kind` in a configuration file, and its name in the ground truth.
            pub const fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                }
            }

            pub(crate) fn read(table: &mut Table) -> Result<Self, Problem> {
                type Read = fn(&mut Table) -> Result<Fault, Problem>;
                let kinds: &[(&str, Read)] = &[$(
                    ($name, |_table| Ok(Self::$variant { $($field: $read(_table, stringify!($field))?,)* })),
                )*];
                table.required("kind", |text| choose("fault", text, kinds))?(table)
            }
        }

        impl fmt::Display for Fault {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                writeln!(f, "[[fault]]\nkind = \"{}\"", self.name())?;
                match self {
                    $(Self::$variant { $($field),* } => { $(Field::write($field, stringify!($field), f)?;)* })*
                }
                Ok(())
            }
        }
    };
}

faults! {
    /// A call returns an error without being served.
    FailCall = "fail-call" {
        /// A function that returns a status.
        call: Operation = required(function),
        /// What it returns. In a file the default is `HSA_STATUS_ERROR`.
        status: hsa_status_t = or(status, hsa_status_t::HSA_STATUS_ERROR),
        /// Which of its calls.
        when: When = when,
    }
    /// Allocations fail once the application holds this much.
    OutOfMemory = "out-of-memory" {
        /// In bytes, over all pools.
        limit: u64 = required(quantity::size),
    }
    /// Signals cannot be created once the application has this many.
    OutOfSignals = "out-of-signals" {
        /// Of those that are alive at once.
        limit: u32 = required(any_count),
    }
    /// Queues cannot be created once the application has this many.
    OutOfQueues = "out-of-queues" {
        /// Of those that are alive at once.
        limit: u32 = required(any_count),
    }
    /// A kernel starts and never ends.
    EndlessKernel = "endless-kernel" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// Which of their dispatches.
        when: When = when,
    }
    /// A dispatch puts its queue in error, which the queue's callback is told.
    QueueError = "queue-error" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// The error. In a file the default is `HSA_STATUS_ERROR_EXCEPTION`.
        status: hsa_status_t = or(status, hsa_status_t::HSA_STATUS_ERROR_EXCEPTION),
        /// Which of their dispatches.
        when: When = when,
    }
    /// A dispatch raises a GPU memory fault, which the system event handlers are told.
    MemoryFault = "memory-fault" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// Which of their dispatches.
        when: When = when,
    }
    /// Async handlers run late.
    LateHandlers = "late-handlers" {
        /// How long after their signal met its condition.
        delay: Duration = required(quantity::duration),
    }
    /// A queue's read index passes a packet only after that packet has completed.
    LateReadIndex = "late-read-index" {
        /// How long after.
        delay: Duration = required(quantity::duration),
    }
    /// Intercept handlers get up to this many packets in one call, whatever the release does.
    BatchedInterception = "batched-interception" {
        /// The most in one call. In a file the default is 64.
        packets: u32 = or(|text| quantity::count(text, 1..=131_072), 64),
    }
    /// Work that is pending when the program exits or shuts the runtime down completes meanwhile.
    CompleteAtExit = "complete-at-exit" {}
    /// A code object is loaded where an unloaded one of its size was, so kernels get others' addresses.
    ReusedCodeAddresses = "reused-code-addresses" {}
    /// A kernel's reported start is the reported end of the one before it in its queue.
    TiedTimes = "tied-times" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// Which of their dispatches.
        when: When = when,
    }
    /// A kernel's reported start comes before the reported end of the one before it in its queue.
    OverlappingTimes = "overlapping-times" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// How long before. In a file the default is 27 ns.
        by: Duration = or(quantity::positive_duration, Duration::from_nanos(27)),
        /// Which of their dispatches.
        when: When = when,
    }
    /// A kernel's reported times lie inside those of the one before it in its queue.
    NestedTimes = "nested-times" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// Which of their dispatches.
        when: When = when,
    }
    /// A kernel's reported end comes before its start.
    InvertedTimes = "inverted-times" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// Which of their dispatches.
        when: When = when,
    }
    /// A kernel's reported times are both zero.
    ZeroTimes = "zero-times" {
        /// Which kernels count.
        kernel: KernelPattern = kernels,
        /// Which of their dispatches.
        when: When = when,
    }
    /// The runtime's clock is ahead of where it would be, or behind.
    OffsetTimes = "offset-times" {
        /// In nanoseconds.
        by: i64 = required(quantity::offset),
    }
    /// The runtime's clock runs fast or slow.
    DriftingTimes = "drifting-times" {
        /// What it gains, as a share of the time that has passed: 0.0001 is 100 ppm.
        by: f64 = required(|text| quantity::share(text, -0.5)),
    }
}

fn required<T>(
    parse: fn(&str) -> Result<T, String>,
) -> impl Fn(&mut Table, &'static str) -> Result<T, Problem> {
    move |table, key| table.required(key, parse)
}

fn or<T>(
    parse: fn(&str) -> Result<T, String>,
    default: T,
) -> impl FnOnce(&mut Table, &'static str) -> Result<T, Problem> {
    move |table, key| Ok(table.optional(key, parse)?.unwrap_or(default))
}

fn kernels(table: &mut Table, key: &'static str) -> Result<KernelPattern, Problem> {
    or(KernelPattern::read, KernelPattern::default())(table, key)
}

fn when(table: &mut Table, _: &str) -> Result<When, Problem> {
    let nth = table.optional("nth", |text| quantity::count(text, 1..=u32::MAX))?;
    match (nth, table.optional("probability", |text| quantity::share(text, 0.0))?) {
        (Some(_), Some(_)) => Err(table.problem("a fault has nth or probability, not both")),
        (nth, probability) => {
            Ok(nth.map(When::Nth).or(probability.map(When::Probability)).unwrap_or_default())
        }
    }
}

fn any_count(text: &str) -> Result<u32, String> {
    quantity::count(text, 0..=u32::MAX)
}

fn function(text: &str) -> Result<Operation, String> {
    let functions: Vec<_> = Operation::ALL.iter().map(|&operation| (operation.name(), operation)).collect();
    match choose("function", text, &functions)? {
        operation if operation.return_type() == "hsa_status_t" => Ok(operation),
        operation => Err(format!("{operation} returns no status, so it cannot fail")),
    }
}

/// A status by number, or by name with or without its prefix.
fn status(text: &str) -> Result<hsa_status_t, String> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16));
    let is_named = |name: &str| {
        ["HSA_STATUS_ERROR_", "HSA_STATUS_", "HSA_EXT_STATUS_ERROR_"]
            .iter()
            .any(|prefix| name.strip_prefix(prefix).is_some_and(|short| fold(short) == fold(text)))
    };
    let names: Vec<_> = hsa_status_t::ALL.iter().map(|&(status, name)| (name, status)).collect();
    let short = names.iter().find(|(name, _)| is_named(name)).map(|&(_, status)| status);
    match number.ok().map(hsa_status_t).or(short).map_or_else(|| choose("status", text, &names), Ok)? {
        hsa_status_t::HSA_STATUS_SUCCESS => {
            Err(format!("{} is no error; try HSA_STATUS_ERROR", quoted(text)))
        }
        status => Ok(status),
    }
}

/// How a fault's field is written in a file.
trait Field {
    fn write(&self, key: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result;
}

macro_rules! fields {
    ($($type:ty: $value:ident => $text:expr;)*) => {$(
        impl Field for $type {
            fn write(&self, key: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $value = self;
                let escape = |letter: char| match letter {
                    '"' | '\\' | '\0'..='\x1f' | '\x7f' => format!("\\u{:04x}", u32::from(letter)),
                    _ => letter.into(),
                };
                writeln!(f, "{key} = \"{}\"", $text.to_string().chars().map(escape).collect::<String>())
            }
        }
    )*};
}

fields! {
    Operation: operation => operation;
    hsa_status_t: status => status;
    KernelPattern: kernels => kernels;
    u32: count => count;
    u64: bytes => bytes;
    f64: share => share;
    i64: offset => format!("{offset} ns");
    Duration: duration => format!("{} ns", duration.as_nanos());
}

impl Field for When {
    fn write(&self, _: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Always => Ok(()),
            Self::Nth(nth) => nth.write("nth", f),
            Self::Probability(probability) => probability.write("probability", f),
        }
    }
}
