// Stages each row twice, as a tool does that has both a callback and a buffer for it.
#include "profiler.h"

void take(struct row row) {
  stage(row);
  stage(row);
}
