//! A program finds the simulated machine in `/sys`.

use std::collections::BTreeSet;

use hsalab::{Launch, Machine};

use crate::sandbox::{Ran, Sandbox};

#[test]
fn a_constructor_finds_the_nodes_and_they_are_the_agents() {
    let sandbox = Sandbox::new();
    sandbox.compile_program("app", &[&format!("{}/topology.c", super::SOURCES)]);
    for way in [&["run"][..], &["trace", "--mock"]] {
        let output = sandbox.hsalab(&[way, &["--gpu", "mi300x", "--gpus", "2", "./app"]].concat()).success();
        assert_eq!(
            output,
            "3 nodes\n/sys/devices/pci0000:26/0000:26:00.0\n/sys/devices/pci0000:46/0000:46:00.0\n"
        );
    }
}

#[test]
fn a_child_that_never_calls_hsa_sees_the_machine_that_its_variables_name() {
    let script = "cd /sys/class/kfd/kfd/topology/nodes && cat 1/name
        HSALAB_GPU=mi300x cat /sys/class/kfd/kfd/topology/nodes/1/name /sys/class/drm/renderD128/device/vendor";
    let mut command = Launch::new().mock(Machine::default()).command("sh").unwrap();
    assert_eq!(Ran::of(command.args(["-c", script])).success(), "gfx90a\ngfx942\n0x1002\n");
}

#[test]
fn the_gpus_are_listed_beside_the_hosts_pci_devices() {
    const DEVICES: &str = "/sys/bus/pci/devices/";
    let hosts = std::fs::read_dir(DEVICES).into_iter().flatten().map(|entry| entry.unwrap().file_name());
    let mut expected = BTreeSet::from_iter(hosts.map(|name| name.into_string().unwrap()));
    expected.insert("0000:26:00.0".to_owned());
    let listed = Sandbox::new().hsalab(&["run", "ls", DEVICES]).success();
    assert_eq!(BTreeSet::from_iter(listed.lines().map(String::from)), expected);
}
