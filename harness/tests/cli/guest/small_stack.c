// small_stack CODE_OBJECT CASE: runs the case on a thread with the smallest stack that glibc allows on x86-64.
#define _GNU_SOURCE
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

#include "kernel.h"

static const char *code_object, *name;
static jmp_buf target;
static handle done;

static int jump(handle agent, void *unused) { longjmp(target, 1); }
static int end_thread(handle agent, void *unused) { pthread_exit(NULL); }

static void sleep_until_done(volatile struct sum *sum) {
  while (!sum->result) usleep(100);
}

static void yield_until_done(volatile struct sum *sum) {
  while (!sum->result) sched_yield();
}

// The kernel is interpreted in a function of the C library.
static void compute_during(void (*wait)(volatile struct sum *)) {
  struct queue *queue = new_queue();
  struct sum *sum = new_sum();
  sum->numbers[0] = 1;
  submit(queue, sum, done);
  wait(sum);
}

static void *work(void *unused) {
  start(code_object);
  compute(3);
  CHECK(hsa_signal_create(2, 0, NULL, &done));
  compute_during(sleep_until_done);
  compute_during(yield_until_done);
  // A misuse is reported.
  CHECK(!hsa_memory_free(&name));
  if (!setjmp(target)) hsa_iterate_agents(jump, NULL);
  puts("done");
  if (!strcmp(name, "exit")) exit(0);
  if (!strcmp(name, "_exit")) fflush(stdout), _exit(0);
  if (!strcmp(name, "pthread_exit")) hsa_iterate_agents(end_thread, NULL);
  CHECK(hsa_shut_down());
  return NULL;
}

int main(int count, char **arguments) {
  code_object = arguments[1], name = arguments[2];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN > 16384 ? PTHREAD_STACK_MIN : 16384));
  pthread_t thread;
  CHECK(pthread_create(&thread, &attributes, work, NULL));
  return pthread_join(thread, NULL);
}
