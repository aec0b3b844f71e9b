// Writes each dispatch once as a rehearsal, without a signal, and once more.
#include "skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  struct packet all[2 * count], *next = all;
  for (uint64_t i = 0; i < count; i++) {
    if (is_dispatch(&packets[i])) {
      *next = packets[i];
      next++->completion = 0;
    }
    *next++ = packets[i];
  }
  write(all, next - all);
}
