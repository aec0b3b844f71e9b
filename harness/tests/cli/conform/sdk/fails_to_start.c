// Finds something wrong while it starts.
#include "profiler.h"

int start(void) {
  fputs("profiler: no licence\n", stderr);
  return -1;
}
