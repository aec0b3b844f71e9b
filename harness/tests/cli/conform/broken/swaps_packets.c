// Writes the first two dispatches of a batch the wrong way round.
#include "skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  if (count > 1 && is_dispatch(&packets[0]) && is_dispatch(&packets[1])) {
    struct packet first = packets[0];
    packets[0] = packets[1];
    packets[1] = first;
  }
  write(packets, count);
}
