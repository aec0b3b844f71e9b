//! The endings of the `cli` suite on real ROCr, and ranks under `mpirun`.

#[path = "../cli/exits/cases.rs"]
mod cases;
#[path = "../cli/exits/fixture.rs"]
mod fixture;
#[path = "../cli/exits/misbehaving.rs"]
mod misbehaving;

use crate::sandbox::HSALAB;
use crate::{ON_ROCR, REAL_RELEASES};
use fixture::Fixture;

/// Four ranks that talk over shared memory and loopback alone.
const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe -np 4 --host localhost:4 --mca plm isolated \
                      --mca btl self,vader --mca oob_tcp_if_include lo";

fn tracers() -> Vec<Vec<&'static str>> {
    REAL_RELEASES.map(|release| vec![ON_ROCR, release, HSALAB, "trace"]).into()
}

#[test]
fn four_ranks_share_one_folder_with_mpirun_inside_or_outside() {
    let fixture = Fixture::new();
    for tracer in tracers().into_iter().chain([vec![HSALAB, "trace", "--mock"]]) {
        let outside = Vec::from_iter(MPIRUN.split(' ').chain(tracer.iter().copied()));
        for (tracer, inside) in [(&outside, String::new()), (&tracer, format!("{MPIRUN} "))] {
            let ran = fixture.run(tracer, &format!("{inside}./endings init work"));
            assert_eq!(ran.code, Some(0), "{ran}");
            fixture.assert_holds(&ran, &[cases::EXITED; 4]);
        }
    }
}

#[test]
fn an_exception_from_a_callback_reaches_the_programs_catch_and_is_recorded() {
    let program = misbehaving::Misbehaving::built_with(&["c++", "-xc++"]);
    let launchers = [tracers(), vec![vec![HSALAB, "trace", "--mock"], vec![HSALAB, "run"]]].concat();
    program.expect_callbacks_to_be_left(&launchers, &misbehaving::CALLBACKS);
}
