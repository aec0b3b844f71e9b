// A tool that prints each queue that is created and, with INTERCEPTS, each packet.
#include "../cli/tools/hsa.h"

typedef void writer(const struct packet *packets, uint64_t count);
typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write);

static create_queue *real_create;
static int (*intercept_register)(struct queue *queue, handler *handler, void *data);

static void show(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write) {
  for (uint64_t i = 0; i < count; i++) printf("packet %lu\n", index + i);
  write(packets, count);
}

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  puts("queue");
  CHECK(real_create(agent, size, type, on_error, data, private_size, group_size, queue));
  return intercept_register ? intercept_register(*queue, show, NULL) : 0;
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  real_create = *slot(root, CORE, QUEUE_CREATE);
#ifdef INTERCEPTS
  real_create = *slot(root, AMD, intercept_create_slot(root));
  intercept_register = *slot(root, AMD, intercept_create_slot(root) + 1);
#endif
  *slot(root, CORE, QUEUE_CREATE) = create;
  return true;
}
