// A tool that keeps a signal and a handler on it. With READS or WRITES it uses the slot after the AMD table's
// last, and with DIES it then raises that signal.
#include <signal.h>

#include "hsa.h"

int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *),
                                 void *data);

static int (*real_destroy)(handle signal);
static handle kept;

static bool never(int64_t value, void *data) { return false; }

static int destroy(handle signal) {
#ifdef DIES
  raise(DIES);
#endif
  return real_destroy(signal);
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  struct table *amd = root->slots[AMD];
  void *volatile *beyond = (void **)((char *)amd + amd->version.size);
#ifdef READS
  (void)*beyond;
#endif
#ifdef WRITES
  *beyond = NULL;
#endif
  real_destroy = *slot(root, CORE, SIGNAL_DESTROY);
  *slot(root, CORE, SIGNAL_DESTROY) = destroy;
  CHECK(hsa_signal_create(1, 0, NULL, &kept));
  CHECK(hsa_amd_signal_async_handler(kept, LESS_THAN, 1, never, NULL));
  return true;
}
