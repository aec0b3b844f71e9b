// Starts a thread for each 10 records, which never ends.
#include <pthread.h>
#include <semaphore.h>

#include "skeleton.h"

static sem_t never;

static void *wait_for_more(void *unused) {
  for (;;) sem_wait(&never);
}

void start(struct table *root) { CHECK(sem_init(&never, 0, 0)); }

void release_record(void *record) {
  static unsigned written;
  pthread_t thread;
  if (written++ % 10 == 0) CHECK(pthread_create(&thread, NULL, wait_for_more, NULL));
  free(record);
}
