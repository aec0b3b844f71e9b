use std::sync::{Mutex, mpsc};
use std::{slice, thread};

use super::*;

/// The tests share the heap, and each counts its bytes.
static ALONE: Mutex<()> = Mutex::new(());

/// A block that is full of one byte.
struct Block(*mut u8, Layout, u8);

// SAFETY: it owns its memory.
unsafe impl Send for Block {}

impl Block {
    fn new(size: usize, align: usize, byte: u8) -> Self {
        let layout = Layout::from_size_align(size, align).unwrap();
        // SAFETY: no test asks for 0 bytes.
        let mut block = Self(unsafe { PrivateHeap.alloc_zeroed(layout) }, layout, 0);
        block.check_and_fill(size, byte);
        block
    }

    fn resize(&mut self, size: usize) {
        let kept = size.min(self.1.size());
        // SAFETY: the block has this layout.
        self.0 = unsafe { PrivateHeap.realloc(self.0, self.1, size) };
        self.1 = Layout::from_size_align(size, self.1.align()).unwrap();
        self.check_and_fill(kept, self.2);
    }

    fn check_and_fill(&mut self, checked: usize, byte: u8) {
        assert!(!self.0.is_null() && self.0.addr().is_multiple_of(self.1.align()));
        // SAFETY: the block is this large.
        let bytes = unsafe { slice::from_raw_parts_mut(self.0, self.1.size()) };
        assert!(bytes[..checked] == vec![self.2; checked]);
        bytes.fill(byte);
        self.2 = byte;
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.check_and_fill(self.1.size(), 0xee);
        // SAFETY: the block has this layout.
        unsafe { PrivateHeap.dealloc(self.0, self.1) };
    }
}

#[test]
fn blocks_keep_their_bytes_and_alignment_through_every_change_of_size() {
    let _alone = ALONE.lock();
    let sizes = [1, 7, 24, 4096, LARGE - 1, LARGE, 3 * LARGE];
    for align in [1, 64, 1 << 17] {
        for (from, to) in sizes.into_iter().flat_map(|from| sizes.map(|to| (from, to))) {
            let mut block = Block::new(from, align, 0xff);
            block.resize(to);
            assert_eq!(bytes_in_use(), to + 1);
        }
    }
    assert_eq!(bytes_in_use(), 0);
}

#[test]
fn a_request_for_too_much_gives_null() {
    // SAFETY: the size is not 0.
    assert!(unsafe { PrivateHeap.alloc(Layout::from_size_align(1 << 60, 8).unwrap()) }.is_null());
}

/// So it is for a signal handler that has interrupted the heap, and for a forked child.
#[test]
fn the_heap_works_while_its_locks_are_held_and_reuses_what_was_freed_meanwhile() {
    let _alone = ALONE.lock();
    for busy in [1, SHARDS.len()] {
        let (earlier, mut resized) = (Block::new(100, 8, 1), Block::new(100, 8, 2));
        let address = earlier.0;
        let held = Vec::from_iter(SHARDS[..busy].iter().map(|shard| shard.try_lock().unwrap()));
        resized.resize(200);
        drop((earlier, resized, Block::new(100, 8, 3)));
        assert_eq!(bytes_in_use(), 0);
        drop(held);
        assert_eq!(Block::new(100, 8, 4).0, address);
    }
}

#[test]
fn threads_free_each_others_blocks() {
    let _alone = ALONE.lock();
    let (send, receive) = mpsc::sync_channel(64);
    thread::scope(|scope| {
        for byte in 1..=4 {
            let send = send.clone();
            scope.spawn(move || {
                (1..20_000).for_each(|n| send.send(Block::new(1 + n % 300, 8, byte)).unwrap())
            });
        }
        drop(send);
        receive.into_iter().for_each(|mut block| block.resize(150));
    });
    assert_eq!(bytes_in_use(), 0);
}
