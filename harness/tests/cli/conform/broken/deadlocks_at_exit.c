// Flushes from its finaliser, under the lock that flushing takes.
#include <pthread.h>

#include "skeleton.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void flush(void) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
}

static void finalise(void) {
  pthread_mutex_lock(&lock);
  flush();
  pthread_mutex_unlock(&lock);
}

void start(struct table *root) { atexit(finalise); }
