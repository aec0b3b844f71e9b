//! The scheduler's rules, on a fake host whose clock moves only when a thread sleeps. The durations here are written out
//! as the manual gives them, and are not taken from `limits`.

mod calls;
mod deadlocks;
mod fake_host;
mod host_clock;
mod kernels;
mod turns;
mod waits;
mod watchdog;
