use std::time::Duration;

use hsalab_abi::Operation;
use hsalab_abi::sys::hsa_status_t;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{KernelPattern, When};

const CLEAN: &str = r#"# A small machine
[topology]
cpus = 2
gpu-memory = "64 GiB"

[costs]
latency = "5us"
kernels = { "gemm*" = "1.5 ms" }
bandwidth.host-and-device = "32 GB/s"

[[fault]]
kind = "fail-call"
call = "hsa_signal_create"
status = "HSA_STATUS_ERROR_OUT_OF_RESOURCES"
probability = 0.25

[misuse]
all = "fail"
double-free = "allow"
"#;

fn saved(bytes: &[u8]) -> Result<Config, InvalidConfig> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Config::load(&file)
}

#[test]
fn a_file_gives_its_values() {
    let config: Config = CLEAN.parse().unwrap();
    assert_eq!((config.topology().cpus, config.topology().gpu_memory), (Some(2), Some(64 << 30)));
    assert_eq!(config.costs().latency, Some(Duration::from_micros(5)));
    assert_eq!(config.costs().kernels, [(KernelPattern::matching("gemm*"), Duration::from_micros(1500))]);
    assert_eq!(config.costs().bandwidth.host_and_device, 32_000_000_000);
    let (call, status) = (Operation::hsa_signal_create, hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    assert_eq!(config.faults(), [Fault::FailCall { call, status, when: When::Probability(0.25) }]);
    assert_eq!(
        [Misuse::Leak, Misuse::DoubleFree].map(|check| config.response(check)),
        [Response::Fail, Response::Allow]
    );
}

#[test]
fn a_file_as_editors_save_it_reads_like_a_clean_one() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let latin1 = CLEAN.replace("5us", "5µs").chars().map(|letter| letter as u8).collect();
    let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes();
    for bytes in [
        windows,
        CLEAN.replace('\n', "\r").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        latin1,
    ] {
        assert_eq!(saved(&bytes), CLEAN.parse());
    }
}

#[test]
fn names_and_quantities_as_people_type_them_mean_the_same() {
    for (clean, typed) in [
        ("[topology]", "[Topology]"),
        ("cpus = 2", "CPUs = '2'"),
        ("gpu-memory", "GPU_Memory"),
        ("\"64 GiB\"", "'64gib'"),
        ("\"64 GiB\"", "'65_536 MiB'"),
        ("\"64 GiB\"", "'64G'"),
        ("\"64 GiB\"", "0x10_0000_0000"),
        ("5us", " 5 µs "),
        ("5us", "0.005 MS"),
        ("5us", "5e-6 seconds"),
        ("32 GB/s", "32000MBps"),
        ("[[fault]]", "[[Faults]]"),
        ("[[fault]]", "[fault]"),
        ("fail-call", "Fail Call"),
        ("hsa_signal_create", "HSA_SIGNAL_CREATE"),
        ("HSA_STATUS_ERROR_OUT_OF_RESOURCES", "out of resources"),
        ("\"HSA_STATUS_ERROR_OUT_OF_RESOURCES\"", "0x1008"),
        ("0.25", "'25 %'"),
        ("\"fail\"", "'FAIL'"),
    ] {
        assert_eq!(CLEAN.replace(clean, typed).parse::<Config>(), CLEAN.parse(), "{typed}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_line_and_the_nearest_valid_choice() {
    for (clean, mistake, message) in [
        ("[topology]", "[topolgy]", "line 2: unknown key \"topolgy\"; the nearest is topology"),
        ("cpus = 2", "cpus = 0", "line 3: cpus: \"0\" is too small; the least is 1"),
        ("cpus = 2", "cpus = 2\nCPUS = 3", "line 4: CPUS: cpus is given twice"),
        ("cpus = 2", "cpus = [2]", "line 3: cpus: expected a number or a string"),
        ("64 GiB", "64", "line 4: gpu-memory: \"64\" is too small; the least is 1 MiB"),
        ("64 GiB", "1,500 MB", "line 4: gpu-memory: the comma"),
        ("64 GiB", "64 GiBs", "line 4: gpu-memory: unknown unit of size \"GiBs\"; the nearest is GiB"),
        ("\"5us\"", "5", "line 7: latency: \"5\" needs a unit"),
        ("\"5us\"", "5us", "line 7: put a name, or a number with its unit, in quotes"),
        (".host-and-device", "", "line 9: bandwidth: expected a table, with keys such as within-host"),
        ("5us", "-5us", "line 7: latency: \"-5us\" is too small"),
        ("32 GB/s", "32 Gb/s", "line 9: host-and-device: \"32 Gb/s\" reads as bits"),
        ("kind", "knid", "line 12: knid: unknown key; the nearest is kind"),
        ("fail-call", "fail-cal", "line 12: kind: unknown fault \"fail-cal\"; the nearest is fail-call"),
        (
            "signal_create",
            "signal_crate",
            "line 13: call: unknown function \"hsa_signal_crate\"; the nearest is hsa_signal_create",
        ),
        ("signal_create", "signal_load_relaxed", "line 13: call: hsa_signal_load_relaxed returns no status"),
        ("ERROR_OUT_OF_RESOURCES", "SUCCESS", "line 14: status: \"HSA_STATUS_SUCCESS\" is no error"),
        ("0.25", "25", "line 15: probability: \"25\" is too large; the most is 1"),
        ("0.25", "nan", "line 15: probability: \"nan\" does not start with a number"),
        ("0.25", "0.25\nnth = 1", "line 11: a fault has nth or probability, not both"),
        ("0.25", "0.25\ndelay = '1s'", "line 16: unknown key \"delay\""),
        ("double-free", "double-fre", "line 19: unknown key \"double-fre\"; the nearest is double-free"),
    ] {
        let error = CLEAN.replace(clean, mistake).parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn absurd_sizes_and_nesting_are_refused() {
    assert!(saved(&vec![b'#'; 2 << 20]).unwrap_err().to_string().contains("longer than 1024 KiB"));
    assert!(
        saved(format!("a = {}", "[".repeat(500_000)).as_bytes()).unwrap_err().to_string().contains("line 1")
    );
}

#[test]
fn faults_from_rust_reach_a_program_unchanged_or_are_refused() {
    let kernel = KernelPattern::matching("a\"b\\c\n*");
    let faults = [
        Fault::OverlappingTimes { kernel, by: Duration::from_nanos(3), when: When::Nth(2) },
        Fault::OutOfMemory { limit: (1 << 40) + 1 },
        Fault::OffsetTimes { by: -5 },
        Fault::DriftingTimes { by: 1e-7 },
        Fault::CompleteAtExit {},
    ];
    let config = faults.iter().try_fold(Config::default(), Config::with_fault).unwrap();
    assert_eq!(Config::from_setting(&config.setting()).unwrap().faults(), faults);
    assert!(config.with_fault(&Fault::BatchedInterception { packets: 0 }).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_mutated_file_is_read_or_refused_in_one_plain_line(place in 0..CLEAN.len(), cut in 0..6_usize, text in ".{0,4}|[\\x00-\\x1f]") {
        let mutated = [&CLEAN[..place], &text, CLEAN.get(place + cut..).unwrap_or("")].concat();
        if let Err(error) = mutated.parse::<Config>() {
            prop_assert!(error.0.contains(", line ") && !error.0.contains(char::is_control), "{:?}", error);
        }
    }
}

#[test]
fn only_reads_past_lds_and_far_accesses_are_allowed_unless_the_kernel_checks_are_set() {
    use crate::Response::{Allow, Fail, Warn};
    let responses = |text: &str| {
        let config: crate::Config = text.parse().unwrap();
        crate::settings::KernelCheck::ALL.map(|check| config.kernel_response(check))
    };
    assert_eq!(responses("[misuse]\nall = 'warn'"), [Allow, Allow, Fail, Fail, Fail, Fail, Fail, Fail, Fail]);
    let set = responses("[kernels.checks]\nall = 'warn'\nlds-far-access = 'fail'\ntrap = 'allow'");
    assert_eq!(set, [Fail, Warn, Warn, Warn, Warn, Warn, Allow, Warn, Warn]);
}
