// A tool in whose hsa_shut_down a millisecond passes before the runtime gets the call.
#include "../cli/tools/hsa.h"

enum { SHUT_DOWN = 1 };

static __typeof__(hsa_shut_down) *shut_down;
static __typeof__(hsa_signal_create) *create_signal;
static __typeof__(hsa_signal_wait_scacquire) *wait_for_signal;
static __typeof__(hsa_signal_destroy) *destroy_signal;

static int dawdle(void) {
  handle never;
  CHECK(create_signal(1, 0, NULL, &never));
  wait_for_signal(never, LESS_THAN, 1, 1000000, 0);
  CHECK(destroy_signal(never));
  return shut_down();
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  create_signal = *slot(root, CORE, SIGNAL_CREATE);
  wait_for_signal = *slot(root, CORE, SIGNAL_WAIT);
  destroy_signal = *slot(root, CORE, SIGNAL_DESTROY);
  shut_down = *slot(root, CORE, SHUT_DOWN);
  *slot(root, CORE, SHUT_DOWN) = dawdle;
  return true;
}
