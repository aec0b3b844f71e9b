//! What a tool may count on, under each `--rocm`.
//!
//! The `rocr` suite compiles the same modules with real ROCr releases as its `runtimes`.

mod allocations;
mod arguments;
mod defects;
mod fixture;
mod handshake;
mod interception;
mod loading;
mod sdk_choice;
mod tables;
mod truth;

use hsalab_abi::Release;

use crate::sandbox::Ran;
use fixture::{CODE_OBJECT, Fixture, Runtime};

fn runtimes() -> impl Iterator<Item = Runtime> {
    Release::ALL.iter().copied().map(Runtime::mock)
}

#[test]
fn the_mock_exports_the_261_symbols_of_rocr_7_2_and_those_that_rocr_10_adds() {
    let amd = "agent_preload counted_queue_acquire counted_queue_release external_semaphore_handle_close \
        external_semaphore_handle_open image_create_v2 interop_map_buffer_with_size memory_async_batch_copy \
        queue_create queue_signal_external_semaphore queue_wait_external_semaphore signal_get_event_id \
        svm_discard_batch_async vmem_export_fabric_handle vmem_import_fabric_handle";
    let image = "create_v2 data_get_info_v2 destroy_v2 mipmap_array_get_level";
    let mut exports = fixture::exports(&hsalab::Libraries::unpack().unwrap().runtime());
    for (prefix, names) in [("hsa_amd_", amd), ("hsa_ext_image_", image)] {
        for name in names.split(' ').map(|name| format!("{prefix}{name}")) {
            assert_eq!(exports.extract_if(.., |export| *export == name).count(), 1, "{name}");
        }
    }
    assert_eq!(exports.len(), 261);
}

#[test]
fn each_tool_that_fails_is_named_with_its_reason() {
    let fixture = Fixture::new().tool("no", "announce.c", &["-DACCEPTS=false"]);
    let fixture = fixture.tool("bare", "announce.c", &["-DNO_ON_LOAD"]);
    for runtime in runtimes() {
        let ran =
            Ran::of(runtime.command(&fixture.0, "./gone  ./no ./bare").args(["./host", "init", "shut_down"]));
        let reasons = ["\"./gone\" did not load: ./gone", "returned false", "no OnLoad"];
        assert!(reasons.iter().all(|reason| ran.stderr.contains(reason)), "{ran}");
        assert_eq!(ran.stderr.lines().count(), reasons.len(), "{ran}");
        assert!(!ran.success().contains("unload no"));
    }
}

#[test]
fn a_trace_that_holds_the_runtimes_own_calls_agrees_with_the_ground_truth() {
    let Fixture(sandbox) = Fixture::new();
    sandbox
        .hsalab(&["trace", "--mock", "-o", "out", "./host", "init", "freeze", CODE_OBJECT, "shut_down"])
        .success();
    assert!(sandbox.hsalab(&["export", "out", "-f", "text"]).success().contains("hsa_signal_wait_scacquire"));
    sandbox.hsalab(&["check", "out"]).success();
}
