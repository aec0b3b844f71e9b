//! Reads the counts in a profile of valgrind's callgrind.

use crate::Fallible;

/// Makes valgrind write what [`Counts::parse`] reads. Without fair scheduling, a thread that spins holds up the rest for minutes.
pub(crate) const FLAGS: [&str; 5] =
    ["-q", "--tool=callgrind", "--fair-sched=yes", "--compress-strings=no", "--compress-pos=no"];

const TRACER: &str = "libhsalab_tracer";
const RUNTIME: &str = "libhsa-runtime64";
const ALLOCATORS: [&str; 6] = ["malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "memalign"];
/// The same for its private heap, as their names end.
const OWN_ALLOCATORS: [&str; 2] = ["GlobalAlloc>::alloc", "GlobalAlloc>::realloc"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub(crate) instructions: u64,
    /// The tracer's own on every thread, and those of the system's libraries when it calls them.
    pub(crate) in_tracer: u64,
    /// The tracer's calls of the allocator.
    pub(crate) tracers_allocations: u64,
}

/// A call, whose cost is on the line after it.
#[derive(Default)]
struct Callee<'a> {
    /// Absent if it is the caller's.
    object: Option<&'a str>,
    function: &'a str,
    calls: Option<u64>,
}

impl Counts {
    pub(crate) fn parse(profile: &str) -> Fallible<Self> {
        let (mut counts, mut object, mut callee) = (Self::default(), "", Callee::default());
        for line in profile.lines() {
            match line.split_once('=') {
                Some(("ob", name)) => object = name,
                Some(("cob", name)) => callee.object = Some(name),
                Some(("cfn", name)) => callee.function = name,
                Some(("calls", words)) => callee.calls = Some(number(words, 0)?),
                None if line.starts_with(|first: char| first.is_ascii_digit()) => {
                    counts.add(object, &std::mem::take(&mut callee), number(line, 1)?);
                }
                _ => {}
            }
        }
        if counts.instructions == 0 { Err("callgrind counted no instruction".into()) } else { Ok(counts) }
    }

    fn add(&mut self, object: &str, callee: &Callee, instructions: u64) {
        let is_tracers = object.contains(TRACER);
        let Some(calls) = callee.calls else {
            self.instructions += instructions;
            self.in_tracer += if is_tracers { instructions } else { 0 };
            return;
        };
        if is_tracers && callee.object.is_some_and(|it| !it.contains(TRACER) && !it.contains(RUNTIME)) {
            self.in_tracer += instructions;
        }
        // A name may go on with a version or with a depth of recursion.
        let name = callee.function.split(['@', '\'']).next().unwrap_or_default();
        if is_tracers && (ALLOCATORS.contains(&name) || OWN_ALLOCATORS.iter().any(|end| name.ends_with(end)))
        {
            self.tracers_allocations += calls;
        }
    }
}

fn number(line: &str, position: usize) -> Fallible<u64> {
    let word = line.split(' ').nth(position).and_then(|word| word.parse().ok());
    word.ok_or_else(|| format!("callgrind wrote {line:?}, where a number was expected").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tracer_is_charged_for_itself_and_the_c_library_but_not_for_the_runtime() {
        let profile = "version: 1\nsummary: 1\n\
            ob=/x/libhsalab_tracer.so\nfn=hook\n7 1\ncfn=inner\ncalls=1 9 \n7 20\n\
            cfn=<hsalab_os::heap::PrivateHeap as core::alloc::global::GlobalAlloc>::alloc\ncalls=3 9 \n7 0\n\
            cob=/x/libhsa-runtime64.so.1\ncfn=store\ncalls=1 0 \n8 300\n\
            cob=/x/libc.so.6\ncfi=malloc.c\ncfn=malloc\ncalls=2 5 \n8 4000\nfn=inner\n9 20\n\
            ob=/x/libhsa-runtime64.so.1\nfn=store\n0 250\ncob=/x/libc.so.6\ncfn=malloc\ncalls=1 5 \n0 50\n\
            ob=/x/libc.so.6\nfn=malloc\n5 4050\n";
        let counts = Counts { instructions: 4321, in_tracer: 4021, tracers_allocations: 5 };
        assert_eq!(Counts::parse(profile).unwrap(), counts);
    }

    #[test]
    fn an_empty_or_broken_profile_is_no_count_of_zero() {
        assert!(Counts::parse("version: 1\n").is_err());
        assert!(Counts::parse("fn=main\n7 1\n8\n").is_err());
    }
}
