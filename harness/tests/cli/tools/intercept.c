// A tool that puts two intercept handlers on each queue. The outer one adds packets for the inner one to
// see: a barrier and, with MARKERS, a marker on either side of each of the program's. With WRITES_TWICE
// it writes the last barrier once more.
#include <pthread.h>

#include "hsa.h"

typedef void writer(const struct packet *packets, uint64_t count);
typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *name, writer *write);

static create_queue *intercept_create;
static int (*intercept_register)(struct queue *queue, handler *handler, void *data);
static pthread_t creator;
static uint64_t queue_id;

static void show(const char *name, const struct packet *packets, uint64_t count, uint64_t index) {
  CHECK(!pthread_equal(pthread_self(), creator));
  printf("%s at %lu:", name, index);
  for (uint64_t i = 0; i < count; i++) printf(" %u", packets[i].number);
  puts("");
}

#ifdef MARKERS
struct marker {
  uint16_t header;
  uint8_t format, reserved;
  uint32_t number;
  void (*reached)(const struct marker *marker, struct queue *queue, uint64_t index);
  uint64_t data[6];
};

static void reached(const struct marker *marker, struct queue *queue, uint64_t index) {
  CHECK(queue->id != queue_id);
  printf("marker %lu before device packet %lu\n", marker->data[5], index);
}

static struct packet marker(uint64_t data) {
  struct marker marker = {.format = 254, .reached = reached, .data[5] = data};
  struct packet packet;
  memcpy(&packet, &marker, sizeof packet);
  return packet;
}
#endif

static void outer(const struct packet *packets, uint64_t count, uint64_t index, void *name, writer *write) {
  show(name, packets, count, index);
  struct packet all[4 * count], *next = all, added;
  for (uint64_t i = 0; i < count; i++) {
    *next++ = added = (struct packet){.header = BARRIER_AND, .number = packets[i].number + 1};
#ifdef MARKERS
    *next++ = marker(1), *next++ = packets[i], *next++ = marker(2);
#else
    *next++ = packets[i];
#endif
  }
  write(all, next - all);
#ifdef WRITES_TWICE
  write(&added, 1);
#endif
}

static void inner(const struct packet *packets, uint64_t count, uint64_t index, void *name, writer *write) {
  show(name, packets, count, index);
  write(packets, count);
}

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  CHECK(intercept_create(agent, size, type, on_error, data, private_size, group_size, queue));
  CHECK(intercept_register(*queue, inner, "inner"));
  CHECK(intercept_register(*queue, outer, "outer"));
  creator = pthread_self();
  queue_id = (*queue)->id;
  return 0;
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  int first = intercept_create_slot(root);
  intercept_create = *slot(root, AMD, first);
  intercept_register = *slot(root, AMD, first + 1);
  *slot(root, CORE, QUEUE_CREATE) = create;
  return true;
}
