// A small tracer that is correct, in parts. Each other file of this folder replaces a part with a faulty one.
#pragma once
#include "../../tools/hsa.h"

#define PART __attribute__((weak))

typedef void writer(const struct packet *packets, uint64_t count);

struct copy {
  void *to;
  handle to_agent;
  const void *from;
  handle from_agent;
  size_t bytes;
  uint32_t dependency_count;
  const handle *dependencies;
  handle completion;
};

struct times {
  uint64_t start, end;
};

enum { BARRIER_BIT = 1 << 8, ACQUIRE = 3 << 9, RELEASE = 3 << 11, RELEASE_TO_AGENT = 1 << 11 };

static inline bool is_dispatch(const struct packet *packet) { return (packet->header & 0xff) == 2; }

static inline void *swap(void **slot, void *function) {
  void *old = *slot;
  *slot = function;
  return old;
}

void hsa_signal_subtract_screlease(handle signal, int64_t value);
int64_t hsa_signal_load_relaxed(handle signal);

#pragma GCC visibility push(hidden)

// Runs first in OnLoad.
void start(struct table *root);
// Has each queue's packets go through `intercept`.
void hook_queues(struct table *root);
void intercept(const struct packet *given, uint64_t count, uint64_t index, void *queue, writer *write);
// Finds the packets that an intercept handler was called for.
const struct packet *locate(const struct packet *given, const struct queue *queue, uint64_t index);
// Hands packets, which now have the tracer's signals, to the device.
void pass_on(struct packet *packets, uint64_t count, writer *write);
// Has a last look at a copy, which now has the tracer's signal.
void review(struct copy *copy);
// Tells the program, by its own signal, that work has been submitted, when it ran, and that it is done.
void submitted(handle own);
void give_times(handle own, struct times times);
void complete(handle own);
// Disposes of what the tracer needed for one piece of work.
void release_signal(handle proxy);
void release_record(void *record);

#pragma GCC visibility pop
