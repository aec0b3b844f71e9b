//! A thread with a stack of 16 KiB can use the mock.

use super::fixture::{CODE_OBJECT, WAYS, with_program};

#[test]
fn the_smallest_stack_is_enough_from_hsa_init_to_any_end() {
    for way in WAYS {
        for end in ["return", "exit", "_exit", "pthread_exit"] {
            // A fortified `longjmp` refuses to go down the stack.
            let sandbox = with_program("small_stack.c", &["-O1", "-D_FORTIFY_SOURCE=2"]);
            let ran = sandbox.hsalab(&[way, &["./app", CODE_OBJECT, end]].concat());
            assert_eq!(ran.success(), "done\n");
            if way.contains(&"trace") {
                sandbox.hsalab(&["check", "out"]).success();
            }
        }
    }
}
