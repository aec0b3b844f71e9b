// A tool that makes every queue an intercept queue, and passes its packets on unchanged. With THROUGH_TABLE it asks
// whatever the table holds at that time, so a tool that was loaded later hears of the intercept queue.
#include "../cli/tools/hsa.h"

typedef void writer(const struct packet *packets, uint64_t count);
typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write);

static create_queue **intercept_create, *saved_create;
static int (*intercept_register)(struct queue *queue, handler *handler, void *data);

static void pass_on(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write) {
  write(packets, count);
}

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  int status = (*intercept_create)(agent, size, type, on_error, data, private_size, group_size, queue);
  return status ? status : intercept_register(*queue, pass_on, NULL);
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  int first = intercept_create_slot(root);
  saved_create = *slot(root, AMD, first);
#ifdef THROUGH_TABLE
  intercept_create = (create_queue **)slot(root, AMD, first);
#else
  intercept_create = &saved_create;
#endif
  intercept_register = *slot(root, AMD, first + 1);
  *slot(root, CORE, QUEUE_CREATE) = create;
  return true;
}
