use super::*;
use crate::rocm10::batch_copies::{batch, listed};

#[test]
fn a_copy_past_the_size_that_was_asked_for_is_out_of_bounds_even_where_it_works() {
    let messages = [
        "hsa_amd_memory_async_copy * writes 61 bytes at offset 4 of allocation 1 of 64 bytes, created by *",
        "hsa_memory_copy * reads 8192 bytes at offset 0 of allocation 1 of 64 bytes, *",
        "hsa_amd_memory_fill * writes 68 bytes at offset 0 of allocation 1 of 64 bytes, *",
        "hsa_amd_memory_async_copy * writes 8192 bytes at offset 0 of allocation 1 of 64 bytes, *",
    ];
    finds(Misuse::CopyOutOfBounds, &messages, || unsafe {
        let program = Program::start();
        accept_faults();
        let (small, large) = (memory(&program, 64), memory(&program, 8192));
        assert_eq!(settled(copy(&program, small.add(4), large, 60)), 0);
        assert_eq!(settled(copy(&program, small.add(4), large, 61)), 0);
        assert_eq!(hsa_memory_copy(large, small, 8192), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
        assert_eq!(hsa_amd_memory_fill(small, 0, 17), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
        assert_eq!(settled(copy(&program, small, large, 8192)), 1);
    });
}

#[test]
fn a_release_that_rounds_an_allocation_up_hides_no_overrun() {
    let ended = in_child(&[("HSALAB_ROCM", "5.2")], || {
        let program = Program::start();
        let (small, large) = (memory(&program, 100), memory(&program, 200));
        assert_eq!(unsafe { hsa_memory_copy(small, large, 200) }, Status::HSA_STATUS_SUCCESS);
    });
    let said = ended.passed();
    assert!(said.contains("writes 200 bytes at offset 0 of allocation 1"), "{said}");
}

#[test]
fn a_gpu_copies_only_memory_that_it_was_given() {
    let messages = [
        "hsa_amd_memory_async_copy * reads allocation 2 of 8 bytes, * GPU node 1 has no access; call \
         hsa_amd_agents_allow_access",
        "hsa_amd_memory_async_copy * writes the program's own memory, * call hsa_amd_memory_lock",
    ];
    finds(Misuse::CopyWithoutAccess, &messages, || {
        let program = Program::start();
        let (shared, private, mut own) = (memory(&program, 8), private_memory(&program, 8), 0_u64);
        unsafe { private.cast::<u64>().write(7) };
        assert_eq!(settled(copy(&program, shared, private, 8)), 0);
        assert_eq!((settled(copy(&program, (&raw mut own).cast(), shared, 8)), own), (0, 7));
    });
}

#[test]
fn each_entry_of_a_batch_is_checked_and_needs_its_memory() {
    let run = run("", || {
        let program = Program::start();
        accept_faults();
        let [to, from, small, freed] = [64, 64, 8, 64].map(|size| memory(&program, size));
        let entries =
            [(to, from, 64), (small, from, 9), (to, private_memory(&program, 64), 64), (freed, from, 64)];
        let operation = listed(&program, &entries);
        ok(batch(&[operation]));
        ok(unsafe { hsa_amd_memory_pool_free(freed) });
        assert_eq!(settled(operation.completion_signal), 1);
    });
    let checks = Vec::from_iter(run.misuses.iter().map(|misuse| misuse.check.to_string()));
    assert_eq!(checks[..3], ["copy-out-of-bounds", "copy-without-access", "free-in-flight"]);
    let said = run.ended.passed();
    assert!(said.contains("for copy 4, submitted by hsa_amd_memory_async_batch_copy"), "{said}");
    assert!(said.contains("memory access fault by GPU node 1"), "{said}");
}
