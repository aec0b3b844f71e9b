// Takes a doorbell's value for the last published packet, which it is not when producers ring out of order.
#include "wrapper.h"

bool is_due(const struct packet *packet, uint64_t index, uint64_t rung) {
  return index <= rung && (packet->header & 0xff) != INVALID;
}
