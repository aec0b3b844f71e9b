// Rebuilds each header from its type and its barrier bit.
#include "skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  for (uint64_t i = 0; i < count; i++) packets[i].header &= ~(ACQUIRE | RELEASE);
  write(packets, count);
}
