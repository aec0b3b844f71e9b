// A preloaded library that prints, for each thread that is started, the file that holds the thread's code.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
  Dl_info place;
  dprintf(1, "thread in %s\n", dladdr((void *)body, &place) ? place.dli_fname : "no file");
  __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
  return next(thread, attributes, body, argument);
}
