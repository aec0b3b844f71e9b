// As much of HSA as the host and the tools use, so that they build without ROCm's headers.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t handle;

struct queue {
  uint32_t type, features;
  struct packet *ring;
  handle doorbell;
  uint32_t size, reserved;
  uint64_t id;
};

// A barrier-AND packet. The tests number their packets in a field that devices ignore.
struct packet {
  uint16_t header, reserved;
  uint32_t number;
  handle dependencies[5], reserved2, completion;
};

struct version {
  uint32_t major, size, step, reserved;
};

// The root table has the same shape, with tables in its slots.
struct table {
  struct version version;
  void *slots[];
};

enum { CORE, AMD };
enum { QUEUE_CREATE = 7, SIGNAL_CREATE = 37, SIGNAL_DESTROY = 38, SIGNAL_WAIT = 44, EXECUTABLE_FREEZE = 86 };
enum { INVALID = 1, BARRIER_AND = 3 | 1 << 8, LESS_THAN = 2, AGENT_DEVICE = 17, GPU = 1, SYSTEM_VERSION_MAJOR = 0 };

typedef int create_queue(handle agent, uint32_t size, uint32_t type, void *on_error, void *data,
                         uint32_t private_size, uint32_t group_size, struct queue **queue);

int hsa_init(void);
int hsa_shut_down(void);
int hsa_system_get_info(int attribute, void *value);
int hsa_system_get_major_extension_table(uint16_t extension, uint16_t major, size_t size, void *table);
int hsa_iterate_agents(int (*visit)(handle agent, void *data), void *data);
int hsa_agent_get_info(handle agent, int attribute, void *value);
int hsa_signal_create(int64_t value, uint32_t count, const handle *consumers, handle *signal);
int hsa_signal_destroy(handle signal);
void hsa_signal_store_screlease(handle signal, int64_t value);
int64_t hsa_signal_wait_scacquire(handle signal, int condition, int64_t value, uint64_t timeout, int state);
create_queue hsa_queue_create;
int hsa_queue_destroy(struct queue *queue);
uint64_t hsa_queue_add_write_index_relaxed(struct queue *queue, uint64_t count);
uint64_t hsa_queue_load_read_index_scacquire(const struct queue *queue);
uint64_t hsa_queue_load_write_index_scacquire(const struct queue *queue);
uint32_t hsa_amd_signal_wait_any(uint32_t count, handle *signals, int *conditions, int64_t *values, uint64_t timeout,
                                 int state, int64_t *value);
int hsa_code_object_reader_create_from_file(int file, handle *reader);
int hsa_executable_create_alt(int profile, int rounding, const char *options, handle *executable);
int hsa_executable_load_agent_code_object(handle executable, handle agent, handle reader, const char *options,
                                          handle *loaded);
int hsa_executable_freeze(handle executable, const char *options);
int hsa_amd_profiling_async_copy_enable(bool enable);

#define CHECK(call)                                                                                          \
  do {                                                                                                       \
    int status = (call);                                                                                     \
    if (status) {                                                                                            \
      fprintf(stderr, "%s returned %#x\n", #call, status);                                                   \
      _Exit(1);                                                                                              \
    }                                                                                                        \
  } while (0)

static inline void **slot(struct table *root, int table, int index) {
  return &((struct table *)root->slots[table])->slots[index];
}

static inline int note_gpu(handle agent, void *gpu) {
  int device;
  CHECK(hsa_agent_get_info(agent, AGENT_DEVICE, &device));
  if (device == GPU) *(handle *)gpu = agent;
  return 0;
}

static inline handle find_gpu(void) {
  handle gpu = 0;
  CHECK(hsa_iterate_agents(note_gpu, &gpu));
  return gpu;
}

static inline struct queue *new_queue(void) {
  struct queue *queue;
  CHECK(hsa_queue_create(find_gpu(), 64, 0, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
  return queue;
}

// The register function follows it. 5.6 moved the two with no change of version, so the table's size has to tell.
static inline int intercept_create_slot(struct table *root) {
  size_t entries = (((struct table *)root->slots[AMD])->version.size - sizeof(struct table)) / sizeof(void *);
  return entries < 55 ? 35 : 37;
}
