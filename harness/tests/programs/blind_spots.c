// Gets work to a device in ways that a tracer cannot follow. Each case also submits one barrier in the usual way.
//
// Built with TOOL, it is the tool that must be loaded beneath the tracer. That keeps the runtime's own
// hsa_queue_create for the program, and adds GROWTH entries to the table GROWN, as a later release would.
#include "../cli/tools/hsa.h"

#ifdef TOOL
create_queue *unseen_create;

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  unseen_create = *slot(root, CORE, QUEUE_CREATE);
#ifdef GROWN
  ((struct table *)root->slots[GROWN])->version.size += GROWTH * sizeof(void *);
#endif
  return true;
}
#else
#include <dlfcn.h>

// Where an amd_queue_t has its write index, in words, and the first bytes of a vendor packet that nobody knows.
enum { WRITE_INDEX = 7, VENDOR = 0 | 1 << 8, UNKNOWN_FORMAT = 77 };

static void run(struct queue *queue, uint64_t index, uint16_t header, uint16_t format) {
  struct packet *packet = &queue->ring[index % queue->size], body = {packet->header, format};
  CHECK(hsa_signal_create(1, 0, NULL, &body.completion));
  *packet = body;
  __atomic_store_n(&packet->header, header, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell, index);
  while (hsa_signal_wait_scacquire(body.completion, LESS_THAN, 1, UINT64_MAX, 0) > 0) continue;
  CHECK(hsa_signal_destroy(body.completion));
}

static void barrier(struct queue *queue) { run(queue, hsa_queue_add_write_index_relaxed(queue, 1), BARRIER_AND, 0); }

int main(int count, char **words) {
  CHECK(hsa_init());
  struct queue *queue = new_queue(), *unseen;
  for (int i = 0; i < 3; i++) {
    if (!strcmp(words[1], "vendor-packet"))
      run(queue, hsa_queue_add_write_index_relaxed(queue, 1), VENDOR, UNKNOWN_FORMAT);
    if (!strcmp(words[1], "own-index"))
      run(queue, __atomic_fetch_add((uint64_t *)queue + WRITE_INDEX, 1, __ATOMIC_SEQ_CST), BARRIER_AND, 0);
    if (!strcmp(words[1], "unseen-queue")) {
      create_queue **create = dlsym(dlopen("./tool.so", RTLD_NOW | RTLD_NOLOAD), "unseen_create");
      CHECK((*create)(find_gpu(), 64, 0, NULL, NULL, UINT32_MAX, UINT32_MAX, &unseen));
      barrier(unseen);
      CHECK(hsa_queue_destroy(unseen));
    }
  }
  barrier(queue);
  printf("%lu\n", queue->id);
  CHECK(hsa_queue_destroy(queue));
  return hsa_shut_down();
}
#endif
