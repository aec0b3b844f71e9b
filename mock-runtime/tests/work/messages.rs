//! What the runtime says: about functions that it lacks, and in its log.

use std::ptr::{null, null_mut};

use hsalab_abi::Operation;
use hsalab_mock_runtime::Support;

use crate::child::in_child;
use crate::program::{hsa_status_t as Status, *};

#[test]
fn an_unsupported_function_returns_its_listed_status_and_says_so_once() {
    let ended = in_child(&[], || unsafe {
        let program = Program::start();
        let image = || hsa_ext_image_destroy(program.gpu, Default::default());
        let release = hsa_amd_spm_release(program.gpu);
        for (operation, returned, expected) in [
            (Operation::hsa_ext_image_destroy, image(), Status::HSA_STATUS_ERROR_NOT_INITIALIZED),
            (Operation::hsa_ext_image_destroy, image(), Status::HSA_STATUS_ERROR_NOT_INITIALIZED),
            (Operation::hsa_amd_spm_acquire, hsa_amd_spm_acquire(program.gpu), Status::HSA_STATUS_ERROR),
            (Operation::hsa_amd_spm_release, release, Status::HSA_STATUS_ERROR),
        ] {
            assert_eq!(returned, expected);
            assert!(
                matches!(Support::of(operation), Support::Unsupported { status, .. } if status == expected)
            );
        }
    });
    assert_eq!(ended.passed().matches("hsa_ext_image_destroy is not supported").count(), 1);
}

#[test]
fn the_log_has_the_copies_made_while_their_topic_is_on() {
    let ended = in_child(&[], || unsafe {
        let Program { cpu, gpu, .. } = &Program::start();
        let (from, mut to) = ([1_u8; 24], [0_u8; 24]);
        for topics in [0_u64, 0b01, 0b10] {
            let done = signal(1);
            ok(hsa_amd_enable_logging(topics.to_le_bytes().as_mut_ptr(), null_mut()));
            ok(hsa_amd_memory_async_copy(
                to.as_mut_ptr().cast(),
                *gpu,
                from.as_ptr().cast(),
                *cpu,
                24,
                0,
                null(),
                done,
            ));
            assert_eq!(settled(done), 0);
        }
    });
    assert_eq!(ended.passed().matches("copies 24 bytes").count(), 1);
}
