//! What the libraries allocate moves none of the program's memory.

use std::fs;

use hsalab_formats::Folder;
use hsalab_formats::truth::{Reader, Record};

use super::fixture::{CODE_OBJECT, with_program};

#[test]
fn a_programs_addresses_are_the_same_traced_and_untraced_whatever_the_folder() {
    let sandbox = with_program("addresses.c", &[]);
    let long = "long".repeat(40);
    let config = format!("{long}.toml");
    fs::write(sandbox.path(&config), "[topology]\ngpus = 1").unwrap();
    let addresses =
        |options: &[&str]| sandbox.hsalab(&[options, &["--", "./app", CODE_OBJECT]].concat()).success();

    let untraced = addresses(&["run"]);
    assert!(untraced.contains("in a second runtime: 0x"));
    for options in [
        &["run", "-o", "a"][..],
        &["run", "--config", &config],
        &["trace", "--mock", "-o", "b"],
        &["trace", "--mock", "--args", "-o", &long],
    ] {
        let other = addresses(options);
        assert_eq!(
            untraced.lines().zip(other.lines()).find(|(first, second)| first != second),
            None,
            "{options:?}"
        );
        assert_eq!(other.len(), untraced.len());
    }
}

#[test]
fn the_census_counts_the_tracers_private_heap() {
    let sandbox = with_program("addresses.c", &[]);
    let heap_bytes = |options: &[&str], folder| {
        sandbox.hsalab(&[options, &["-o", folder, "--", "./app", CODE_OBJECT]].concat()).success();
        let folder = Folder::open(sandbox.path(folder)).unwrap();
        let mut records = Reader::open(folder.processes()[0].truth.as_ref().unwrap()).unwrap();
        records.find_map(|record| match record.unwrap() {
            Record::Census(census) => Some(census.heap_bytes),
            _ => None,
        })
    };
    let both = heap_bytes(&["run"], "a").unwrap().zip(heap_bytes(&["trace", "--mock"], "b").unwrap());
    // A thread's ring of calls alone is larger. An old glibc gives no figure.
    assert!(both.is_none_or(|(untraced, traced)| traced > untraced + (128 << 10)), "{both:?}");
}

/// Without a limit on the stack, Linux maps a thread's arena below the heap.
#[test]
fn a_first_call_on_another_thread_does_not_take_that_threads_arena() {
    let sandbox = with_program("small_stack.c", &[]);
    let script = r#"ulimit -s hard && ulimit -v 3000000 && exec ./app "$0" return"#;
    assert_eq!(sandbox.hsalab(&["run", "bash", "-c", script, CODE_OBJECT]).success(), "done\n");
}
