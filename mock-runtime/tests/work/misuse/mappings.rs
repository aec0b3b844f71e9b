//! The checks on memory that the program has mapped itself.

use super::*;
use crate::virtual_memory::{PART, READ_ONLY, READ_WRITE, Range};

#[test]
fn a_copy_runs_across_mappings_but_not_past_the_last() {
    let messages = [
        "hsa_memory_copy * writes 17 bytes at offset 65528 of mapping 2 of 65536 bytes, created by hsa_amd_vmem_map *",
        "hsa_memory_copy * reads 8 bytes at offset 131072 of address range 1 *, where nothing is mapped",
    ];
    finds(Misuse::CopyOutOfBounds, &messages, || unsafe {
        let program = Program::start();
        let (range, host) = (Range::reserve(&program), memory(&program, 64));
        (0..2).for_each(|part| range.map(part, range.create().unwrap(), READ_WRITE));
        host.cast::<[u8; 16]>().write(*b"across the joint");
        assert_eq!(settled(copy(&program, range.part(1).sub(8), host, 16)), 0);
        assert_eq!(&range.part(1).cast::<[u8; 8]>().read(), b"he joint");
        assert_eq!(
            hsa_memory_copy(range.part(2).sub(8), host, 17),
            Status::HSA_STATUS_ERROR_INVALID_ALLOCATION
        );
        assert_eq!(hsa_memory_copy(host, range.part(2), 8), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
    });
}

#[test]
fn a_copy_needs_its_permission_in_every_mapping() {
    let message = "hsa_amd_memory_async_copy * writes mapping 2 *, which GPU node 1 may only read; call \
                   hsa_amd_vmem_set_access";
    finds(Misuse::CopyWithoutAccess, &[message], || unsafe {
        let program = Program::start();
        let (range, host) = (Range::reserve(&program), memory(&program, 64));
        range.map(0, range.create().unwrap(), READ_WRITE);
        range.map(1, range.create().unwrap(), READ_ONLY);
        assert_eq!(settled(copy(&program, host, range.part(1).sub(8), 16)), 0);
        assert_eq!(settled(copy(&program, range.part(1).sub(8), host, 16)), 0);
    });
}

#[test]
fn a_pending_copy_needs_every_mapping_and_faults_without_one() {
    let message = "hsa_amd_vmem_unmap * unmaps mapping 2 *, while it is needed for copy 1, *";
    finds(Misuse::FreeInFlight, &[message], || unsafe {
        let program = Program::start();
        accept_faults();
        let (range, host) = (Range::reserve(&program), memory(&program, 64));
        (0..2).for_each(|part| range.map(part, range.create().unwrap(), READ_WRITE));
        let done = copy(&program, range.part(1).sub(8), host, 16);
        ok(hsa_amd_vmem_unmap(range.part(1), PART));
        assert_eq!(settled(done), 1);
    });
}

#[test]
fn mappings_handles_and_ranges_end_only_once() {
    let messages = [
        "hsa_amd_vmem_handle_release * memory handle 1 *, which is already released and only still mapped",
        "hsa_amd_vmem_unmap * mapping 1 * already unmapped by hsa_amd_vmem_unmap *",
        "hsa_amd_vmem_handle_release * memory handle 1 * already freed by hsa_amd_vmem_unmap *",
        "hsa_amd_vmem_address_free * address range 1 * already freed by hsa_amd_vmem_address_free *",
    ];
    finds(Misuse::DoubleFree, &messages, || unsafe {
        let program = Program::start();
        let range = Range::reserve(&program);
        let (handle, refused) = (range.create().unwrap(), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
        let twice =
            |call: &dyn Fn() -> Status| assert_eq!([call(), call()], [Status::HSA_STATUS_SUCCESS, refused]);
        range.map(0, handle, READ_WRITE);
        twice(&|| hsa_amd_vmem_handle_release(handle));
        twice(&|| hsa_amd_vmem_unmap(range.part(0), PART));
        assert_eq!(hsa_amd_vmem_handle_release(handle), refused);
        twice(&|| hsa_amd_vmem_address_free(range.part(0), 4 * PART));
    });
}
