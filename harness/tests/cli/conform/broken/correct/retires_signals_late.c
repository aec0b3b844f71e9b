// Destroys a signal only when 4,000 later ones have been used, so what it holds grows for a long time.
#include "../skeleton.h"

enum { KEPT = 4000 };

void release_signal(handle proxy) {
  static handle kept[KEPT];
  static unsigned used;
  handle *oldest = &kept[used++ % KEPT];
  if (*oldest) CHECK(hsa_signal_destroy(*oldest));
  *oldest = proxy;
}
