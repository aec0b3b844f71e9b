// Gives each packet and copy a signal of its own, and completes the program's from a handler.
#include "skeleton.h"

enum { GET_COPY_TIME = 5, ASYNC_COPY = 15 };

typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *queue, writer *write);

int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *),
                                 void *data);

static create_queue *intercept_create;
static int (*intercept_register)(struct queue *queue, handler *handler, void *data);
static int (*real_copy)(void *, handle, const void *, handle, size_t, uint32_t, const handle *, handle);
static int (*real_copy_time)(handle signal, struct times *times);

enum work { PACKET, COPY };

struct record {
  enum work work;
  handle own, proxy;
  char name[1000];
};

// A signal's handle is the address of an amd_signal_t.
static struct times *times_in(handle signal) { return (struct times *)(signal + 32); }

PART void start(struct table *root) {}
PART const struct packet *locate(const struct packet *given, const struct queue *queue, uint64_t index) {
  return given;
}
PART void pass_on(struct packet *packets, uint64_t count, writer *write) { write(packets, count); }
PART void review(struct copy *copy) {}
PART void submitted(handle own) {}
PART void give_times(handle own, struct times times) { *times_in(own) = times; }
PART void complete(handle own) { hsa_signal_subtract_screlease(own, 1); }
PART void release_signal(handle proxy) { CHECK(hsa_signal_destroy(proxy)); }
PART void release_record(void *record) { free(record); }

static bool on_completion(int64_t value, void *data) {
  struct record record = *(struct record *)data;
  struct times times = *times_in(record.proxy);
  if (record.work == COPY) real_copy_time(record.proxy, &times);
  release_signal(record.proxy);
  release_record(data);
  // This comes last, since the program may then shut the runtime down.
  if (record.own) {
    give_times(record.own, times);
    complete(record.own);
  }
  return false;
}

// Gives the signal that stands in for the program's own.
static handle watch(enum work work, handle own) {
  handle proxy;
  struct record *record = malloc(sizeof *record);
  CHECK(!record);
  CHECK(hsa_signal_create(1, 0, NULL, &proxy));
  *record = (struct record){work, own, proxy};
  CHECK(hsa_amd_signal_async_handler(proxy, LESS_THAN, 1, on_completion, record));
  if (own) submitted(own);
  return proxy;
}

void intercept(const struct packet *given, uint64_t count, uint64_t index, void *queue, writer *write) {
  struct packet *packets = malloc(count * sizeof *packets);
  CHECK(!packets);
  memcpy(packets, locate(given, queue, index), count * sizeof *packets);
  for (uint64_t i = 0; i < count; i++) packets[i].completion = watch(PACKET, packets[i].completion);
  pass_on(packets, count, write);
  free(packets);
}

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  int status = intercept_create(agent, size, type, on_error, data, private_size, group_size, queue);
  return status ? status : intercept_register(*queue, intercept, *queue);
}

static int copy(void *to, handle to_agent, const void *from, handle from_agent, size_t bytes,
                uint32_t dependency_count, const handle *dependencies, handle own) {
  struct copy it = {to, to_agent, from, from_agent, bytes, dependency_count, dependencies, watch(COPY, own)};
  review(&it);
  return real_copy(it.to, it.to_agent, it.from, it.from_agent, it.bytes, it.dependency_count, it.dependencies,
                   it.completion);
}

// The runtime has no times for a signal that it was never given.
static int copy_time(handle own, struct times *times) {
  *times = *times_in(own);
  return 0;
}

PART void hook_queues(struct table *root) {
  intercept_create = *slot(root, AMD, intercept_create_slot(root));
  intercept_register = *slot(root, AMD, intercept_create_slot(root) + 1);
  *slot(root, CORE, QUEUE_CREATE) = create;
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  start(root);
  hook_queues(root);
  real_copy = swap(slot(root, AMD, ASYNC_COPY), copy);
  real_copy_time = swap(slot(root, AMD, GET_COPY_TIME), copy_time);
  return true;
}
