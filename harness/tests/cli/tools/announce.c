// A tool that says when it is loaded and unloaded. Macros choose its other habits.
#include "hsa.h"

#ifdef PRIORITY
const uint32_t HSA_AMD_TOOL_PRIORITY = PRIORITY;
#endif

#ifndef ACCEPTS
#define ACCEPTS true
#endif

#ifndef NO_ON_LOAD
bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  printf("load %s", NAME);
  for (uint64_t i = 0; i < failures; i++) printf(" [%s]", failed[i]);
  puts("");
  return ACCEPTS;
}
#endif

#ifdef CONFIGURE
static int initialize(void) { return 0; }

void *rocprofiler_configure(void) {
  static struct {
    size_t size;
    void *initialize, *finalize, *data;
  } result = {sizeof result, initialize};
  printf("configure %s\n", NAME);
  return &result;
}
#endif

void OnUnload(void) { printf("unload %s\n", NAME); }

#ifdef MAPPING
__attribute__((constructor)) static void opened(void) { printf("open %s\n", NAME); }
__attribute__((destructor)) static void closed(void) { printf("close %s\n", NAME); }
#endif
