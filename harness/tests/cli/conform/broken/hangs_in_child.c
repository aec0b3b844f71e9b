// Has its finaliser wait for its writer thread, which a forked child does not have.
#include <pthread.h>
#include <semaphore.h>

#include "skeleton.h"

static sem_t asked, written;

static void *write_out(void *unused) {
  sem_wait(&asked);
  sem_post(&written);
  return NULL;
}

static void finalise(void) {
  sem_post(&asked);
  sem_wait(&written);
}

__attribute__((constructor)) static void opened(void) {
  pthread_t thread;
  CHECK(sem_init(&asked, 0, 0) || sem_init(&written, 0, 0));
  CHECK(pthread_create(&thread, NULL, write_out, NULL));
  atexit(finalise);
}
