// A rocprofiler-sdk in AMD's manner: it has no OnLoad, and gets the table by the handshake. It says what it is told.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

#include "hsa.h"

#ifndef ANSWER
#define ANSWER 0
#endif

enum { SYSTEM_GET_INFO = 2, SYSTEM_TIMESTAMP = 2 };

static int (*create_signal)(int64_t, uint32_t, const handle *, handle *);
static int (*system_info)(int, void *);
static uint64_t earliest;

static uint64_t boot_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static void print_gpu(const char *nodes) {
  char path[256], name[32] = "none";
  snprintf(path, sizeof path, "%s/1/name", nodes);
  FILE *file = fopen(path, "r");
  if (file) fscanf(file, "%31s", name), fclose(file);
  printf("node 1 is %s\n", name);
}

// rocprofv3 asks for agents this early.
__attribute__((constructor)) static void start(void) {
  earliest = boot_time();
  if (!getenv("SHOW_TOPOLOGY")) return;
  print_gpu("/sys/class/kfd/kfd/topology/nodes");
  print_gpu(getenv("ROCPROFILER_KFD_TOPOLOGY"));
}

static int wrapper(int64_t value, uint32_t count, const handle *consumers, handle *signal) {
  uint64_t before = boot_time(), timestamp;
  int status = create_signal(value, count, consumers, signal);
  system_info(SYSTEM_TIMESTAMP, &timestamp);
  bool agree = earliest <= before && before <= timestamp + 1 && timestamp <= boot_time();
  printf("sdk sees a call, on %s\n", agree ? "one clock" : "two clocks");
  return status;
}

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables, uint64_t count) {
  printf("%s gets %lu %s table of %lu, instance %lu\n", NAME, count, name, version, instance);
  if (ANSWER) return ANSWER;
  setenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "0", 0);
  // Like AMD's 1.0.0, it takes from a list of several only the tools that a colon follows.
  char *list = strdup(getenv("ROCP_TOOL_LIBRARIES") ?: ""), *last = strrchr(list, ':');
  if (last) *last = 0;
  for (char *tool = strtok(list, ":"); tool && !instance; tool = strtok(NULL, ":"))
    ((void (*)(void))dlsym(dlopen(tool, RTLD_LAZY), "rocprofiler_configure"))();
  system_info = *slot(tables[0], CORE, SYSTEM_GET_INFO);
  create_signal = *slot(tables[0], CORE, SIGNAL_CREATE);
  *slot(tables[0], CORE, SIGNAL_CREATE) = wrapper;
  return 0;
}
