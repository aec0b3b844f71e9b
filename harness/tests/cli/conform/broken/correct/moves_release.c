// Moves each packet's signal and release fence to a barrier behind it.
#include "../skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  struct packet all[2 * count];
  for (uint64_t i = 0; i < count; i++) {
    all[2 * i] = packets[i];
    all[2 * i].header &= ~RELEASE;
    all[2 * i].completion = 0;
    all[2 * i + 1] = (struct packet){BARRIER_AND | (packets[i].header & RELEASE), .completion = packets[i].completion};
  }
  write(all, 2 * count);
}
