use super::*;

const WILD: hsa_signal_t = hsa_signal_t { handle: 0x1240 };

#[test]
fn repeats_are_all_recorded_but_only_the_first_ten_are_shown() {
    let run = run("", || {
        let _program = Program::start();
        (0..25).for_each(|_| _ = unsafe { hsa_signal_destroy(WILD) });
        at_exit();
    });
    let calls = Vec::from_iter(run.misuses.iter().map(|misuse| misuse.call.unwrap().ordinal));
    assert_eq!(calls, Vec::from_iter(2..27));
    let stderr = run.ended.passed();
    assert_eq!((stderr.matches("was given").count(), stderr.lines().count()), (10, 12), "{stderr}");
    assert!(stderr.ends_with("foreign-handle was found 25 times, of which 10 were shown\n"), "{stderr}");
}

#[test]
fn a_failure_keeps_what_the_program_had_printed() {
    let run = run("all = 'fail'", || unsafe {
        let _program = Program::start();
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::puts(c"printed before".as_ptr());
        let _ = hsa_signal_destroy(WILD);
        libc::puts(c"printed after".as_ptr());
    });
    let output = run.ended.stderr;
    assert!(output.contains("printed before") && !output.contains("printed after"), "{output}");
}

#[test]
fn a_tools_mistakes_say_whose_they_are() {
    type Writer = hsa_amd_queue_intercept_packet_writer;
    unsafe extern "C" fn blunder(_: *const c_void, _: u64, _: u64, _: *mut c_void, write: Writer) {
        let _ = unsafe { hsa_signal_destroy(WILD) };
        unsafe { write.unwrap()([barrier(WILD)].as_ptr().cast(), 1) };
    }
    let messages = [
        "a tool's hsa_signal_destroy was given 0x1240, which is no signal",
        "a tool's packet for packet 0 of queue 1, * names 0x1240, which is no signal",
    ];
    finds(Misuse::ForeignHandle, &messages, || {
        let program = Program::start();
        accept_faults();
        let queue = tolerant_queue(&program);
        ok(unsafe { hsa_amd_queue_intercept_register(queue.0, Some(blunder), null_mut()) });
        queue.submit(barrier(NO_SIGNAL));
    });
}

#[test]
fn the_manual_has_a_row_for_each_check_with_its_default() {
    let page = include_str!("../../../../docs/reference/misuse.md");
    for &check in Misuse::ALL {
        let default = format!("{:?}", Machine::default().config.response(check)).to_lowercase();
        let is_its_row =
            |row: &str| row.starts_with(&format!("| `{check}` |")) && row.contains(&format!("| {default} |"));
        assert!(page.lines().any(is_its_row), "{check}");
    }
}
