// The skeleton, made to wrap the write index. Each other file of this folder replaces a part of that.
#pragma once
#include "../skeleton.h"

// Where each family of functions begins in the core table.
enum { LOAD_WRITE_INDEX = 13, STORE_WRITE_INDEX = 15, SWAP_WRITE_INDEX = 17, ADD_WRITE_INDEX = 21 };

#pragma GCC visibility push(hidden)

// Whether the tool answers this family of functions from its own write index.
bool wraps(int family);
// Whether a doorbell that was given `rung` passes on the packet at `index`.
bool is_due(const struct packet *packet, uint64_t index, uint64_t rung);
// Whether the tool puts a barrier of its own behind a doorbell's packets, where a slot is free.
bool adds_barrier(void);
// Whether a doorbell takes the tool's lock.
bool locks_doorbell(void);

#pragma GCC visibility pop
