// A program that outlives its faults: it takes the callbacks, and tries a failed call again. It runs the
// kernel "add" of the code object in argument 1, and with a second argument shuts down without waiting.
#include <fcntl.h>

#include "../cli/tools/hsa.h"

enum { DISPATCH = 2 | 1 << 8, FULL_PROFILE = 1, KERNEL_OBJECT = 22 };

struct dispatch {
  uint16_t header, dimensions, workgroup[3], reserved;
  uint32_t grid[3], private_size, group_size;
  handle kernel, arguments, reserved2, completion;
};

int hsa_amd_register_system_event_handler(int (*handler)(const int *event, void *data), void *data);
int hsa_executable_get_symbol_by_name(handle executable, const char *name, const handle *agent, handle *symbol);
int hsa_executable_symbol_get_info(handle symbol, int attribute, void *value);
int hsa_executable_agent_global_variable_define(handle executable, handle agent, const char *name, void *address);
int hsa_executable_destroy(handle executable);

static void on_error(int status, struct queue *queue, void *data) { printf("queue error %#x\n", status); }

static int on_event(const int *event, void *data) {
  if (*event == 0) puts("memory fault");
  return 0;
}

static handle load(const char *path, handle gpu, handle *kernel) {
  static int imported;
  handle reader, executable, symbol;
  CHECK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
  CHECK(hsa_executable_create_alt(FULL_PROFILE, 0, NULL, &executable));
  CHECK(hsa_executable_agent_global_variable_define(executable, gpu, "imported", &imported));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  CHECK(hsa_executable_freeze(executable, NULL));
  CHECK(hsa_executable_get_symbol_by_name(executable, "add.kd", &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, KERNEL_OBJECT, kernel));
  return executable;
}

static void submit(struct queue *queue, handle kernel, handle done) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  /* The grid is empty, so the kernel needs no arguments. */
  struct dispatch packet = {DISPATCH, 1, {64, 1, 1}, .grid = {0, 1, 1}, .kernel = kernel, .completion = done};
  memcpy(&queue->ring[index % queue->size], &packet, sizeof packet);
  hsa_signal_store_screlease(queue->doorbell, index);
}

static void run(struct queue *queue, handle kernel, int count, bool waits) {
  handle done;
  CHECK(hsa_signal_create(count, 0, NULL, &done));
  while (count--) submit(queue, kernel, done);
  if (waits) printf("%ld left\n", hsa_signal_wait_scacquire(done, LESS_THAN, 1, 1000000, 0));
}

int main(int count, char **words) {
  struct queue *queue;
  handle kernel;
  while (hsa_init()) puts("init failed");
  CHECK(hsa_init());
  while (hsa_shut_down()) puts("shutdown failed");
  CHECK(hsa_amd_register_system_event_handler(on_event, NULL));
  handle gpu = find_gpu(), executable = load(words[1], gpu, &kernel);
  CHECK(hsa_queue_create(gpu, 64, 0, on_error, NULL, UINT32_MAX, UINT32_MAX, &queue));
  run(queue, kernel, 3, count == 2);
  if (count == 2) {
    CHECK(hsa_queue_destroy(queue));
    while (hsa_executable_destroy(executable)) run(new_queue(), kernel, 1, true);
  }
  while (hsa_shut_down()) puts("shutdown failed");
  return 0;
}
