// Writes each copy once more as a kernel.
#include "profiler.h"

void take(struct row row) {
  stage(row);
  if (!row.gpu) stage((struct row){"kernel", row.name, row.start, row.end});
}
