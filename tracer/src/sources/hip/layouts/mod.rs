//! Where HIP puts each known function's arguments, as `tracer/describe-hip` wrote it down.
//!
//! A function's parameters keep their places from release to release, and a table only grows. So each description
//! is of the newest release of its kind, and serves the older ones and the known part of newer ones.

use crate::types::hip_call::Signature;

/// A form of `hip_api_data_t`, in which HIP's hook reports a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HookLayout {
    /// HIP 5.2, 5.6 and 5.7.
    Hip5,
    /// HIP 6.0 to 7.2.
    Hip6,
}

impl HookLayout {
    pub(super) fn signatures(self) -> Vec<Signature> {
        let description = match self {
            Self::Hip5 => include_str!("hook-5.txt"),
            Self::Hip6 => include_str!("hook-6.txt"),
        };
        description.lines().filter_map(Signature::parse).collect()
    }
}

/// One of HIP's dispatch tables: a size in bytes, and then a function pointer for each export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Table {
    /// The functions whose calls the compiler generates.
    Compiler,
    Runtime,
}

/// What a slot of a table holds.
#[derive(Debug)]
pub(super) enum Slot {
    Traced(Signature),
    /// A function that returns no `hipError_t`.
    Untraced,
    /// Something else than it used to, since the release no longer has that function.
    Changed,
}

impl Slot {
    pub(super) fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Traced(signature) => Some(signature),
            Self::Untraced | Self::Changed => None,
        }
    }
}

impl Table {
    /// The slots that hsalab knows.
    pub(super) fn slots(self) -> Vec<Slot> {
        self.lines().map(|line| Signature::parse(line).map_or(Slot::Untraced, Slot::Traced)).collect()
    }

    pub(super) fn slot_of(self, function: &str) -> Option<usize> {
        self.lines().position(|line| line.split(' ').next() == Some(function))
    }

    fn lines(self) -> std::str::Lines<'static> {
        match self {
            Self::Compiler => include_str!("compiler-table.txt").lines(),
            Self::Runtime => include_str!("runtime-table.txt").lines(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{HipFunction, OperationSet};

    #[test]
    fn every_slot_that_returns_an_error_code_has_a_signature() {
        for table in [Table::Compiler, Table::Runtime] {
            for (line, slot) in table.lines().zip(table.slots()) {
                assert_eq!(slot.signature().is_none(), line.ends_with(" -"), "{line}");
            }
        }
    }

    #[test]
    fn the_layouts_have_every_function_between_them() {
        let slots = Vec::from_iter([Table::Compiler, Table::Runtime].into_iter().flat_map(Table::slots));
        let in_tables = slots.iter().filter_map(Slot::signature).map(|each| each.function);
        let in_hooks = [HookLayout::Hip5, HookLayout::Hip6].into_iter().flat_map(HookLayout::signatures);
        let described: OperationSet = in_tables.chain(in_hooks.map(|each| each.function)).collect();
        assert_eq!(described, HipFunction::known().collect());
    }
}
