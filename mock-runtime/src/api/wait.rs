//! Waiting for one signal or several.

use std::time::Duration;

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_mock_model::{Comparison, Condition, Dependency, Need, Observed};
use hsalab_os::long_jump;

use super::arguments::{INVALID_ARGUMENT, array, output};
use super::{Call, Result, signal};
use crate::Misuse;
use crate::host::signal_block::block;
use crate::process::state::machine;
use crate::process::{calling_thread, end};
use crate::runtime::{self, Locked, lock, sanitize};
use crate::scheduler::limits::WAIT_AFTER_SHUTDOWN;

/// A timeout of more than a century is none. Programs spell that `UINT64_MAX`, and also `INT64_MAX`.
const FOR_EVER: u64 = 1 << 62;

/// What a wait for several signals returns when its time is up.
const NO_SIGNAL: u32 = u32::MAX;

/// Waits, and gives the values that met the conditions, or `None` if time ran out.
fn wait_for(call: &Call, dependencies: &[Dependency], need: Need, timeout: u64) -> Option<Observed> {
    let seen = await_values(call, dependencies, need, timeout)?;
    let met = dependencies.iter().zip(seen.iter()).filter(|(_, value)| value.is_some());
    met.for_each(|(dependency, _)| sanitize::sees(call, dependency.signal));
    Some(seen)
}

#[inline]
fn await_values(call: &Call, dependencies: &[Dependency], need: Need, timeout: u64) -> Option<Observed> {
    if let (0, Some(first)) = (timeout, dependencies.first()) {
        let first = block(first.signal);
        call.poll(first.handle().handle, || first.load() as u64);
    }
    let look = |dependency: &Dependency| {
        Some(block(dependency.signal).load()).filter(|&value| dependency.condition.is_met_by(value))
    };
    let seen = Observed::from_iter(dependencies.iter().map(look));
    if need.is_met_by(&seen) {
        return Some(seen);
    }
    if timeout == 0 {
        return None;
    }
    let timeout = (timeout < FOR_EVER).then(|| Duration::from_nanos(timeout));
    call.lock().and_then(|runtime| block_on(runtime, dependencies, need, timeout)).unwrap_or_else(|_| {
        // The runtime was shut down under this thread. HSA lets a wait end early, and the pause keeps the
        // caller's loop from spinning.
        let mut scheduler = lock::scheduler();
        let deadline = scheduler.deadline(Some(WAIT_AFTER_SHUTDOWN));
        scheduler.sleep(deadline);
        None
    })
}

fn block_on(
    mut runtime: Locked,
    dependencies: &[Dependency],
    need: Need,
    timeout: Option<Duration>,
) -> Result<Option<Observed>> {
    let wait = runtime.begin_wait(dependencies, need, timeout)?;
    // The thread may leave the wait by a jump out of a signal handler.
    let abandon = || {
        let _closed = calling_thread::gate().close();
        lock::lock_unless_held().into_iter().for_each(|mut runtime| runtime.abandon_wait(wait));
    };
    long_jump::watch(abandon, || runtime.finish_wait(wait))
}

pub(crate) fn one(
    call: &Call,
    signal: hsa_signal_t,
    condition: hsa_signal_condition_t,
    value: i64,
    timeout: u64,
    _: hsa_wait_state_t,
) -> Result<i64> {
    let signal = signal::require(call, signal);
    let condition = Condition::new(condition.into(), value);
    if condition.comparison == Comparison::Never
        && machine().is_ok_and(|machine| machine.rocm < Release::V6_4)
    {
        return Ok(0);
    }
    let seen = wait_for(call, &[Dependency { signal, condition }], Need::All, timeout);
    Ok(seen.and_then(|seen| seen[0]).unwrap_or_else(|| {
        let value = block(signal).load();
        sanitize::sees(call, signal);
        value
    }))
}

/// Waits for several signals, leaving out handles that are none, as ROCr does. Gives the position and the
/// value of each that met its condition.
///
/// # Safety
/// There must be a condition and a value for each signal.
unsafe fn several(
    call: &Call,
    signals: &[hsa_signal_t],
    conditions: *const hsa_signal_condition_t,
    values: *const i64,
    need: Need,
    timeout: u64,
) -> Result<Option<Vec<(usize, i64)>>> {
    let count = signals.len() as u32;
    // SAFETY: the caller vouches for the lengths.
    let (conditions, values) = unsafe { (array(conditions, count)?, array(values, count)?) };
    let dependency = |position: usize| {
        let condition = Condition::new(conditions[position].into(), values[position]);
        // The null signal is the way to leave a gap, so it is no misuse.
        let handle = Some(signals[position]).filter(|signal| signal.handle != 0)?;
        Some((position, Dependency { signal: signal::find(call, handle).ok()?, condition }))
    };
    let (positions, mut dependencies): (Vec<_>, Vec<_>) = (0..signals.len()).filter_map(dependency).unzip();
    end::end_if_failed();
    // ROCr gives up as soon as it comes to a condition that it does not know.
    let unknown = dependencies.iter().position(|it| it.condition.comparison == Comparison::Never);
    dependencies.truncate(unknown.map_or(usize::MAX, |index| index + 1));
    let timeout = if dependencies.is_empty() || unknown.is_some() { 0 } else { timeout };
    let seen = wait_for(call, &dependencies, need, timeout);
    if need == Need::Any && !positions.is_empty() && runtime::is_initialised() {
        report_defects_of_any(call, seen.as_ref());
    }
    let met = |seen: Observed| {
        positions.into_iter().zip(seen).filter_map(|(position, value)| Some((position, value?))).collect()
    };
    Ok(seen.map(met))
}

/// Reports what the outcome of a wait for any of some live signals would do to ROCr.
fn report_defects_of_any(call: &Call, seen: Option<&Observed>) {
    let site = call.site;
    match seen.and_then(|seen| seen.iter().position(Option::is_some)) {
        Some(0) => {}
        Some(position) => {
            let what = format_args!(
                "{site} is met by its signal at position {position}; ROCr stores the value at that position of a \
                 heap block with room for one"
            );
            call.report_defect(Misuse::WaitAnyOverrun, what);
        }
        None => {
            let what = format_args!(
                "{site} ends with no signal met; ROCr looks up position {NO_SIGNAL} in its list of signals, and crashes"
            );
            call.report_defect(Misuse::WaitAnyTimeout, what);
        }
    }
}

#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn any(
    call: &Call,
    count: u32,
    signals: *const hsa_signal_t,
    conditions: *const hsa_signal_condition_t,
    values: *const i64,
    timeout: u64,
    _: hsa_wait_state_t,
    satisfying_value: *mut i64,
) -> Result<u32> {
    // SAFETY: the caller gives arrays of this length, and a place for the value or null.
    unsafe {
        let met = several(call, array(signals, count)?, conditions, values, Need::Any, timeout)?;
        let first = met.and_then(|met| met.first().copied());
        if let Some(value) = reported_value(array(signals, count)?, first)
            && !satisfying_value.is_null()
        {
            satisfying_value.write(value);
        }
        Ok(first.map_or(NO_SIGNAL, |(position, _)| position as u32))
    }
}

/// ROCr 6.4 to 7.2 report the value only if their first signal is the one that was met, and otherwise 0.
fn reported_value(signals: &[hsa_signal_t], met: Option<(usize, i64)>) -> Option<i64> {
    let loses_values = machine().is_ok_and(|it| (Release::V6_4..=Release::V7_2).contains(&it.rocm));
    match signals.iter().position(|signal| signal.handle != 0) {
        Some(first) if loses_values && met.is_none_or(|(position, _)| position != first) => Some(0),
        _ => met.map(|(_, value)| value),
    }
}

#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn all(
    call: &Call,
    count: u32,
    signals: *const hsa_signal_t,
    conditions: *const hsa_signal_condition_t,
    values: *const i64,
    timeout: u64,
    _: hsa_wait_state_t,
    satisfying_values: *mut i64,
) -> Result<u32> {
    // SAFETY: the caller gives arrays of this length, of which the last may be null.
    unsafe {
        let met = several(call, array(signals, count)?, conditions, values, Need::All, timeout)?;
        if !satisfying_values.is_null() {
            satisfying_values.write_bytes(0, count as usize);
            met.iter().flatten().for_each(|&(position, value)| satisfying_values.add(position).write(value));
        }
        Ok(if met.is_some() { 0 } else { NO_SIGNAL })
    }
}

pub(crate) unsafe fn create_group(
    call: &Call,
    signal_count: u32,
    signals: *const hsa_signal_t,
    consumer_count: u32,
    consumers: *const hsa_agent_t,
    group: *mut hsa_signal_group_t,
) -> Result {
    // SAFETY: the caller gives arrays of these lengths, and a place for the group.
    let (signals, consumers, group) =
        unsafe { (array(signals, signal_count)?, array(consumers, consumer_count)?, output(group)?) };
    if signals.is_empty() {
        return Err(INVALID_ARGUMENT);
    }
    let mut runtime = call.lock()?;
    signals.iter().try_for_each(|&signal| signal::find(call, signal).map(drop))?;
    consumers.iter().try_for_each(|&agent| runtime.platform.agent(call, agent).map(drop))?;
    let handle = runtime.signals.create_group(call, signals);
    group.write(hsa_signal_group_t { handle });
    Ok(())
}

pub(crate) fn destroy_group(call: &Call, group: hsa_signal_group_t) -> Result {
    call.lock()?.signals.destroy_group(call, group.handle)
}

pub(crate) unsafe fn any_in_group(
    call: &Call,
    group: hsa_signal_group_t,
    conditions: *const hsa_signal_condition_t,
    values: *const i64,
    state: hsa_wait_state_t,
    signal: *mut hsa_signal_t,
    value: *mut i64,
) -> Result {
    let signals = call.lock()?.signals.group(call, group.handle)?;
    // SAFETY: the caller gives a condition and a value for each signal, and places for the results.
    unsafe {
        let signal = output(signal)?;
        let position =
            any(call, signals.len() as u32, signals.as_ptr(), conditions, values, u64::MAX, state, value)?;
        signal.write(*signals.get(position as usize).ok_or(INVALID_ARGUMENT)?);
    }
    Ok(())
}
