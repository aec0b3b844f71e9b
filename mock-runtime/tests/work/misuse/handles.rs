use super::*;
use crate::code_objects::{GFX90A, deserialize, load};

#[test]
fn a_stale_handle_is_named_with_the_calls_that_created_and_destroyed_it() {
    let messages = [
        "hsa_amd_signal_value_pointer (call 4 of thread 1) was given signal 1, created by hsa_signal_create \
         (call 2 of thread 1) and destroyed by hsa_signal_destroy (call 3 of thread 1)",
        "hsa_queue_inactivate * queue 1, created by hsa_queue_create * destroyed by hsa_queue_destroy *",
        "hsa_executable_freeze * executable 1, created by hsa_executable_create_alt * by hsa_executable_destroy *",
        "hsa_memory_copy * reads allocation 1 of 64 bytes, created by * freed by hsa_memory_free *",
    ];
    finds(Misuse::StaleHandle, &messages, || unsafe {
        let program = Program::start();
        let signal = signal(0);
        ok(hsa_signal_destroy(signal));
        assert_eq!(
            hsa_amd_signal_value_pointer(signal, &mut null_mut()),
            Status::HSA_STATUS_ERROR_INVALID_SIGNAL
        );
        let (queue, executable, freed) = (program.queue(), load(&program, GFX90A).0, memory(&program, 64));
        ok(hsa_queue_destroy(queue.0));
        assert_eq!(hsa_queue_inactivate(queue.0), Status::HSA_STATUS_ERROR_INVALID_QUEUE);
        ok(hsa_executable_destroy(executable));
        assert_eq!(hsa_executable_freeze(executable, null()), Status::HSA_STATUS_ERROR_INVALID_EXECUTABLE);
        ok(hsa_memory_free(freed));
        let status = hsa_memory_copy(memory(&program, 8), freed.add(8), 8);
        assert_eq!(status, Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
    });
}

#[test]
fn a_handle_from_before_a_shutdown_is_stale() {
    finds(Misuse::StaleHandle, &["* queue 1, * destroyed by hsa_shut_down *"], || {
        let queue = Program::start().queue();
        let _program = Program::start();
        assert_eq!(unsafe { hsa_queue_inactivate(queue.0) }, Status::HSA_STATUS_ERROR_INVALID_QUEUE);
    });
}

#[test]
fn a_foreign_handle_is_named_with_what_it_really_is() {
    let messages = [
        "hsa_signal_destroy (call 2 of thread 1) was given 0x1234, which is no signal",
        "hsa_signal_destroy * which is no signal but queue 1, created by hsa_queue_create *",
        "hsa_executable_destroy * which is no executable but a handle of the kind \"agent\"",
        "hsa_memory_free * which is no allocation",
    ];
    finds(Misuse::ForeignHandle, &messages, || unsafe {
        let program = Program::start();
        let destroy = |handle| hsa_signal_destroy(hsa_signal_t { handle });
        assert_eq!(destroy(0x1234), Status::HSA_STATUS_ERROR_INVALID_SIGNAL);
        assert_eq!(destroy(0), Status::HSA_STATUS_ERROR_INVALID_ARGUMENT);
        assert_eq!(destroy(program.queue().0 as u64), Status::HSA_STATUS_ERROR_INVALID_SIGNAL);
        let agent = hsa_executable_t { handle: program.gpu.handle };
        assert_eq!(hsa_executable_destroy(agent), Status::HSA_STATUS_ERROR_INVALID_EXECUTABLE);
        assert_eq!(hsa_memory_free(memory(&program, 64).add(8)), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
    });
}

#[test]
fn freeing_or_destroying_twice_names_both_calls() {
    let messages = [
        "hsa_amd_memory_pool_free * allocation 1 of 64 bytes, * already freed by hsa_amd_memory_pool_free *",
        "hsa_signal_destroy * signal 1, * already destroyed by hsa_signal_destroy *",
        "hsa_queue_destroy * queue 1, * already destroyed by hsa_queue_destroy *",
        "hsa_signal_group_destroy * signal group 1, * already destroyed by *",
        "hsa_code_object_destroy * code object 1, * already destroyed by *",
        "hsa_executable_destroy * executable 1, * already destroyed by *",
    ];
    finds(Misuse::DoubleFree, &messages, || unsafe {
        let program = Program::start();
        let twice = |end: &dyn Fn() -> Status, second| {
            assert_eq!([end(), end()], [Status::HSA_STATUS_SUCCESS, second])
        };
        let (memory, signal, queue, mut group) =
            (memory(&program, 64), signal(0), program.queue(), Default::default());
        ok(hsa_signal_group_create(1, &signal, 1, &program.cpu, &mut group));
        let (object, executable) = (deserialize(GFX90A), load(&program, GFX90A).0);
        twice(&|| hsa_amd_memory_pool_free(memory), Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
        twice(&|| hsa_signal_destroy(signal), Status::HSA_STATUS_SUCCESS);
        twice(&|| hsa_queue_destroy(queue.0), Status::HSA_STATUS_ERROR_INVALID_QUEUE);
        twice(&|| hsa_signal_group_destroy(group), Status::HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP);
        twice(&|| hsa_code_object_destroy(object), Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
        twice(&|| hsa_executable_destroy(executable), Status::HSA_STATUS_ERROR_INVALID_EXECUTABLE);
    });
}

#[test]
fn a_function_without_a_status_stops_at_a_stale_handle_even_if_that_is_allowed() {
    let program = || unsafe {
        let (_program, signal) = (Program::start(), signal(0));
        ok(hsa_signal_destroy(signal));
        hsa_signal_store_relaxed(signal, 1);
    };
    for (section, messages) in [("all = 'allow'", &[][..]), ("", &["hsa_signal_store_relaxed * signal 1, *"])]
    {
        let run = run(section, program);
        run.reported("warning", Misuse::StaleHandle, messages);
        run.ended.aborted_saying("a bad handle that it cannot refuse");
    }
}

#[test]
fn the_last_shutdown_lists_what_the_program_left_alive() {
    let messages = [
        "hsa_shut_down * finds executable 1, created by hsa_executable_create_alt *, still alive",
        "hsa_shut_down * finds signal 2, created by hsa_signal_create (call 4 of thread 1), still alive",
        "hsa_shut_down * finds queue 1, created by hsa_queue_create *, still alive",
        "hsa_shut_down * finds allocation 1 of 64 bytes, created by hsa_amd_memory_pool_allocate *, still alive",
    ];
    finds(Misuse::Leak, &messages, || unsafe {
        let program = Program::start();
        ok(hsa_signal_destroy(signal(0)));
        let _ = (signal(0), program.queue(), memory(&program, 64), load(&program, GFX90A));
        ok(hsa_init());
        ok(hsa_shut_down());
        drop(program);
        drop(Program::start());
    });
}
