// intercept_queues CASE [impatient]: makes intercept queues through the table that lends_table.c keeps, and prints
// what their handlers and their producer see. A held barrier keeps the device still, so nothing depends on timing.
// An impatient run, which is expected to go wrong, ends itself if it hangs.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "hsa.h"

typedef void writer(const struct packet *packets, uint64_t count);
typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *queue, writer *write);

int hsa_signal_group_create(uint32_t count, const handle *signals, uint32_t agents, const handle *agent, handle *group);
int hsa_signal_group_wait_any_relaxed(handle group, int *conditions, int64_t *values, int state, handle *signal,
                                      int64_t *value);

enum { MARKER_FORMAT = 254, SLOTS = 64 };

static struct table *root;
static pthread_t main_thread;
static handle gate;

static const char *thread(void) { return pthread_equal(pthread_self(), main_thread) ? "the caller" : "another thread"; }

static handle new_signal(int64_t value) {
  handle signal;
  CHECK(hsa_signal_create(value, 0, NULL, &signal));
  return signal;
}

static struct queue *intercepted(uint32_t size, handler *function) {
  create_queue *create = *slot(root, AMD, intercept_create_slot(root));
  int (*add_handler)(struct queue *, handler *, void *) = *slot(root, AMD, intercept_create_slot(root) + 1);
  struct queue *queue;
  CHECK(create(find_gpu(), size, 0, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
  CHECK(add_handler(queue, function, queue));
  return queue;
}

// Rings once for some barriers, of which the last waits for `after` and completes `done`.
static void submit(struct queue *queue, uint64_t count, handle after, handle done) {
  uint64_t first = hsa_queue_add_write_index_relaxed(queue, count), last = first + count - 1;
  while (last >= hsa_queue_load_read_index_scacquire(queue) + queue->size) continue;
  for (uint64_t index = first; index <= last; index++) {
    struct packet *packet = &queue->ring[index % queue->size];
    *packet = (struct packet){INVALID, .number = index};
    if (index == last) packet->dependencies[0] = after, packet->completion = done;
    __atomic_store_n(&packet->header, BARRIER_AND, __ATOMIC_RELEASE);
  }
  hsa_signal_store_screlease(queue->doorbell, last);
}

static void await(handle done) {
  while (hsa_signal_wait_scacquire(done, LESS_THAN, 1, UINT64_MAX, 0)) continue;
}

static void run(struct queue *queue, uint64_t count) {
  handle done = new_signal(1);
  submit(queue, count, 0, done);
  await(done);
}

static void release(struct queue *queue, handle done) {
  printf("released at read index %lu\n", hsa_queue_load_read_index_scacquire(queue));
  hsa_signal_store_screlease(gate, 0);
  await(done);
}

static void show(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write) {
  struct queue *queue = data;
  printf("%lu from %lu on %s, %s, at read index %lu\n", count, index, thread(),
         packets == &queue->ring[index % queue->size] ? "in the ring" : "copied",
         hsa_queue_load_read_index_scacquire(queue));
  for (uint64_t i = 0; i < count; i++) CHECK(packets[i].number != index + i);
  write(packets, count);
}

static void pass(const struct packet *packets, uint64_t count, uint64_t index, void *queue, writer *write) {
  write(packets, count);
}

static void batches(void) {
  struct queue *queue = intercepted(SLOTS, show);
  handle done = new_signal(1);
  submit(queue, 1, gate, 0);
  submit(queue, 3, 0, done);
  release(queue, done);
  run(queue, 56);
  run(queue, 8);
}

static void run_ahead(void) {
  struct queue *queue = intercepted(SLOTS, show);
  handle done = new_signal(1);
  submit(queue, 1, gate, 0);
  for (int i = 1; i <= 100; i++) submit(queue, 1, 0, i == 100 ? done : 0);
  release(queue, done);
}

static struct queue *side_queue;
static handle side_done;

static void ring_side_queue(const struct packet *packets, uint64_t count, uint64_t index, void *queue, writer *write) {
  submit(side_queue, 1, 0, side_done);
  write(packets, count);
}

static void nested_doorbell(void) {
  side_queue = intercepted(SLOTS, show), side_done = new_signal(1);
  run(intercepted(SLOTS, ring_side_queue), 1);
  await(side_done);
}

struct marker {
  uint16_t header;
  uint8_t format, reserved[5];
  void (*reached)(const struct marker *marker, struct queue *device_queue, uint64_t index);
  struct queue *queue;
  uint64_t number, unused[4];
};

// What happens once the device runs depends on its speed.
static void reached(const struct marker *marker, struct queue *device, uint64_t index) {
  if (!pthread_equal(pthread_self(), main_thread)) return;
  const struct queue *queue = marker->queue;
  CHECK(device == queue || device->ring == queue->ring || device->id != queue->id || device->size != queue->size);
  printf("marker %lu at %lu; the device is at %lu of %lu, and its first packet is %s\n", marker->number, index,
         hsa_queue_load_read_index_scacquire(device), hsa_queue_load_write_index_scacquire(device),
         device->ring->dependencies[0] == gate ? "the held one" : "another");
}

static struct packet marker(struct queue *queue, uint64_t number) {
  struct packet packet;
  return *(struct packet *)memcpy(&packet, &(struct marker){0, MARKER_FORMAT, {}, reached, queue, number}, sizeof packet);
}

static uint64_t padding;
static bool has_markers;

// Puts barriers before a packet that has a signal, with a marker after every ten.
static void pad(const struct packet *packets, uint64_t count, uint64_t index, void *queue, writer *write) {
  if (!packets->completion) return write(packets, count);
  struct packet all[2 * padding + 1], *next = all;
  for (uint64_t i = 1; i <= padding; i++) {
    *next++ = (struct packet){BARRIER_AND};
    if (has_markers && i % 10 == 0) *next++ = marker(queue, i);
  }
  *next++ = *packets;
  write(all, next - all);
}

// Holds `held` packets in the device's ring, and rings twice for one more.
static void behind_held(handler *function, uint64_t held) {
  struct queue *queue = intercepted(SLOTS, function);
  handle done = new_signal(1);
  submit(queue, 1, gate, 0);
  submit(queue, held - 1, 0, 0);
  submit(queue, 1, 0, done);
  puts("ringing again");
  hsa_signal_store_screlease(queue->doorbell, held);
  release(queue, done);
}

static void large_write(void) { padding = 150, has_markers = true, behind_held(pad, 2); }
static void retried_write(void) { padding = 40, has_markers = true, behind_held(pad, 40); }

// Each of the rest sets off a defect in some releases.

static void oversized_write(void) { padding = SLOTS, run(intercepted(SLOTS, pad), 1); }

static void early_overflow(void) { padding = 40, behind_held(pad, 40); }

static void write_twice(const struct packet *packets, uint64_t count, uint64_t index, void *queue, writer *write) {
  pad(packets, count, index, queue, write);
  if (packets->completion) write((struct packet[]){{BARRIER_AND}, marker(queue, 0)}, 2);
}

static void second_write(void) { padding = 40, behind_held(write_twice, 40); }

static void overfull_doorbell(void) {
  struct queue *queue = intercepted(SLOTS, pass);
  handle done = new_signal(1);
  submit(queue, 1, gate, 0);
  submit(queue, 50, 0, 0);
  submit(queue, 20, 0, done);
  release(queue, done);
}

// Runs `count` packets across the end of a ring.
static void stage(uint32_t size, uint64_t count) {
  struct queue *queue = intercepted(size, pass);
  run(queue, size / 2);
  run(queue, size / 2 - 1);
  run(queue, count);
  CHECK(hsa_queue_destroy(queue));
  CHECK(hsa_shut_down());
}

static void short_staged_run(void) { stage(512, 256); }
static void long_staged_run(void) { stage(4096, 4000); }

static int conditions[] = {LESS_THAN, LESS_THAN};
static int64_t values[] = {1, 1};

static void wait_for_any(handle first, handle second, uint64_t timeout) {
  int64_t value = 0;
  int position = hsa_amd_signal_wait_any(2, (handle[]){first, second}, conditions, values, timeout, 0, &value);
  printf("position %d has %ld\n", position, value);
}

static void first_met(void) { wait_for_any(new_signal(-5), gate, UINT64_MAX); }
static void second_met(void) { wait_for_any(gate, new_signal(-5), UINT64_MAX); }
static void none_met(void) { wait_for_any(gate, new_signal(1), 1000); }

static void second_of_group_met(void) {
  handle signals[] = {gate, new_signal(-5)}, gpu = find_gpu(), group, met;
  int64_t value;
  CHECK(hsa_signal_group_create(2, signals, 1, &gpu, &group));
  CHECK(hsa_signal_group_wait_any_relaxed(group, conditions, values, 0, &met, &value));
  printf("position %d has %ld\n", met == signals[1], value);
}

#define CASE(name) {#name, name}
static const struct {
  const char *name;
  void (*play)(void);
} cases[] = {CASE(batches),          CASE(run_ahead),       CASE(nested_doorbell),    CASE(large_write),
             CASE(retried_write),    CASE(oversized_write), CASE(second_write),       CASE(overfull_doorbell),
             CASE(short_staged_run), CASE(long_staged_run), CASE(first_met),          CASE(second_met),
             CASE(none_met),         CASE(second_of_group_met), CASE(early_overflow)};

int main(int count, char **arguments) {
  setvbuf(stdout, NULL, _IONBF, 0);
  main_thread = pthread_self();
  CHECK(hsa_init());
  root = *(struct table **)dlsym(dlopen("./tool", RTLD_LAZY), "lent_table");
  gate = new_signal(1);
  if (count > 2) alarm(1);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(arguments[1], cases[i].name)) continue;
    cases[i].play();
    puts("done");
    return 0;
  }
  return 2;
}
