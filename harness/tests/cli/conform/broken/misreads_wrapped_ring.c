// Takes a batch to be contiguous in the ring, and so never finds the part that has wrapped round.
#include "skeleton.h"

static _Thread_local uint64_t before_end;

const struct packet *locate(const struct packet *given, const struct queue *queue, uint64_t index) {
  before_end = queue->size - index % queue->size;
  return given;
}

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  write(packets, count < before_end ? count : before_end);
}
