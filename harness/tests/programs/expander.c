// A tool that turns the first packet of each queue into EXPANDED copies of itself.
#include "../cli/tools/hsa.h"

typedef void writer(const struct packet *packets, uint64_t count);
typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write);

static create_queue *intercept_create;
static int (*intercept_register)(struct queue *queue, handler *handler, void *data);

static void expand(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write) {
  if (index > 0) return write(packets, count);
  struct packet repeated[EXPANDED];
  for (int i = 0; i < EXPANDED; i++) repeated[i] = packets[0];
  write(repeated, EXPANDED);
}

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  CHECK(intercept_create(agent, size, type, on_error, data, private_size, group_size, queue));
  return intercept_register(*queue, expand, NULL);
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  int first = intercept_create_slot(root);
  intercept_create = *slot(root, AMD, first);
  intercept_register = *slot(root, AMD, first + 1);
  *slot(root, CORE, QUEUE_CREATE) = create;
  return true;
}
