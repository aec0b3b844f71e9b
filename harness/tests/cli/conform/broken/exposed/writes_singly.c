// Writes each packet of a batch with a call of its own.
#include "../skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  for (uint64_t i = 0; i < count; i++) write(&packets[i], 1);
}
