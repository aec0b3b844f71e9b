// Has each packet release its writes to its own GPU only.
#include "skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  for (uint64_t i = 0; i < count; i++) packets[i].header = (packets[i].header & ~RELEASE) | RELEASE_TO_AGENT;
  write(packets, count);
}
