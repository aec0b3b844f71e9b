// The steps that give a GPU work. Nothing waits for it until `finish`.
#include <fcntl.h>

#include "../tools/hsa.h"

int hsa_executable_get_symbol_by_name(handle executable, const char *name, const handle *agent, handle *symbol);
int hsa_executable_symbol_get_info(handle symbol, int attribute, void *value);
int hsa_amd_agent_iterate_memory_pools(handle agent, int (*visit)(handle pool, void *data), void *data);
int hsa_amd_memory_pool_allocate(handle pool, size_t size, uint32_t flags, void **memory);
int hsa_amd_memory_async_copy(void *to, handle to_agent, const void *from, handle from_agent, size_t size,
                              uint32_t count, const handle *after, handle done);

enum { DISPATCH = 2 | 1 << 8, KERNEL_OBJECT = 22, TIMESTAMP = 2, MAX_WORK = 12 };

static const char *const SYMBOLS[] = {"vector_add.kd", "relu_forward.kd", "_ZN4blas5scaleIfEEvPKT_PS1_j.kd"};
static uint64_t kernels[3], began;
static handle gpu, done[MAX_WORK];
static struct queue *queue;
static char *memory;
static int submitted;

static uint64_t now(void) {
  uint64_t time;
  CHECK(hsa_system_get_info(TIMESTAMP, &time));
  return time;
}

static int take_first(handle pool, void *first) { return *(handle *)first = pool, 1; }

// Does all that work needs, so that submitting takes two calls and a copy one.
static void prepare(const char *code_object) {
  handle executable, reader, symbol, pool;
  began = now(), gpu = find_gpu(), queue = new_queue();
  CHECK(hsa_executable_create_alt(1, 0, NULL, &executable));
  CHECK(hsa_code_object_reader_create_from_file(open(code_object, O_RDONLY), &reader));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  CHECK(hsa_executable_freeze(executable, NULL));
  for (int each = 0; each < 3; each++) {
    CHECK(hsa_executable_get_symbol_by_name(executable, SYMBOLS[each], &gpu, &symbol));
    CHECK(hsa_executable_symbol_get_info(symbol, KERNEL_OBJECT, &kernels[each]));
  }
  hsa_amd_agent_iterate_memory_pools(gpu, take_first, &pool);
  CHECK(hsa_amd_memory_pool_allocate(pool, 4096, 0, (void **)&memory));
  for (int each = 0; each < MAX_WORK; each++) CHECK(hsa_signal_create(1, 0, NULL, &done[each]));
}

static void dispatch(int kernel) {
  struct {
    uint16_t header, dimensions, workgroup[4];
    uint32_t grid[5];
    uint64_t kernel;
    void *arguments;
    handle reserved, completion;
  } packet = {DISPATCH, 1, {256, 1, 1}, {256, 1, 1}, kernels[kernel], memory, 0, done[submitted++]};
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  memcpy(&queue->ring[index], &packet, sizeof packet);
  hsa_signal_store_screlease(queue->doorbell, index);
}

static void copy(void) {
  CHECK(hsa_amd_memory_async_copy(memory + 2048, gpu, memory + 1024, gpu, 64, 0, NULL, done[submitted++]));
}

static void finish(void) {
  for (int each = 0; each < submitted; each++)
    while (hsa_signal_wait_scacquire(done[each], LESS_THAN, 1, UINT64_MAX, 0) > 0) continue;
}

// Waits until this many nanoseconds have passed since `prepare` began.
static void wait_until(uint64_t time) {
  for (uint64_t passed; (passed = now() - began) < time;)
    hsa_signal_wait_scacquire(done[MAX_WORK - 1], LESS_THAN, 1, time - passed, 0);
}
