//! Running a process, and what that cost.

use std::ffi::OsString;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use hsalab::child::Capture;

use crate::Fallible;

/// How much of the end of a process's output is kept, in bytes.
const KEPT: u64 = 1 << 20;

/// A process that has succeeded. Its costs include the children that it waited for.
pub struct Finished {
    /// Its stdout and stderr, mixed.
    pub output: String,
    /// From its start to its end.
    pub wall_time: Duration,
    /// User and system time.
    pub processor_time: Duration,
    /// The peak resident memory of the largest process.
    pub peak_megabytes: f64,
}

impl Finished {
    /// The numbers on the first line of output that has `label` before them.
    pub fn numbers_after<const N: usize>(&self, label: &str) -> Fallible<[f64; N]> {
        let numbers = |line: &str| {
            let words = line.strip_prefix(label)?.strip_prefix(' ')?.split(' ');
            words.map(|word| word.parse().ok()).collect::<Option<Vec<f64>>>()?.try_into().ok()
        };
        self.output.lines().find_map(numbers).ok_or_else(|| format!("no {label} in {:?}", self.output).into())
    }
}

/// Runs a command whose cost is of no interest, and gives its stdout.
pub(crate) fn output_of(command: &mut Command) -> Fallible<String> {
    let output = command.output().map_err(|error| cannot_run(command, &error))?;
    require_success(command, output.status, &String::from_utf8_lossy(&output.stderr))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a command on two cores, which is what the targets are stated for.
pub fn measure(command: &mut Command) -> Fallible<Finished> {
    let capture = Capture::new()?;
    finish(command.stdout(capture.stdio()?), capture)
}

/// The same for a command whose stdout is too large to keep.
pub fn measure_into(command: &mut Command, stdout: Stdio) -> Fallible<Finished> {
    finish(command.stdout(stdout), Capture::new()?)
}

fn finish(command: &mut Command, capture: Capture) -> Fallible<Finished> {
    // SAFETY: the function makes only system calls, as it must after a fork.
    unsafe { command.stdin(Stdio::null()).stderr(capture.stdio()?).pre_exec(keep_to_two_cores) };
    let start = Instant::now();
    let child = command.spawn().map_err(|error| cannot_run(command, &error))?;
    let (status, usage) = reap(child.id())?;
    let (wall_time, output) = (start.elapsed(), capture.tail(KEPT)?);
    require_success(command, status, &output)?;
    let times =
        [usage.ru_utime, usage.ru_stime].map(|it| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000));
    let peak_megabytes = usage.ru_maxrss as f64 * 1024.0 / 1e6;
    Ok(Finished { output, wall_time, processor_time: times.iter().sum(), peak_megabytes })
}

fn reap(child: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    let (mut status, mut usage) = (0, MaybeUninit::uninit());
    // SAFETY: both pointers are valid, and a call that succeeds fills `usage`.
    unsafe {
        match libc::wait4(child as libc::pid_t, &mut status, 0, usage.as_mut_ptr()) {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok((ExitStatus::from_raw(status), usage.assume_init())),
        }
    }
}

/// The words that pin the program after them to one of the cores that [`measure`] leaves it.
pub(crate) fn pinning() -> Fallible<Vec<OsString>> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let first =
        cores.and_then(|cores| cores.trim().split([',', '-']).next()).ok_or("Linux lists no cores")?;
    Ok(["taskset", "-c", first].map(OsString::from).into())
}

fn keep_to_two_cores() -> io::Result<()> {
    // SAFETY: zeros are an empty set, each call is given the set's size, and every core's number lies within it.
    unsafe {
        let (mut allowed, mut kept): (libc::cpu_set_t, libc::cpu_set_t) = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed);
        let cores = (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &allowed));
        cores.take(2).for_each(|core| libc::CPU_SET(core, &mut kept));
        match libc::sched_setaffinity(0, size_of_val(&kept), &kept) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn cannot_run(command: &Command, error: &io::Error) -> String {
    format!("cannot run {}: {error}", command.get_program().display())
}

fn require_success(command: &Command, status: ExitStatus, messages: &str) -> Fallible<()> {
    let program = command.get_program().display();
    if status.success() {
        Ok(())
    } else {
        Err(format!("{program} ended with {status}: {}", messages.trim()).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_taken_from_the_line_that_has_only_them_after_the_label() {
        let script = "echo 'saxpy ok'; echo 'saxpy2 1 1'; echo 'saxpy 2.5 4' >&2";
        let finished = measure(Command::new("sh").args(["-c", script])).unwrap();
        assert_eq!(finished.numbers_after("saxpy").unwrap(), [2.5, 4.0]);
        assert!(finished.numbers_after::<1>("saxpy").is_err());
    }

    #[test]
    fn a_process_that_fails_gives_its_words_and_no_figures() {
        let failure = measure(Command::new("sh").args(["-c", "echo why; exit 3"])).err().unwrap();
        assert_eq!(failure.to_string(), "sh ended with exit status: 3: why");
    }
}
