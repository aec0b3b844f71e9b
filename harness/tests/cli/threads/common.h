// What the programs of this folder share. The argument of each names a case.
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "../tools/hsa.h"

enum { SYSTEM_TIMESTAMP = 2 };

#define CASE(name) else if (!strcmp(words[1], name))

static inline handle new_signal(void) {
  handle signal;
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  return signal;
}

// Submits a packet, and gives its completion signal.
static inline handle submit(struct queue *queue) {
  handle done = new_signal();
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  queue->ring[index % queue->size] = (struct packet){BARRIER_AND, .completion = done};
  hsa_signal_store_screlease(queue->doorbell, index);
  return done;
}

static inline void await(handle signal) {
  while (hsa_signal_wait_scacquire(signal, LESS_THAN, 1, UINT64_MAX, 0)) continue;
}

// Reads the value in `amd_signal_t`, with no call.
static inline int64_t peek(handle signal) { return ((volatile int64_t *)signal)[1]; }

static inline uint64_t device_time(void) {
  uint64_t time;
  CHECK(hsa_system_get_info(SYSTEM_TIMESTAMP, &time));
  return time;
}

static inline struct timespec in_millis(clockid_t clock, long millis) {
  struct timespec time;
  CHECK(clock_gettime(clock, &time));
  time.tv_nsec += millis % 1000 * 1000000;
  return (struct timespec){time.tv_sec + millis / 1000 + time.tv_nsec / 1000000000, time.tv_nsec % 1000000000};
}

static inline int64_t micros(clockid_t clock) {
  struct timespec time = in_millis(clock, 0);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static inline pthread_t start(void *(*body)(void *), long argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, (void *)argument));
  return thread;
}
