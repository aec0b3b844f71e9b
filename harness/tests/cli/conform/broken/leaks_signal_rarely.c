// Forgets to destroy one signal in 100.
#include "skeleton.h"

void release_signal(handle proxy) {
  static unsigned released;
  if (++released % 100) CHECK(hsa_signal_destroy(proxy));
}
