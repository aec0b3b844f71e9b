//! A HIP call that a signal handler exits in, or jumps out of, is recorded with the HSA call that it was in.

use hsalab_formats::trace::Abandonment::{ProcessEnded, Unwound};
use hsalab_formats::trace::Record;

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain;

#[test]
fn an_abandoned_hip_call_lies_in_its_range_and_is_no_later_calls_parent() {
    for toolchain in Toolchain::HIP {
        let program = toolchain.build_with("interrupted.hip", &["-lroctx64"]);
        for (way, cause) in [("exit", ProcessEnded), ("jump", Unwound)] {
            let traced = Traced::of(&Sandbox::new(), Runtime::Mock, &[&program, way]);
            let (mut abandoned, mut range, mut later) = (Vec::new(), None, None);
            for record in &traced.records {
                match record {
                    Record::CallDetails(it) if it.abandoned == Some(cause) => {
                        abandoned.push(&traced.calls[&it.call])
                    }
                    Record::Marker(marker) => range = Some(marker.id),
                    Record::Call(call) if traced.name(call) == "hipGetDevice" => later = Some(call.parent),
                    _ => {}
                }
            }
            let [wait, synchronize] = abandoned[..] else { panic!("{toolchain:?} {way}: {abandoned:?}") };
            assert_eq!(
                [wait, synchronize].map(|call| traced.name(call)),
                ["hsa_signal_wait_scacquire", "hipStreamSynchronize"]
            );
            assert_eq!((wait.parent, synchronize.parent), (Some(synchronize.id), range));
            assert_eq!(later, (cause == Unwound).then_some(range), "{toolchain:?} {way}");
        }
    }
}
