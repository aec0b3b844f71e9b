// Prints where its heap, stack, thread-locals, libraries and mappings lie at each stage of a run. Its argument is a code object.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel.h"

static void show(const char *stage) {
  printf("%s:", stage);
  // A block that someone else has freed would be reused for its own size, so every small size is tried.
  for (size_t size = 8; size < 1200; size += 16) printf(" %p", malloc(size));
  printf(" %p %p %p", calloc(1, 5000), malloc(200 << 10), malloc(40 << 20));
  printf(" %p %p %p", &stage, &errno, dlsym(RTLD_DEFAULT, "puts"));
  printf(" %p\n", mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void *work(void *unused) {
  show("a thread starts");
  compute(5);
  show("it has dispatched");
  return NULL;
}

static bool handle_signal(int64_t value, void *handled) {
  show("in a handler");
  sem_post(handled);
  return false;
}

static void run_handler(void) {
  sem_t handled;
  handle signal;
  sem_init(&handled, 0, 0);
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  CHECK(hsa_amd_signal_async_handler(signal, LESS_THAN, 1, handle_signal, &handled));
  hsa_signal_store_screlease(signal, 0);
  sem_wait(&handled);
}

// As HIP does before it calls hsa_init.
static void copy_environment(void) {
  char *copies[1000];
  int count = 0;
  for (; environ[count] && count < 1000; count++) copies[count] = strdup(environ[count]);
  while (count) free(copies[--count]);
}

static void nothing(void) {}

int main(int count, char **arguments) {
  show("before hsa_init");
  copy_environment();
  start(arguments[1]);
  show("after hsa_init");
  compute(100);
  show("after dispatches");
  for (int i = 0; i < 3; i++) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL));
    CHECK(pthread_join(thread, NULL));
    show("after a thread");
  }
  run_handler();
  for (int i = 0; i < 40; i++) {
    atexit(nothing);
    printf("after atexit: %p\n", malloc(2000));
  }
  CHECK(!dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL));
  show("after dlopen");
  CHECK(hsa_shut_down());
  start(arguments[1]);
  compute(1);
  show("in a second runtime");
  return hsa_shut_down();
}
