//! Has the program's heap go on from a round address, with no free block behind it.
//!
//! HIP copies every environment variable just before it calls `hsa_init`, and frees the copies. `malloc` would hand those
//! blocks out again, so each later address would depend on the environment: on the tracer's settings, on the output
//! folder's name, and on the shell in which a run is replayed.

use std::hint::black_box;

/// Far more than two environments differ by.
const ROUND: usize = 4 << 20;
/// `malloc` takes up to twice this much from the heap, and maps anything larger apart.
const PIECE: usize = 64 << 10;
/// The size and the alignment of an arena of a thread's.
const THREAD_ARENA: usize = 64 << 20;
/// The sizes that glibc keeps in lists of their own, from which it serves no other size.
const CACHED_SIZES: usize = 64;
/// What glibc adds to the size of a block, and what it rounds the sum up to.
const OVERHEAD: usize = 8;
const ALIGNMENT: usize = 16;
const SMALLEST: usize = 32;

/// Takes every free block of the calling thread's arena, and that arena's end up to a round address, for ever. Few of those
/// pages are touched. `malloc` must be glibc's.
pub(crate) fn level() {
    // SAFETY: none of these has a precondition. `keepcost` is the size of the free block at the main arena's end.
    let main_blocks = unsafe {
        libc::malloc_trim(0);
        libc::getauxval(libc::AT_PHDR) as usize
            ..libc::sbrk(0).addr().saturating_sub(libc::mallinfo().keepcost as usize)
    };
    // The main arena follows the program. Another thread's may lie on either side of both, and is too young for a large hole.
    let blocks = match take(PIECE) {
        block if (main_blocks.start..=main_blocks.end + PIECE).contains(&block) => main_blocks,
        block => (block - block % THREAD_ARENA).max(1)..block,
    };
    let cached = (0..CACHED_SIZES).rev().map(|index| SMALLEST + index * ALIGNMENT);
    for size in [PIECE, PIECE / 8].into_iter().chain(cached) {
        while blocks.contains(&take(size)) {}
    }

    let next = take(SMALLEST) + SMALLEST;
    if next.wrapping_sub(blocks.end) < ROUND {
        let gap = (next + PIECE).next_multiple_of(ROUND) - next;
        take(PIECE + gap % PIECE);
        (1..gap / PIECE).for_each(|_| _ = take(PIECE));
        // SAFETY: the call has no preconditions. The room that is left decides whether a large block is mapped apart.
        unsafe { libc::malloc_trim(0) };
    }
}

/// The address of a new block that takes exactly so many bytes of the heap, or 0.
fn take(bytes: usize) -> usize {
    // SAFETY: the call has no preconditions.
    black_box(unsafe { libc::malloc(bytes - OVERHEAD) }).addr()
}
