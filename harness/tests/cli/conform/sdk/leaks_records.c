// Gives each row a copy of its name in a buffer of 1 KiB, which it never frees.
#include "profiler.h"

void take(struct row row) {
  row.name = strcpy(malloc(1024), row.name);
  stage(row);
}
