// A tool that sleeps as it loads, and whose worker loops on timed waits and sleeps.
#include <pthread.h>
#include <unistd.h>

#include "../tools/hsa.h"

static void *work(void *signal) {
  while (hsa_signal_wait_scacquire((handle)signal, LESS_THAN, 1, 5000000, 0)) usleep(1000);
  return NULL;
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  handle signal;
  pthread_t thread;
  usleep(1000);
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  CHECK(pthread_create(&thread, NULL, work, (void *)signal));
  return true;
}
