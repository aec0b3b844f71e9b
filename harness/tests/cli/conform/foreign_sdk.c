// As much of a rocprofiler-sdk in AMD's manner as conform can tell from ours. It wraps hsa_shut_down for any tool,
// hsa_signal_create if $BUSY is set, and hsa_queue_create if $QUEUES is.
#include <dlfcn.h>

#include "../tools/hsa.h"

enum { SHUT_DOWN = 1 };

static int (*real_shut_down)(void);
static int (*real_create)(int64_t, uint32_t, const handle *, handle *);
static create_queue *real_create_queue;

static int shut_down(void) { return real_shut_down(); }

static int create(int64_t value, uint32_t count, const handle *consumers, handle *signal) {
  return real_create(value, count, consumers, signal);
}

static int make_queue(handle agent, uint32_t size, uint32_t type, void *callback, void *data, uint32_t private_size,
                      uint32_t group_size, struct queue **queue) {
  return real_create_queue(agent, size, type, callback, data, private_size, group_size, queue);
}

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables, uint64_t count) {
  CHECK(!dlopen(getenv("ROCP_TOOL_LIBRARIES"), RTLD_LAZY));
  real_shut_down = *slot(tables[0], CORE, SHUT_DOWN);
  real_create = *slot(tables[0], CORE, SIGNAL_CREATE);
  real_create_queue = *slot(tables[0], CORE, QUEUE_CREATE);
  *slot(tables[0], CORE, SHUT_DOWN) = shut_down;
  if (getenv("BUSY")) *slot(tables[0], CORE, SIGNAL_CREATE) = create;
  if (getenv("QUEUES")) *slot(tables[0], CORE, QUEUE_CREATE) = make_queue;
  return 0;
}
