// A correct tool with the habits that a judge could mistake for faults: it puts barriers of its own around each
// packet, keeps a large pool of signals that it never frees, and has a thread.
//
// It also copies $RECORDS to records.csv, refuses tables as old as ROCm 5's if $MODERN is set, and hangs if $STUCK is.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "../tools/hsa.h"

enum { POOL = 1024 };

typedef void writer(const struct packet *packets, uint64_t count);
typedef void handler(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write);

static create_queue *intercept_create;
static int (*intercept_register)(struct queue *queue, handler *handler, void *data);
static handle pool[POOL];
static atomic_uint taken;

static void surround(const struct packet *packets, uint64_t count, uint64_t index, void *data, writer *write) {
  struct packet *all = calloc(3 * count, sizeof *all);
  CHECK(!all);
  for (uint64_t i = 0; i < count; i++) {
    all[3 * i] = (struct packet){.header = BARRIER_AND};
    all[3 * i + 1] = packets[i];
    all[3 * i + 2] = (struct packet){.header = BARRIER_AND, .completion = pool[taken++ % POOL]};
  }
  write(all, 3 * count);
  free(all);
}

static int create(handle agent, uint32_t size, uint32_t type, void *on_error, void *data, uint32_t private_size,
                  uint32_t group_size, struct queue **queue) {
  CHECK(intercept_create(agent, size, type, on_error, data, private_size, group_size, queue));
  return intercept_register(*queue, surround, NULL);
}

static void *idle(void *unused) {
  for (;;) pause();
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  size_t entries = (((struct table *)root->slots[AMD])->version.size - sizeof(struct table)) / sizeof(void *);
  bool is_old = entries < 55;
  if (is_old && getenv("MODERN")) return false;
  if (getenv("STUCK")) {
    fputs("\033[2J<stuck> & \"waiting\"\n", stderr);
    idle(NULL);
  }
  if (getenv("RECORDS")) {
    // This fails in a folder that an earlier run has used.
    FILE *file = fopen("records.csv", "wx");
    CHECK(!file || fputs(getenv("RECORDS"), file) < 0 || fclose(file));
  }

  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, idle, NULL));
  for (int i = 0; i < POOL; i++) CHECK(hsa_signal_create(INT32_MAX, 0, NULL, &pool[i]));
  intercept_create = *slot(root, AMD, is_old ? 35 : 37);
  intercept_register = *slot(root, AMD, is_old ? 36 : 38);
  *slot(root, CORE, QUEUE_CREATE) = create;
  return true;
}
