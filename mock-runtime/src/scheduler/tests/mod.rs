//! The scheduler's rules, on a fake host whose clock moves only when the watchdog sleeps. The durations here are written out
//! as the manual gives them, and are not taken from `limits`.

mod deadlocks;
mod fake_host;
mod host_clock;
mod kernels;
mod order;
mod peers;
mod waits;
mod watchdog;
