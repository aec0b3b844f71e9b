//! Operation ids are a promise: `ids.txt` may only gain lines.

use hsalab_tracer::{Domain, Operation};

#[test]
fn every_function_keeps_its_id() {
    let pinned = include_str!("ids.txt");
    for (id, name) in pinned.lines().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(Operation::from_id(Domain::Hsa, id.parse().unwrap()).map(Operation::name), Some(name));
    }
    assert_eq!(pinned.lines().count(), Domain::Hsa.operations().count());
}

#[test]
fn every_activity_keeps_its_id() {
    let ids =
        ["kernel_dispatch", "memory_copy", "barrier"].map(|name| Operation::from_name(name).unwrap().id());
    assert_eq!(ids, [0, 1, 2]);
}

#[test]
fn names_and_ids_lead_back_to_their_operations() {
    for operation in Operation::all() {
        assert_eq!(Operation::from_name(operation.name()), Some(operation));
        assert_eq!(Operation::from_id(operation.domain(), operation.id()), Some(operation));
    }
    assert_eq!(Operation::from_id(Domain::Activity, u16::MAX), None);
}
