// Makes no intercept queue. The program reserves slots from a write index of the tool's, and at a doorbell the tool
// rewrites the packets in the real ring, and only then moves the real write index.
#include "wrapper.h"

#include <pthread.h>
#include <stdatomic.h>

enum { QUEUE_DESTROY = 9, SIGNAL_STORE = 41, MOST_QUEUES = 64 };

static struct shadow {
  struct queue *queue;
  _Atomic uint64_t write_index;
  // The real write index.
  uint64_t passed;
} shadows[MOST_QUEUES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static create_queue *real_create;
static int (*real_destroy)(struct queue *queue);
static void (*real_store_index)(struct queue *queue, uint64_t index);
static void (*real_store[2])(handle signal, int64_t value);

PART bool wraps(int family) { return true; }
PART bool is_due(const struct packet *packet, uint64_t index, uint64_t rung) {
  return (__atomic_load_n(&packet->header, __ATOMIC_ACQUIRE) & 0xff) != INVALID;
}
PART bool adds_barrier(void) { return false; }
PART bool locks_doorbell(void) { return true; }

static struct shadow *shadow_of(const struct queue *queue) {
  struct shadow *shadow = shadows;
  while (shadow->queue != queue) CHECK(++shadow == shadows + MOST_QUEUES);
  return shadow;
}

static uint64_t load(struct queue *queue) { return shadow_of(queue)->write_index; }
static void store(struct queue *queue, uint64_t index) { shadow_of(queue)->write_index = index; }
static uint64_t add(struct queue *queue, uint64_t count) { return atomic_fetch_add(&shadow_of(queue)->write_index, count); }
static uint64_t compare_and_swap(struct queue *queue, uint64_t expected, uint64_t index) {
  atomic_compare_exchange_strong(&shadow_of(queue)->write_index, &expected, index);
  return expected;
}

static struct packet *packet_at(const struct queue *queue, uint64_t index) { return &queue->ring[index % queue->size]; }

// The queue whose doorbell is ringing. The lock guards it.
static struct shadow *ringing;

static void write_to_ring(const struct packet *packets, uint64_t count) {
  for (uint64_t i = 0; i < count; i++) *packet_at(ringing->queue, ringing->passed++) = packets[i];
}

// Tells whether there were any.
static bool pass_on_due_packets(struct queue *queue, uint64_t rung) {
  uint64_t first = ringing->passed, end = first, free_end = hsa_queue_load_read_index_scacquire(queue) + queue->size;
  while (end < ringing->write_index && end < free_end && is_due(packet_at(queue, end), end, rung)) end++;
  if (end == first) return false;
  struct packet run[end - first], barrier = {.header = BARRIER_AND};
  for (uint64_t index = first; index < end; index++) run[index - first] = *packet_at(queue, index);
  intercept(run, end - first, first, queue, write_to_ring);
  // The slot of a packet that a faulty part has dropped must hold something.
  while (ringing->passed < end) write_to_ring(&barrier, 1);
  if (adds_barrier() && end < free_end && compare_and_swap(queue, end, end + 1) == end) write_to_ring(&barrier, 1);
  real_store_index(queue, ringing->passed);
  return true;
}

static void store_signal(int order, handle signal, int64_t value) {
  bool is_news = true;
  if (locks_doorbell()) pthread_mutex_lock(&lock);
  for (struct shadow *shadow = shadows; shadow < shadows + MOST_QUEUES; shadow++) {
    if (!shadow->queue || shadow->queue->doorbell != signal) continue;
    ringing = shadow;
    is_news = pass_on_due_packets(ringing->queue, value);
    value = ringing->passed - 1;
  }
  if (locks_doorbell()) pthread_mutex_unlock(&lock);
  if (is_news) real_store[order](signal, value);
}

static void store_relaxed(handle signal, int64_t value) { store_signal(0, signal, value); }
static void store_release(handle signal, int64_t value) { store_signal(1, signal, value); }

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  CHECK(real_create(agent, size, type, on_error, data, private_size, group_size, queue));
  pthread_mutex_lock(&lock);
  *shadow_of(NULL) = (struct shadow){*queue};
  pthread_mutex_unlock(&lock);
  return 0;
}

static int destroy(struct queue *queue) {
  pthread_mutex_lock(&lock);
  shadow_of(queue)->queue = NULL;
  pthread_mutex_unlock(&lock);
  return real_destroy(queue);
}

static void wrap(struct table *root, int family, int members, void *function) {
  for (int i = 0; i < members && wraps(family); i++) *slot(root, CORE, family + i) = function;
}

void hook_queues(struct table *root) {
  real_create = swap(slot(root, CORE, QUEUE_CREATE), create);
  real_destroy = swap(slot(root, CORE, QUEUE_DESTROY), destroy);
  real_store[0] = swap(slot(root, CORE, SIGNAL_STORE), store_relaxed);
  real_store[1] = swap(slot(root, CORE, SIGNAL_STORE + 1), store_release);
  real_store_index = *slot(root, CORE, STORE_WRITE_INDEX + 1);
  wrap(root, LOAD_WRITE_INDEX, 2, load);
  wrap(root, STORE_WRITE_INDEX, 2, store);
  wrap(root, SWAP_WRITE_INDEX, 4, compare_and_swap);
  wrap(root, ADD_WRITE_INDEX, 4, add);
}
