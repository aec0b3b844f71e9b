// A process-local stand-in for the amdkfd kernel driver, preloaded under the real ROCr and libhsakmt.
// KFDSHIM_TOPO=DIR   the topology, from make-topology (required)
// KFDSHIM_LOG=1      log files, ioctls and packets
// KFDSHIM_MINOR=N    minor version of the KFD interface (default 16)
#pragma once
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
typedef uint64_t u64;
typedef uint32_t u32;

#define REAL(f) ((__typeof__(&f))dlsym(RTLD_NEXT, #f))
#define LOG(...)                                                                                             \
  do {                                                                                                       \
    if (logging) fprintf(stderr, "kfdshim " __VA_ARGS__);                                                    \
  } while (0)
#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)

static inline u64 now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_BOOTTIME, &t);
  return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static inline u64 gpu_clock(void) { return now_ns() / 10; } // 100 MHz

enum { MAX_EVENTS = 8192, MAX_PINNED = 1024, MAX_QUEUES = 512 };

// An event, with the driver's auto-reset and event-age behaviour.
struct event {
  int used, type, autoreset, signaled, waiters;
  u64 age;
};

// Pinned host memory has a GPU address of its own.
struct pinned_range {
  u64 handle, va, size, cpu;
};

// A queue and the thread that polls it. Doorbells are ignored.
struct queue {
  int used, stop, paused;
  pthread_t t;
  struct kfd_ioctl_create_queue_args a;
};

#pragma GCC visibility push(hidden)
extern int logging;
extern pthread_mutex_t lock; // held through every ioctl

// files.c
extern int memory_fd;
extern ino_t memory_inode;
int open_device(void);

// events.c
extern struct event events[MAX_EVENTS];
void announce_event_change(void);
void set_event(u32 id);
int wait_events(struct kfd_ioctl_wait_events_args *args);

// ioctl.c
void *host_address(u64 gpu_address);

// aql.c, sdma.c
void *run_aql_queue(void *queue);
void *run_sdma_queue(void *queue);
#pragma GCC visibility pop

static inline int nap_or_stop(struct queue *q) {
  usleep(50);
  return LOAD(&q->stop);
}
