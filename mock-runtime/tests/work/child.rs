//! Runs a test's body in a process of its own, for one that needs settings, reads stderr or ends in an abort.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

const MARK: &str = "IS_TEST_CHILD";

pub struct Ended {
    pub status: ExitStatus,
    pub stderr: String,
}

pub fn is_child() -> bool {
    std::env::var_os(MARK).is_some()
}

/// Starts the running test again with more variables, and runs `body` there.
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> Ended {
    if is_child() {
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        body();
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    let output = command.env(MARK, "1").envs(variables.iter().copied()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    Ended { status: output.status, stderr: String::from_utf8_lossy(&output.stderr).into_owned() }
}

impl Ended {
    /// The stderr of a child that must have passed.
    #[track_caller]
    pub fn passed(self) -> String {
        assert!(self.status.success(), "{}\n{}", self.status, self.stderr);
        self.stderr
    }

    #[track_caller]
    pub fn aborted_saying(self, words: &str) {
        assert_eq!(self.status.signal(), Some(libc::SIGABRT), "{}", self.stderr);
        assert!(self.stderr.contains(words), "{}", self.stderr);
    }
}
