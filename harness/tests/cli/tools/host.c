// A program for tools to watch. Each argument is a step: one of the words in main, or an export to call.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>

#include "hsa.h"

static void make_signal(void) {
  handle signal;
  CHECK(hsa_signal_create(7, 0, NULL, &signal));
  CHECK(hsa_signal_destroy(signal));
}

// Freezes an executable that holds the code object in the file, or nothing.
static void freeze(const char *path) {
  handle reader, executable;
  CHECK(hsa_executable_create_alt(1, 0, NULL, &executable));
  if (path) {
    CHECK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
    CHECK(hsa_executable_load_agent_code_object(executable, find_gpu(), reader, NULL, NULL));
  }
  CHECK(hsa_executable_freeze(executable, NULL));
}

// Submits two barriers with one doorbell, and waits for the second.
static void submit(void) {
  struct queue *queue = new_queue();
  handle done;
  CHECK(hsa_signal_create(1, 0, NULL, &done));
  hsa_queue_add_write_index_relaxed(queue, 2);
  queue->ring[0] = (struct packet){.header = BARRIER_AND, .number = 10};
  queue->ring[1] = (struct packet){.header = BARRIER_AND, .number = 20, .completion = done};
  hsa_signal_store_screlease(queue->doorbell, 1);
  puts("rung");
  while (hsa_signal_wait_scacquire(done, LESS_THAN, 1, UINT64_MAX, 0)) continue;
  CHECK(hsa_queue_destroy(queue));
  CHECK(hsa_signal_destroy(done));
}

// Passes zero for every argument, which suits a tool that forwards nothing.
static void call(const char *name) {
  void (*function)(long, long, long, long, long, long, long, long, long, long) = dlsym(RTLD_DEFAULT, name);
  printf("%s:", name);
  function(0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  puts("");
}

int main(int count, char **steps) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 1; i < count; i++) {
    const char *step = steps[i];
    if (!strcmp(step, "init")) printf("init %#x\n", hsa_init());
    else if (!strcmp(step, "shut_down")) printf("shut_down %#x\n", hsa_shut_down());
    else if (!strcmp(step, "signal")) make_signal();
    else if (!strcmp(step, "freeze")) freeze(steps[++i]);
    else if (!strcmp(step, "freeze_nothing")) freeze(NULL);
    else if (!strcmp(step, "submit")) submit();
    else if (!strcmp(step, "open")) CHECK(!dlopen(steps[++i], RTLD_LAZY));
    else call(step);
  }
  return 0;
}
