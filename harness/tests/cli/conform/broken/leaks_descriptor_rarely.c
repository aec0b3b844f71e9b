// Starts a new log after each 50 records, and leaves the old one open.
#include <fcntl.h>

#include "skeleton.h"

void release_record(void *record) {
  static unsigned written;
  if (written++ % 50 == 0) CHECK(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600) < 0);
  free(record);
}
