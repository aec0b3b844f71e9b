//! Shared virtual memory. The expected statuses and values are those of ROCr's source and the driver's.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use crate::child::in_child;
use crate::code_objects::{GFX90A, dispatch};
use crate::program::{hsa_amd_svm_attribute_t as A, hsa_status_t as Status, *};

const PAGE: usize = 4096;

fn pages(count: usize) -> *mut c_void {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    unsafe { libc::mmap(null_mut(), count * PAGE, protection, flags, -1, 0) }
}

fn pair((attribute, value): (A, u64)) -> hsa_amd_svm_attribute_pair_t {
    hsa_amd_svm_attribute_pair_t { attribute: attribute.0.into(), value }
}

fn set<const N: usize>(start: *mut c_void, size: usize, list: [(A, u64); N]) -> Status {
    unsafe { hsa_amd_svm_attributes_set(start, size, list.map(pair).as_mut_ptr(), N) }
}

fn get(start: *mut c_void, size: usize, question: (A, u64)) -> Result<(A, u64), Status> {
    let mut pair = pair(question);
    unsafe { hsa_amd_svm_attributes_get(start, size, &mut pair, 1) }.result()?;
    Ok((A(pair.attribute as u32), pair.value))
}

#[test]
fn a_range_has_only_the_attributes_on_which_its_pages_agree() {
    let program = Program::start();
    let (start, gpu) = (pages(2), program.gpu.handle);
    let values = |size| {
        let attributes = [
            A::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG,
            A::HSA_AMD_SVM_ATTRIB_READ_MOSTLY,
            A::HSA_AMD_SVM_ATTRIB_MIGRATION_GRANULARITY,
        ];
        let access = get(start, size, (A::HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, gpu)).unwrap().0;
        (attributes.map(|attribute| get(start, size, (attribute, 0)).unwrap().1), access)
    };
    assert_eq!(values(2 * PAGE), ([0, 0, 9], A::HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS));
    ok(set(start, 2 * PAGE, [(A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu)]));
    let advice = [
        (A::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG, 1),
        (A::HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 1),
        (A::HSA_AMD_SVM_ATTRIB_MIGRATION_GRANULARITY, 30),
        (A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE, gpu),
    ];
    ok(set(start.wrapping_add(100), 1, advice));
    assert_eq!(values(PAGE), ([1, 0x20, 18], A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE));
    assert_eq!(values(PAGE + 1), ([2, 0, 9], A::HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS));
}

#[test]
fn bad_lists_and_memory_that_is_not_the_programs_are_refused() {
    let program = Program::start();
    let (start, gpu, read_only) = (pages(1), program.gpu.handle, (A::HSA_AMD_SVM_ATTRIB_READ_ONLY, 1));
    let both =
        [A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, A::HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS].map(|it| (it, gpu));
    for list in [[read_only; 2], both] {
        assert_eq!(set(start, 1, list), Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
    }
    for bad in [(A::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG, 2), (A::HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION, gpu)] {
        assert_eq!(set(start, 1, [read_only, bad]), Status::HSA_STATUS_ERROR_INVALID_ARGUMENT);
    }
    assert_eq!(get(start, 1, read_only).unwrap().1, 0);
    assert_eq!(
        get(start, 1, (A::HSA_AMD_SVM_ATTRIB_GPU_EXEC, 0)),
        Err(Status::HSA_STATUS_ERROR_INVALID_ARGUMENT)
    );
    let mut reserved = null_mut();
    ok(unsafe { hsa_amd_vmem_address_reserve(&mut reserved, PAGE, 0, 0) });
    for (start, size) in [(start, 0), (null_mut(), PAGE), (reserved, PAGE)] {
        assert_eq!(set(start, size, [read_only]), Status::HSA_STATUS_ERROR);
        assert_eq!(get(start, size, read_only), Err(Status::HSA_STATUS_ERROR));
    }
}

#[test]
fn a_prefetch_waits_for_its_dependency_and_takes_time_only_for_pages_that_move() {
    let program = Program::start();
    let (size, gate) = (64 << 20, signal(1));
    let start = pages(size / PAGE);
    let prefetch = |count, after| {
        let done = signal(1);
        ok(unsafe { hsa_amd_svm_prefetch_async(start, size, program.gpu, count, after, done) });
        done
    };
    let time_of = |done| {
        let before = now();
        assert_eq!(settled(done), 0);
        now() - before
    };
    let first = prefetch(1, &raw const gate);
    assert_eq!(settled(first), 1);
    assert_eq!(get(start, size, (A::HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION, 0)).unwrap().1, program.gpu.handle);
    unsafe { hsa_signal_store_screlease(gate, 0) };
    // PCIe takes milliseconds for this much.
    assert!(time_of(first) > 1_000_000 && time_of(prefetch(0, null())) < 100_000);
}

/// Has the kernel `add` store 35 + 7 in a page that `prepare` has seen to.
fn store_in_page(prepare: impl FnOnce(*mut c_void, (A, u64))) -> i32 {
    let program = Program::start();
    let (arguments, page, completion_signal) = (pages(1), pages(1), signal(1));
    let (access, kernel) =
        ((A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, program.gpu.handle), dispatch(&program, GFX90A));
    let queue = program.queue();
    unsafe { arguments.cast::<[usize; 2]>().write([page.expose_provenance(), 35]) };
    ok(set(arguments, PAGE, [access]));
    prepare(page, access);
    let packet = hsa_kernel_dispatch_packet_t {
        kernarg_address: arguments,
        completion_signal,
        grid_size_y: 1,
        ..kernel
    };
    queue.submit(packet.into());
    assert_eq!(settled(completion_signal), 0);
    unsafe { page.cast::<i32>().read() }
}

#[test]
fn a_kernel_writes_a_page_to_which_it_has_access() {
    assert_eq!(store_in_page(|page, access| ok(set(page, 4, [access]))), 42);
}

#[test]
fn a_kernel_faults_on_a_page_that_is_read_only() {
    let prepare = |page, access| ok(set(page, 4, [access, (A::HSA_AMD_SVM_ATTRIB_READ_ONLY, 1)]));
    in_child(&[], || _ = store_in_page(prepare)).aborted_saying("which GPU node 1 may only read");
}

/// A test is linked with the mock and does not preload it, so its `munmap` is the C library's.
#[test]
fn a_kernel_faults_on_a_page_that_was_unmapped_unseen() {
    let prepare = |page, access| {
        ok(set(page, 4, [access]));
        unsafe { libc::munmap(page, PAGE) };
    };
    in_child(&[], || _ = store_in_page(prepare)).aborted_saying("which the program has unmapped");
}
