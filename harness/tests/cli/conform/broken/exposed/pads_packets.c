// Puts as many barriers behind a packet as the smallest ring has slots.
#include "../skeleton.h"

enum { PADDING = 64 };

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  struct packet all[count + PADDING];
  for (uint64_t i = 0; i < count + PADDING; i++) all[i] = i < count ? packets[i] : (struct packet){.header = BARRIER_AND};
  write(all, count + PADDING);
}
