//! The runtime that test bodies run on: the mock, or the installed one with the `real-hw` feature.

use std::sync::LazyLock;
use std::time::Duration;

use hsalab::scenario::report::Fact;
use hsalab::scenario::{Gpu, Outcome, Player, Scenario};
use hsalab::{Libraries, Machine, Threads};
use proptest::prelude::*;

const REAL: bool = cfg!(feature = "real-hw");
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// How far a device's times may stray from the host's and from each other, in nanoseconds.
pub const SLACK: u64 = if REAL { 1_000_000 } else { 0 };

/// How many GPUs scenarios may use.
pub fn gpus() -> usize {
    static GPUS: LazyLock<usize> = LazyLock::new(|| {
        let mut on_second = Scenario::new();
        on_second.queue(Gpu(1));
        if player(0).play(&on_second).unwrap().is_success() { 2 } else { 1 }
    });
    *GPUS
}

/// Seeds for the mock. Hardware brings its own variety.
pub fn seeds() -> impl Strategy<Value = u64> {
    0..1000u64
}

/// The mock, with or without `real-hw`, for tests that need its ground truth or its times. Threads take turns
/// inside the tracer too.
pub fn mock(seed: u64) -> Player {
    Player::mock(Machine::default()).gpus(2).seed(seed).threads(Threads::Fine).time_limit(TIME_LIMIT)
}

pub fn player(seed: u64) -> Player {
    if REAL { Player::installed().time_limit(TIME_LIMIT) } else { mock(seed) }
}

/// For a test of races. Only threads that run side by side can meet between two of the tracer's atomic operations.
pub fn racing_players() -> Vec<Player> {
    if REAL { vec![player(0)] } else { vec![mock(0), mock(0).threads(Threads::Parallel)] }
}

/// Plays a scenario that must succeed, on a [`player`], and makes sure that the right runtime answered.
#[track_caller]
pub fn play(player: &Player, scenario: &Scenario) -> Outcome {
    let outcome = succeed(player, scenario);
    let on_mock = outcome.report().runtime() == Some(&Libraries::unpack().unwrap().runtime());
    assert_eq!(on_mock, !REAL, "{:?} answered", outcome.report().runtime());
    outcome
}

#[track_caller]
pub fn succeed(player: &Player, scenario: &Scenario) -> Outcome {
    let outcome = player.play(scenario).unwrap();
    outcome.assert_success();
    let loss = outcome.report().facts().find(|fact| matches!(fact, Fact::Delivered { lost: 1.., .. }));
    assert_eq!(loss, None, "a context lost records");
    outcome
}
