//! Reading ROCm 10's packets and copy operations, given as the words that a C program writes.

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::batch_copy::{CopyOp, Kind, Unreadable};
use hsalab_abi::sys::*;

/// Workgroups of 64 x 2 x 1, in 5 x 6 x 7 clusters of 2 x 3 x 4, with the barrier bit and three dimensions.
const EXTENDED: Packet = Packet([
    0x0002_0040_0303_1500,
    0x0000_0005_0000_0001,
    0x0004_0302_0007_0006,
    0x0000_0200_0000_0010,
    0xc0de,
    0xa5a0,
    0xde00,
    0xd0e0,
]);

fn extended() -> hsa_amd_ext_kernel_dispatch_packet_t {
    let Body::ExtendedDispatch(packet) = EXTENDED.body() else { panic!("it has vendor format 3") };
    packet
}

#[test]
fn an_extended_dispatch_is_the_plain_one_of_its_grid_in_work_items() {
    assert_eq!((extended().grid_size(), extended().dep_signal.handle), ([640, 36, 28], 0xde00));
    let plain = [
        0x0002_0040_0003_1502,
        640 << 32 | 1,
        28 << 32 | 36,
        0x0000_0200_0000_0010,
        0xc0de,
        0xa5a0,
        0,
        0xd0e0,
    ];
    assert_eq!(extended().to_plain().map(Packet::from), Some(Packet(plain)));
}

#[test]
fn a_grid_beyond_32_bits_has_no_plain_form() {
    let wide = |cluster_count_x| hsa_amd_ext_kernel_dispatch_packet_t { cluster_count_x, ..extended() };
    assert!(wide((1 << 25) - 1).to_plain().is_some());
    assert!(wide(1 << 25).to_plain().is_none());
    assert_eq!(wide(u32::MAX).grid_size()[0], 128 * u64::from(u32::MAX));
}

/// The kind and the entries of an operation with this version, type and number of entries. `fields`, like each entry,
/// are the source, its agent, the destination's agent, the destination and the size.
fn read(head: [u64; 3], fields: [u64; 5]) -> Result<(Kind, Vec<[u64; 5]>), Unreadable> {
    let mut words = [0; 16];
    words[0] = head[0] | head[1] << 16 | head[2] << 32;
    words[2..7].copy_from_slice(&fields);
    // SAFETY: an operation is 128 bytes of integers and pointers.
    let raw = unsafe { std::mem::transmute::<[u64; 16], hsa_amd_memory_copy_op_t>(words) };
    // SAFETY: the tests' lists are as long as they say.
    let operation = unsafe { CopyOp::new(&raw) }?;
    let entries = operation.entries().map(|it| {
        [
            it.source as u64,
            it.source_agent.handle,
            it.destination_agent.handle,
            it.destination as u64,
            it.bytes as u64,
        ]
    });
    Ok((operation.kind(), entries.collect()))
}

fn list(items: &'static [u64; 2]) -> u64 {
    items.as_ptr() as u64
}

#[test]
fn each_form_of_a_copy_operation_gives_its_entries() {
    let (agents, destinations) = (list(&[30, 31]), list(&[40, 41]));
    let kinds =
        [Kind::Linear, Kind::Swap, Kind::IndirectSource, Kind::IndirectDestination, Kind::IndirectBoth];
    for (number, kind) in [0, 2, 3, 4, 5].into_iter().zip(kinds) {
        assert_eq!(read([1, number, 0], [10, 20, 30, 40, 50]), Ok((kind, vec![[10, 20, 30, 40, 50]])));
        assert_eq!(
            read([1, number, 2], [list(&[10, 11]), 20, agents, destinations, list(&[50, 51])]),
            Ok((kind, vec![[10, 20, 30, 40, 50], [11, 20, 31, 41, 51]]))
        );
    }
    assert_eq!(
        read([1, 1, 2], [10, 20, agents, destinations, 50]),
        Ok((Kind::Broadcast, vec![[10, 20, 30, 40, 50], [10, 20, 31, 41, 50]]))
    );
}

#[test]
fn an_operation_that_cannot_be_walked_says_why() {
    let lists = [list(&[1, 2]); 5];
    assert_eq!(read([2, 0, 2], lists), Err(Unreadable::Version(2)));
    assert_eq!(read([1, 6, 2], lists), Err(Unreadable::Type(6)));
    assert_eq!(read([1, 1, 0], lists), Err(Unreadable::MissingList));
    for (type_, null) in [(0, 0), (0, 2), (0, 3), (0, 4), (1, 2), (1, 3)] {
        let mut fields = lists;
        fields[null] = 0;
        assert_eq!(read([1, type_, 2], fields), Err(Unreadable::MissingList), "type {type_}, field {null}");
    }
}
