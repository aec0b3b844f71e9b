// Has its finaliser use a buffer that a forked child does not inherit.
#include <sys/mman.h>

#include "skeleton.h"

enum { BYTES = 1 << 16 };

static char *buffer;

static void finalise(void) { buffer[0] = '\n'; }

void start(struct table *root) {
  buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(madvise(buffer, BYTES, MADV_DONTFORK));
  atexit(finalise);
}
