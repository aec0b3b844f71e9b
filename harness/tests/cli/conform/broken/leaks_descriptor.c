// Opens its log for each record, and never closes it.
#include <fcntl.h>

#include "skeleton.h"

void release_record(void *record) {
  CHECK(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600) < 0);
  free(record);
}
