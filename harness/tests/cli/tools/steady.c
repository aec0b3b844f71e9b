// steady calls | steady dispatches CODE_OBJECT: warms the tracer up, does more of the same, and prints how often
// the tracer's library asked for memory during each, on any thread.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>

#include "hsa.h"

int64_t hsa_signal_load_relaxed(handle signal);
int hsa_executable_get_symbol_by_name(handle executable, const char *name, const handle *agent, handle *symbol);
int hsa_executable_symbol_get_info(handle symbol, int attribute, void *value);

enum { DISPATCH = 2 | 1 << 8, SYMBOL_KERNEL_OBJECT = 22, QUEUE_SIZE = 1024, BATCH = 32 };

// More than the tracer's buffers hold, so that each has been delivered when a round ends.
enum { ROUND_OF_CALLS = 20000, ROUND_OF_DISPATCHES = 2400 };

struct dispatch {
  uint16_t header, dimensions, workgroup[3], reserved;
  uint32_t grid[3], private_size, group_size;
  uint64_t kernel;
  void *arguments;
  handle reserved2, completion;
};

// The tracer's, since it is preloaded before the mock.
static size_t (*heap_requests)(void);
static size_t reported;

static void start_counting(void) {
  CHECK(!(heap_requests = dlsym(RTLD_DEFAULT, "hsalab_heap_requests_v1")));
  reported = heap_requests();
}

static handle new_signal(void) {
  handle signal;
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  return signal;
}

static void report(const char *round) {
  size_t requests = heap_requests();
  printf("%s: %zu\n", round, requests - reported);
  reported = requests;
}

static void calls(void) {
  start_counting();
  handle signal = new_signal();
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < ROUND_OF_CALLS; i++) CHECK(hsa_signal_load_relaxed(signal) != 1);
    report(round ? "steady" : "warming");
  }
}

static uint64_t load_kernel(const char *path) {
  handle gpu = find_gpu(), executable, reader, symbol;
  uint64_t kernel;
  CHECK(hsa_executable_create_alt(1, 0, NULL, &executable));
  CHECK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  CHECK(hsa_executable_freeze(executable, NULL));
  CHECK(hsa_executable_get_symbol_by_name(executable, "vector_add.kd", &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, SYMBOL_KERNEL_OBJECT, &kernel));
  return kernel;
}

// Submits dispatches, `per_doorbell` at a time and with a signal on each `BATCH`th, and waits for them all.
static void run(struct queue *queue, uint64_t kernel, int number, int per_doorbell, handle done) {
  static _Alignas(16) char arguments[64];
  hsa_signal_store_screlease(done, number / BATCH);
  for (int i = 1; i <= number; i++) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    struct dispatch packet = {DISPATCH, 1, {256, 1, 1}, .grid = {256, 1, 1}, .kernel = kernel};
    packet.arguments = arguments;
    packet.completion = i % BATCH ? 0 : done;
    memcpy(&queue->ring[index % QUEUE_SIZE], &packet, sizeof packet);
    if (i % per_doorbell == 0) hsa_signal_store_screlease(queue->doorbell, index);
  }
  while (hsa_signal_wait_scacquire(done, LESS_THAN, 1, UINT64_MAX, 0) > 0) continue;
}

static void dispatches(const char *path) {
  uint64_t kernel = load_kernel(path);
  handle done = new_signal();
  struct queue *queue;
  CHECK(hsa_queue_create(find_gpu(), QUEUE_SIZE, 0, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
  start_counting();
  // Pools grow to the most that was ever in flight, which must not depend on how threads are scheduled.
  run(queue, kernel, 8 * BATCH, 8 * BATCH, done);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < ROUND_OF_DISPATCHES / BATCH; i++) run(queue, kernel, BATCH, i % 2 ? 1 : 8, done);
    report(round ? "steady" : "warming");
  }
}

int main(int count, char **words) {
  CHECK(hsa_init());
  if (count > 2) dispatches(words[2]);
  else calls();
  return hsa_shut_down();
}
