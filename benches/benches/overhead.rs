//! What tracing adds to a call and to a dispatch, with no need of ROCm. Compare each row with `untraced` and
//! `floor` from the same run.

mod sampling;

use hsalab_benches::scenarios::{self, Tracing::*};
use hsalab_benches::{CALLS, DISPATCHES};
use sampling::Sampler;

fn main() {
    let mut sampler = Sampler::from_arguments();
    let name = |tracing| format!("{tracing:?}").to_lowercase();
    for tracing in [Untraced, Floor, Unswapped, Stopped, Callback, Buffered, File] {
        sampler.bench("call", &name(tracing), CALLS, |count| scenarios::calls(tracing, 1, count * CALLS));
    }
    for tracing in [Floor, File] {
        sampler.bench("call-on-two-threads", &name(tracing), 2 * CALLS, |count| {
            scenarios::calls(tracing, 2, count * CALLS)
        });
    }
    for tracing in [Untraced, Stopped, Buffered, File] {
        sampler.bench("dispatch", &name(tracing), DISPATCHES, |count| {
            scenarios::dispatches(tracing, count * DISPATCHES)
        });
    }
}
