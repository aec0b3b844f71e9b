// A tool in whose hsa_shut_down a millisecond passes before the runtime gets the call.
#include "../command/tools/hsa.h"

enum { SHUT_DOWN = 1 };

static int (*shut_down)(void);

static int dawdle(void) {
  handle never;
  CHECK(hsa_signal_create(1, 0, NULL, &never));
  hsa_signal_wait_scacquire(never, LESS_THAN, 1, 1000000, 0);
  CHECK(hsa_signal_destroy(never));
  return shut_down();
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  shut_down = *slot(root, CORE, SHUT_DOWN);
  *slot(root, CORE, SHUT_DOWN) = dawdle;
  return true;
}
