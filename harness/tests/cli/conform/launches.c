// Submits two barriers on one doorbell, and prints what it saw. $MISHAP stands for a tool above HSA that disturbs it.
#include <unistd.h>

#include "../tools/hsa.h"

int main(void) {
  const char *mishap = getenv("MISHAP") ?: "";
  handle done;
  CHECK(hsa_init());
  struct queue *queue = new_queue();
  CHECK(hsa_signal_create(1, 0, NULL, &done));
  uint64_t first = hsa_queue_add_write_index_relaxed(queue, 2);
  queue->ring[first] = (struct packet){.header = BARRIER_AND};
  queue->ring[first + 1] = (struct packet){.header = BARRIER_AND, .completion = done};
  hsa_signal_store_screlease(queue->doorbell, first + 1);
  int value = hsa_signal_wait_scacquire(done, LESS_THAN, 1, UINT64_MAX, 0);
  printf("the signal fell to %d\n", value + !strcmp(mishap, "miscounts"));
  printf("process %d\n", getpid());
  if (!strcmp(mishap, "aborts")) abort();
  while (!strcmp(mishap, "sleeps")) usleep(1000);
  return 0;
}
