//! Which of the SDK's operations each of the tracer's functions is.

use std::sync::LazyLock;

use hsalab_tracer::{CallInfo, HipFunction, Operation, abi};
use rustc_hash::FxHashMap;

use crate::functions::{self, Api, Function};
use crate::kind::Kind;

#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) traced: Operation,
    pub(super) kind: Kind,
    pub(super) operation: i32,
    pub(super) api: &'static Api,
    pub(super) function: &'static Function,
}

/// By [`key`].
type Table = FxHashMap<usize, Known>;

static HSA: LazyLock<Table> =
    LazyLock::new(|| table(&Kind::HSA, &|name| Some(abi::Operation::from_name(name)?.into())));

static HIP: LazyLock<Table> = LazyLock::new(|| {
    let by_name = FxHashMap::from_iter(HipFunction::known().map(|function| (function.name(), function)));
    // HIP's headers give a few functions this suffix by a macro, and the SDK names them without it.
    let find = |name: &str| by_name.get(&*format!("{name}R0600")).or_else(|| by_name.get(name)).copied();
    table(&Kind::HIP, &|name| find(name).map(Operation::Hip))
});

/// HIP's `_spt` functions are operations of their own in the SDK, and not in the tracer.
fn key(traced: Operation, is_per_thread: bool) -> usize {
    2 * traced.index() + usize::from(is_per_thread)
}

fn table(kinds: &[Kind], find: &dyn Fn(&str) -> Option<Operation>) -> Table {
    let mut table = Table::default();
    for (kind, api) in kinds.iter().filter_map(|&kind| Some((kind, functions::of(kind.callback)?))) {
        for (operation, function) in api.numbered() {
            let name = function.name.to_string_lossy();
            let (plain, is_per_thread) =
                name.strip_suffix("_spt").map_or((&*name, false), |plain| (plain, true));
            if let Some(traced) = find(plain) {
                table.insert(key(traced, is_per_thread), Known { traced, kind, operation, api, function });
            }
        }
    }
    table
}

pub(super) fn hsa() -> impl Iterator<Item = &'static Known> {
    HSA.values()
}

pub(super) fn hip() -> impl Iterator<Item = &'static Known> {
    HIP.values()
}

/// `None` if the SDK has no id for the call's function.
pub(super) fn of(call: &CallInfo<'_>) -> Option<&'static Known> {
    match call.hip {
        Some(hip) => HIP.get(&key(call.operation, hip.is_per_thread())),
        None => HSA.get(&key(call.operation, false)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn untraced(kinds: &[Kind], table: &Table) -> Vec<String> {
        let all = kinds.iter().flat_map(|kind| &functions::of(kind.callback).unwrap().functions);
        let missing = all.filter(|function| table.values().all(|known| known.function.name != function.name));
        missing.map(|function| function.name.to_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn every_hsa_operation_is_a_function_of_the_same_table_with_as_many_parameters() {
        assert_eq!(untraced(&Kind::HSA, &HSA), [""; 0]);
        for known in hsa() {
            let Operation::Hsa(function) = known.traced else { panic!("{} is not HSA's", known.traced) };
            let tables = [abi::Table::Core, abi::Table::Amd, abi::Table::Image, abi::Table::Finalizer];
            assert_eq!(
                tables.iter().position(|&it| it == function.table()),
                Kind::HSA.iter().position(|&it| it == known.kind)
            );
            assert_eq!(function.parameters().len(), known.function.parameters.len(), "{function}");
        }
    }

    #[test]
    fn a_hip_operation_is_traced_unless_it_returns_no_error_code_or_is_newer_than_the_tracer() {
        let slots = [
            include_str!("../../../src/sources/hip/layouts/runtime-table.txt"),
            include_str!("../../../src/sources/hip/layouts/compiler-table.txt"),
        ];
        let slots = Vec::from_iter(slots.into_iter().flat_map(str::lines));
        let mut missing = untraced(&Kind::HIP, &HIP);
        missing.retain(|name| !slots.contains(&&*format!("{name} -")));
        let newest = &functions::of(Kind::HIP_RUNTIME.callback).unwrap().functions;
        let newest = newest[newest.len() - 10..].iter().map(|function| function.name.to_str().unwrap());
        assert_eq!(missing, Vec::from_iter(newest));
    }
}
