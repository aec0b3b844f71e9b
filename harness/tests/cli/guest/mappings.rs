//! Holes between GPU allocations do not use up the process's mappings, of which Linux allows 65,530.

use super::fixture::with_program;

#[test]
fn fragmented_memory_takes_few_mappings() {
    let sandbox = with_program("fragments.c", &[]);
    for (count, pattern) in [("1000000", "later"), ("140000", "at-once"), ("70000", "locks")] {
        let ran = sandbox.hsalab(&["run", "./app", count, pattern]);
        assert_eq!(ran.stderr.contains("already freed"), pattern != "locks", "{ran}");
        let mappings: u32 = ran.success().trim().parse().unwrap();
        assert!(mappings < 10_000, "{mappings} mappings with {pattern}");
    }
}
