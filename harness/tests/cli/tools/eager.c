// A tool that uses the runtime in OnLoad and OnUnload.
#include "hsa.h"

enum { LOADER_EXTENSION = 0x201 };

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  handle signal;
  void *loader[5] = {0};
  CHECK(hsa_signal_create(0, 0, NULL, &signal));
  CHECK(hsa_signal_destroy(signal));
  CHECK(hsa_queue_destroy(new_queue()));
  CHECK(hsa_system_get_major_extension_table(LOADER_EXTENSION, 1, sizeof loader, loader));
  for (int i = 0; i < 5; i++) CHECK(!loader[i]);
  CHECK(hsa_amd_profiling_async_copy_enable(true));
  puts("served in OnLoad");
  return true;
}

void OnUnload(void) {
  uint16_t major;
  printf("%#x in OnUnload\n", hsa_system_get_info(SYSTEM_VERSION_MAJOR, &major));
}
