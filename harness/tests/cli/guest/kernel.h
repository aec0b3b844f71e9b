// Runs the driver's kernel reduce_sum, and checks its result.
#pragma once
#include <fcntl.h>

#include "../tools/hsa.h"

int hsa_agent_iterate_regions(handle agent, int (*visit)(handle region, void *data), void *data);
int hsa_region_get_info(handle region, int attribute, void *value);
int hsa_memory_allocate(handle region, size_t size, void *pointer);
int hsa_memory_free(void *pointer);
int hsa_executable_get_symbol_by_name(handle executable, const char *name, const handle *agent, handle *symbol);
int hsa_executable_symbol_get_info(handle symbol, int attribute, void *value);
int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *),
                                 void *data);

enum { REGION_FLAGS = 1, KERNARG = 1, KERNEL_OBJECT = 22, DISPATCH = 2 | 1 << 8, WORKGROUP = 256 };

struct dispatch {
  uint16_t header, dimensions, workgroup[3], reserved;
  uint32_t grid[3], private_size, group_size;
  handle kernel;
  void *arguments;
  handle reserved2, completion;
};

struct sum {
  float *input, *output;
  uint32_t count;
  float numbers[WORKGROUP], result;
};

static handle region, kernel;

static inline int note_region(handle candidate, void *unused) {
  uint32_t flags = 0;
  hsa_region_get_info(candidate, REGION_FLAGS, &flags);
  if (flags & KERNARG) region = candidate;
  return 0;
}

static inline void start(const char *code_object) {
  CHECK(hsa_init());
  handle gpu = find_gpu(), reader, executable, symbol;
  CHECK(hsa_agent_iterate_regions(gpu, note_region, NULL));
  CHECK(hsa_code_object_reader_create_from_file(open(code_object, O_RDONLY), &reader));
  CHECK(hsa_executable_create_alt(1, 0, NULL, &executable));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  CHECK(hsa_executable_freeze(executable, NULL));
  CHECK(hsa_executable_get_symbol_by_name(executable, "reduce_sum.kd", &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, KERNEL_OBJECT, &kernel));
}

static inline struct sum *new_sum(void) {
  struct sum *sum;
  CHECK(hsa_memory_allocate(region, sizeof *sum, &sum));
  sum->input = sum->numbers, sum->output = &sum->result, sum->count = WORKGROUP;
  return sum;
}

static inline void submit(struct queue *queue, struct sum *sum, handle done) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  struct dispatch *slot = (struct dispatch *)&queue->ring[index % queue->size];
  *slot = (struct dispatch){INVALID, 1, {WORKGROUP, 1, 1}, 0, {WORKGROUP, 1, 1}, 0, sizeof sum->numbers, kernel, sum, 0, done};
  __atomic_store_n(&slot->header, DISPATCH, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell, index);
}

static inline void run_and_wait(struct queue *queue, struct sum *sum) {
  handle done;
  CHECK(hsa_signal_create(1, 0, NULL, &done));
  submit(queue, sum, done);
  while (hsa_signal_wait_scacquire(done, LESS_THAN, 1, UINT64_MAX, 0)) continue;
  CHECK(hsa_signal_destroy(done));
}

// Makes a queue, and runs the kernel on it so many times.
static inline void compute(int times) {
  struct queue *queue = new_queue();
  struct sum *sum = new_sum();
  for (int i = 0; i < times; i++) {
    for (int k = 0; k < WORKGROUP; k++) sum->numbers[k] = i;
    run_and_wait(queue, sum);
    CHECK(sum->result != i * WORKGROUP);
  }
  CHECK(hsa_memory_free(sum));
  CHECK(hsa_queue_destroy(queue));
}
