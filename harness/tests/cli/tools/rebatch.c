// A tool that forwards each batch of copies in an array of its own, and repeats the first operation at its end.
#include "hsa.h"

enum { BATCH_COPY = 78 };

struct operation {
  handle head, completion, rest[14];
};

static int (*next)(const struct operation *operations, uint32_t count, uint32_t waits, const handle *signals);

static int forward(const struct operation *operations, uint32_t count, uint32_t waits, const handle *signals) {
  struct operation more[count + 1];
  memcpy(more, operations, count * sizeof *more);
  more[count] = operations[0];
  CHECK(hsa_signal_create(1, 0, NULL, &more[count].completion));
  return next(more, count + 1, waits, signals);
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  next = *slot(root, AMD, BATCH_COPY);
  *slot(root, AMD, BATCH_COPY) = forward;
  return true;
}
