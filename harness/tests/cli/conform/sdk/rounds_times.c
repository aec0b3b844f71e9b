// Keeps its times in a float's 24 bits.
#include "profiler.h"

void take(struct row row) {
  row.start = (float)row.start, row.end = (float)row.end;
  stage(row);
}
