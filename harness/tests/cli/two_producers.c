// Two threads put barriers into one queue. `two_producers add` takes each slot by an atomic addition, which is right.
// `two_producers store` loads the write index and stores it again, so both threads can take the same slot.
#include <pthread.h>

#include "tools/hsa.h"

enum { THREADS = 2, PACKETS = 4 };

void hsa_queue_store_write_index_screlease(struct queue *queue, uint64_t index);

static struct queue *queue;
static handle done;
static bool adds;
static int owners[THREADS * PACKETS];

static uint64_t take_slot(void) {
  if (adds) return hsa_queue_add_write_index_relaxed(queue, 1);
  uint64_t index = hsa_queue_load_write_index_scacquire(queue);
  hsa_queue_store_write_index_screlease(queue, index + 1);
  return index;
}

static void *produce(void *unused) {
  for (int i = 0; i < PACKETS; i++) {
    uint64_t index = take_slot();
    if (__atomic_fetch_add(&owners[index], 1, __ATOMIC_RELAXED)) {
      fprintf(stderr, "slot %d was taken twice\n", (int)index);
      _Exit(1);
    }
    queue->ring[index] = (struct packet){.header = INVALID, .completion = done};
    __atomic_store_n(&queue->ring[index].header, BARRIER_AND, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell, index);
  }
  return NULL;
}

int main(int argc, char **argv) {
  adds = !strcmp(argv[1], "add");
  CHECK(hsa_init());
  CHECK(hsa_signal_create(THREADS * PACKETS, 0, NULL, &done));
  queue = new_queue();
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, produce, NULL));
  for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL));
  while (hsa_signal_wait_scacquire(done, LESS_THAN, 1, UINT64_MAX, 0)) continue;
  CHECK(hsa_queue_destroy(queue));
  CHECK(hsa_signal_destroy(done));
  return hsa_shut_down();
}
