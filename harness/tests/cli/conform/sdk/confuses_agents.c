// Puts every kernel on the first GPU that it has seen.
#include "profiler.h"

void take(struct row row) {
  static uint64_t first;
  if (row.gpu) row.gpu = first = first ?: row.gpu;
  stage(row);
}
