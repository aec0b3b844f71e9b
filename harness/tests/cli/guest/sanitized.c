// sanitized CODE_OBJECT [race | overflow | leak]: a correct program with threads and a handler, or one with that bug.
#include <pthread.h>
#include <semaphore.h>

#include "kernel.h"

static handle ready;
static int message, racy;
static sem_t handled;

static void *work(void *has_bug) {
  if (has_bug) racy++;
  for (int i = 0; i < 200; i++) {
    handle signal;
    CHECK(hsa_signal_create(1, 0, NULL, &signal));
    CHECK(hsa_signal_destroy(signal));
  }
  compute(5);
  return NULL;
}

// Only the signal orders this read after the write.
static void *receive(void *unused) {
  while (hsa_signal_wait_scacquire(ready, LESS_THAN, 1, UINT64_MAX, 0)) continue;
  CHECK(message != 1);
  return NULL;
}

static bool handle_signal(int64_t value, void *block) {
  CHECK(*(int *)block != 2);
  sem_post(&handled);
  return false;
}

static handle new_signal(void) {
  handle signal;
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  return signal;
}

// Gives the runtime the only pointer to a block.
static void *lend_block(void *signal) {
  int *block = malloc(sizeof *block);
  *block = 2;
  CHECK(hsa_amd_signal_async_handler((handle)signal, LESS_THAN, 1, handle_signal, block));
  return NULL;
}

static void *lose_block(void *unused) { return malloc(99); }

static void on_thread(void *(*body)(void *), void *argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, argument) || pthread_join(thread, NULL));
}

int main(int count, char **arguments) {
  const char *bug = count > 2 ? arguments[2] : "";
  // Two threads race before either makes an HSA call.
  void *races = strcmp(bug, "race") ? NULL : &racy;
  start(arguments[1]);
  ready = new_signal();
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], NULL, i < 2 ? work : receive, races));
  message = 1;
  hsa_signal_store_screlease(ready, 0);
  for (int i = 0; i < 3; i++) CHECK(pthread_join(threads[i], NULL));

  // The first handler never runs, so its block is still the runtime's at exit.
  static int two;
  handle fires = new_signal();
  sem_init(&handled, 0, 0);
  on_thread(lend_block, (void *)new_signal());
  CHECK(hsa_amd_signal_async_handler(fires, LESS_THAN, 1, handle_signal, &two));
  two = 2;
  hsa_signal_store_screlease(fires, 0);
  sem_wait(&handled);

  if (!strcmp(bug, "overflow")) ((volatile char *)malloc(count))[count] = 0;
  if (!strcmp(bug, "leak")) on_thread(lose_block, NULL);
  return 0;
}
