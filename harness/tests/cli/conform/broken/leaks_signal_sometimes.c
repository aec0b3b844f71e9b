// Forgets to destroy one signal in 8.
#include "skeleton.h"

void release_signal(handle proxy) {
  static unsigned released;
  if (++released % 8) CHECK(hsa_signal_destroy(proxy));
}
