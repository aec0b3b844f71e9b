// Self-checking uses of what ROCm 10 adds. Each case ends by printing how much work it gave the GPU.
// usage: rocm10 CASE CODE_OBJECT, where the code object is the driver's for the GPU.
#include <fcntl.h>

#include "../cli/tools/hsa.h"

#define REQUIRE(condition) CHECK(!(condition))

enum { EQUAL = 0, INFO_BREAK = 1, INVALID_ARGUMENT = 0x1001, PRIORITY_NORMAL = 1, PRIORITY_HIGH = 2 };
enum { KERNEL_OBJECT = 22, TIMESTAMP = 2, USE_COUNT = 2, HARDWARE_ID = 3 };
enum { BARRIER_BIT = 1 << 8, DISPATCH = 2 | BARRIER_BIT | 1 << 16, EXTENDED = BARRIER_BIT | 3 << 16 | 1 << 24 };
enum { LINEAR, BROADCAST };
enum { WORKGROUP = 256, COUNT = 6 * WORKGROUP, BYTES = COUNT * sizeof(float) };

// A plain dispatch has its grid in work-items, and an extended one in clusters of workgroups.
struct dispatch {
  uint32_t header;
  uint16_t workgroup[3], reserved;
  union {
    uint32_t grid[3];
    struct {
      uint32_t x;
      uint16_t y, z;
      uint8_t size[3], hint;
    } clusters;
  };
  uint32_t private_size, group_size;
  handle kernel;
  void *arguments;
  handle dependency, completion;
};

struct queue_descriptor {
  uint16_t version, flags;
  uint32_t engine, bytes, priority;
  void *on_error, *data;
  struct queue *queue;
  const uint32_t *mask;
  uint32_t type, private_size, mask_bits, reserved[9];
};

// With entries, the last four of its named fields are lists. A broadcast still has one source and one size.
struct copy_operation {
  uint16_t version, type, entries, traffic_class;
  handle completion;
  void *source;
  handle source_agent, destination_agent;
  void *destination;
  size_t size;
  uint64_t reserved[9];
};

struct times {
  uint64_t start, end;
};

_Static_assert(sizeof(struct dispatch) == 64 && sizeof(struct queue_descriptor) == 96, "as in hsa_ext_amd.h");
_Static_assert(sizeof(struct copy_operation) == 128, "as in hsa_ext_amd.h");

int hsa_amd_queue_create(handle agent, struct queue_descriptor *descriptors, uint32_t count);
int hsa_amd_counted_queue_acquire(handle agent, uint32_t type, uint32_t priority, void *on_error, void *data,
                                  uint64_t flags, struct queue **queue);
int hsa_amd_counted_queue_release(struct queue *queue);
int hsa_amd_queue_get_info(struct queue *queue, int attribute, void *value);
int hsa_amd_queue_cu_get_mask(struct queue *queue, uint32_t bits, uint32_t *mask);
int hsa_amd_memory_async_batch_copy(const struct copy_operation *operations, uint32_t count,
                                    uint32_t dependency_count, const handle *dependencies);
int hsa_amd_profiling_set_profiler_enabled(struct queue *queue, int enable);
int hsa_amd_profiling_get_dispatch_time(handle agent, handle signal, struct times *times);
int hsa_amd_profiling_get_async_copy_time(handle signal, struct times *times);
int hsa_amd_agent_iterate_memory_pools(handle agent, int (*visit)(handle pool, void *data), void *data);
int hsa_amd_memory_pool_allocate(handle pool, size_t size, uint32_t flags, void **memory);
int hsa_amd_memory_pool_free(void *memory);
int hsa_amd_agents_allow_access(uint32_t count, const handle *agents, const uint32_t *flags, const void *memory);
int hsa_executable_get_symbol_by_name(handle executable, const char *name, const handle *agent, handle *symbol);
int hsa_executable_symbol_get_info(handle symbol, int attribute, void *value);
int hsa_executable_destroy(handle executable);

static handle cpu, gpu, executable, vector_add;
static int dispatches, copies;

// What the case has made, for main to give back.
static handle signals[16];
static void *allocations[16];
static int signal_count, allocation_count;

static int first(handle found, void *out) {
  *(handle *)out = found;
  return INFO_BREAK;
}

static handle new_signal(int64_t value) {
  CHECK(hsa_signal_create(value, 0, NULL, &signals[signal_count]));
  return signals[signal_count++];
}

// Room for COUNT floats in an agent's first pool, which the GPU may reach.
static void *allocate(handle agent) {
  handle pool;
  REQUIRE(hsa_amd_agent_iterate_memory_pools(agent, first, &pool) == INFO_BREAK);
  CHECK(hsa_amd_memory_pool_allocate(pool, BYTES, 0, &allocations[allocation_count]));
  CHECK(hsa_amd_agents_allow_access(1, &gpu, NULL, allocations[allocation_count]));
  return allocations[allocation_count++];
}

static float *filled(float value) {
  float *vector = allocate(cpu);
  for (int i = 0; i < COUNT; i++) vector[i] = value;
  return vector;
}

static bool all_are(const float *vector, int count, float value) {
  while (count > 0 && vector[count - 1] == value) count--;
  return count == 0;
}

static uint64_t now(void) {
  uint64_t time;
  CHECK(hsa_system_get_info(TIMESTAMP, &time));
  return time;
}

static void wait_for(handle signal) { REQUIRE(hsa_signal_wait_scacquire(signal, EQUAL, 0, UINT64_MAX, 0) == 0); }

// Whether a signal is still above zero after a millisecond.
static bool is_held(handle signal) { return hsa_signal_wait_scacquire(signal, EQUAL, 0, 1000000, 0) > 0; }

static void submit(struct queue *queue, const void *packet) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) continue;
  uint32_t *slot = (uint32_t *)&queue->ring[index % queue->size], header;
  memcpy(&header, packet, sizeof header);
  memcpy(slot + 1, (const char *)packet + sizeof header, sizeof(struct packet) - sizeof header);
  __atomic_store_n(slot, header, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell, index);
}

// A plain dispatch that adds 1 to each element of `sums`.
static struct dispatch increment(float *sums) {
  struct {
    float *input, *output;
    uint32_t count;
  } *arguments = allocate(cpu);
  arguments->input = filled(1), arguments->output = sums, arguments->count = COUNT;
  return (struct dispatch){.header = DISPATCH, .workgroup = {WORKGROUP, 1, 1}, .grid = {COUNT, 1, 1},
                           .kernel = vector_add, .arguments = arguments};
}

static void launch(struct queue *queue, struct dispatch packet, handle dependency, handle completion) {
  packet.dependency = dependency, packet.completion = completion;
  submit(queue, &packet);
  dispatches++;
}

static uint32_t attribute(struct queue *queue, int which) {
  uint32_t value;
  CHECK(hsa_amd_queue_get_info(queue, which, &value));
  return value;
}

// Four descriptors in one call: plain, unsound, with a priority, a mask and a ring on the device, and cooperative.
static void queue_create(void) {
  const uint32_t mask = 0xff;
  struct queue_descriptor descriptors[] = {
      {.version = 1, .bytes = 4096, .priority = PRIORITY_NORMAL},
      {.version = 1, .bytes = 5000, .priority = PRIORITY_NORMAL, .queue = (struct queue *)8},
      {.version = 1, .bytes = 8192, .priority = PRIORITY_HIGH, .flags = 1, .mask = &mask, .mask_bits = 32},
      {.version = 1, .bytes = 4096, .priority = PRIORITY_NORMAL, .type = 2},
  };
  REQUIRE(hsa_amd_queue_create(gpu, descriptors, 4) == INVALID_ARGUMENT);
  REQUIRE(descriptors[0].queue->size == 64 && !descriptors[1].queue && descriptors[2].queue->size == 128);
  uint32_t units[2];
  CHECK(hsa_amd_queue_cu_get_mask(descriptors[2].queue, 64, units));
  REQUIRE(units[0] == mask && units[1] == 0 && descriptors[3].queue->type == 2);

  float *sums = filled(0);
  struct dispatch packet = increment(sums);
  for (int i = 0; i < 4; i++) {
    if (!descriptors[i].queue) continue;
    handle done = new_signal(1);
    launch(descriptors[i].queue, packet, 0, 0);
    launch(descriptors[i].queue, packet, 0, done);
    wait_for(done);
    CHECK(hsa_queue_destroy(descriptors[i].queue));
  }
  REQUIRE(all_are(sums, COUNT, 6));
}

// Two handles take turns on one ring. Its work outlasts both, and a third handle goes on from there.
static void counted(void) {
  struct queue *queues[3];
  for (int i = 0; i < 2; i++) CHECK(hsa_amd_counted_queue_acquire(gpu, 0, PRIORITY_NORMAL, NULL, NULL, 0, &queues[i]));
  REQUIRE(queues[0] != queues[1] && queues[0]->ring == queues[1]->ring && attribute(queues[0], USE_COUNT) == 2);
  uint32_t id = attribute(queues[0], HARDWARE_ID);

  float *sums = filled(0);
  struct dispatch packet = increment(sums);
  handle gate = new_signal(1), done = new_signal(1), last = new_signal(1);
  submit(queues[0], &(struct packet){.header = BARRIER_AND, .dependencies = {gate}});
  for (int i = 0; i < 4; i++) launch(queues[i % 2], packet, 0, 0);
  CHECK(hsa_amd_counted_queue_release(queues[0]));
  launch(queues[1], packet, 0, done);
  CHECK(hsa_amd_counted_queue_release(queues[1]));
  hsa_signal_store_screlease(gate, 0);
  wait_for(done);

  CHECK(hsa_amd_counted_queue_acquire(gpu, 0, PRIORITY_NORMAL, NULL, NULL, 0, &queues[2]));
  REQUIRE(attribute(queues[2], HARDWARE_ID) == id && attribute(queues[2], USE_COUNT) == 1);
  uint64_t before = now();
  launch(queues[2], packet, 0, last);
  wait_for(last);
  // A counted queue is profiled from the start.
  struct times times;
  CHECK(hsa_amd_profiling_get_dispatch_time(gpu, last, &times));
  REQUIRE(before <= times.start && times.start < times.end && all_are(sums, COUNT, 6));
  CHECK(hsa_amd_counted_queue_release(queues[2]));
}

static void batch(const struct copy_operation *operations, int count, handle after) {
  CHECK(hsa_amd_memory_async_batch_copy(operations, count, after != 0, after ? &after : NULL));
  for (int i = 0; i < count; i++) copies += operations[i].entries ? operations[i].entries : operations[i].size > 0;
}

static struct times copy_times(handle signal) {
  struct times times;
  CHECK(hsa_amd_profiling_get_async_copy_time(signal, &times));
  REQUIRE(times.start < times.end);
  return times;
}

// Data goes to the GPU, on within it and back, in three batches that wait only for each other.
static void batch_copy(void) {
  enum { HALF = COUNT / 2 };
  CHECK(hsa_amd_profiling_async_copy_enable(true));
  float *ones = filled(1), *twos = filled(2), *results[] = {filled(0), filled(0), filled(0)};
  float *device[] = {allocate(gpu), allocate(gpu), allocate(gpu)};
  handle gate = new_signal(1), uploaded = new_signal(2), idle = new_signal(1), spread = new_signal(1);
  handle listed = new_signal(1), single = new_signal(1), done = new_signal(1);
  uint64_t before = now();

  // Two single copies share a signal, as the header asks. One of no bytes never completes.
  struct copy_operation uploads[] = {{1, LINEAR, 0, 0, uploaded, ones, cpu, gpu, device[0], BYTES / 2},
                                     {1, LINEAR, 0, 0, idle, ones, cpu, gpu, device[0], 0},
                                     {1, LINEAR, 0, 0, uploaded, twos, cpu, gpu, device[0] + HALF, BYTES / 2}};
  batch(uploads, 3, gate);
  handle gpus[] = {gpu, gpu}, cpus[] = {cpu, cpu};
  struct copy_operation broadcast = {1, BROADCAST, 2, 0, spread, device[0], gpu, (handle)gpus, device + 1, BYTES};
  batch(&broadcast, 1, uploaded);
  // Each has a signal of its own, as in HIP.
  size_t sizes[] = {BYTES, BYTES / 2};
  struct copy_operation downloads[] = {{1, LINEAR, 2, 0, listed, device, gpu, (handle)cpus, results, (size_t)sizes},
                                       {1, LINEAR, 0, 0, single, device[2], gpu, cpu, results[2], BYTES}};
  batch(downloads, 2, spread);

  struct queue *queue = new_queue();
  submit(queue, &(struct packet){.header = BARRIER_AND, .dependencies = {listed, single}, .completion = done});
  REQUIRE(is_held(done) && all_are(results[0], COUNT, 0));
  hsa_signal_store_screlease(gate, 0);
  wait_for(done);
  for (int i = 0; i < 3; i++) REQUIRE(all_are(results[i], HALF, 1) && all_are(results[i] + HALF, HALF, i == 1 ? 0 : 2));
  REQUIRE(before < copy_times(uploaded).start && copy_times(uploaded).end <= copy_times(spread).start);
  REQUIRE(copy_times(spread).end <= copy_times(listed).start && copy_times(spread).end <= copy_times(single).start);
  REQUIRE(copy_times(listed).end <= now() && is_held(idle));
  CHECK(hsa_queue_destroy(queue));
}

// Three clusters of two workgroups, with each mix of a dependency and a completion signal.
static void extended(void) {
  struct queue *queue = new_queue();
  CHECK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
  float *sums = filled(0);
  struct dispatch packet = increment(sums);
  packet.header = EXTENDED, packet.clusters = (__typeof__(packet.clusters)){3, 1, 1, {2, 1, 1}, 0};
  handle gates[] = {new_signal(1), new_signal(1)}, early = new_signal(1), late = new_signal(1);
  launch(queue, packet, 0, 0);
  launch(queue, packet, 0, early);
  launch(queue, packet, gates[0], 0);
  launch(queue, packet, gates[1], late);
  wait_for(early);
  REQUIRE(is_held(late) && all_are(sums, COUNT, 2));
  hsa_signal_store_screlease(gates[0], 0);
  REQUIRE(is_held(late) && all_are(sums, COUNT, 3));
  uint64_t opened = now();
  hsa_signal_store_screlease(gates[1], 0);
  wait_for(late);
  struct times times;
  CHECK(hsa_amd_profiling_get_dispatch_time(gpu, late, &times));
  REQUIRE(opened <= times.start && times.start < times.end && all_are(sums, COUNT, 4));
  CHECK(hsa_queue_destroy(queue));
}

static void load(const char *path) {
  handle reader, symbol;
  CHECK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
  CHECK(hsa_executable_create_alt(1, 0, NULL, &executable));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  CHECK(hsa_executable_freeze(executable, NULL));
  CHECK(hsa_executable_get_symbol_by_name(executable, "vector_add.kd", &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, KERNEL_OBJECT, &vector_add));
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {
      {"queue-create", queue_create}, {"counted", counted}, {"batch-copy", batch_copy}, {"extended", extended}};
  for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(argv[1], cases[i].name)) continue;
    setenv("GPU_MAX_HW_QUEUES", "1", 1);
    CHECK(hsa_init());
    REQUIRE(hsa_iterate_agents(first, &cpu) == INFO_BREAK);
    gpu = find_gpu();
    load(argv[2]);
    cases[i].run();
    while (signal_count) CHECK(hsa_signal_destroy(signals[--signal_count]));
    while (allocation_count) CHECK(hsa_amd_memory_pool_free(allocations[--allocation_count]));
    CHECK(hsa_executable_destroy(executable));
    CHECK(hsa_shut_down());
    printf("ok dispatches=%d copies=%d\n", dispatches, copies);
    return 0;
  }
  fputs("usage: rocm10 queue-create|counted|batch-copy|extended CODE_OBJECT\n", stderr);
  return 2;
}
