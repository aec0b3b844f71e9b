// A tool that wraps a few calls, and never puts back what it found.
#include "hsa.h"

static __typeof__(hsa_signal_create) *next_create;
static __typeof__(hsa_signal_destroy) *next_destroy;
static __typeof__(hsa_signal_wait_scacquire) *next_wait;
static __typeof__(hsa_executable_freeze) *next_freeze;

static int create(int64_t value, uint32_t count, const handle *consumers, handle *signal) {
  printf("%s: create %ld\n", NAME, value);
  return next_create(value, count, consumers, signal);
}

static int destroy(handle signal) {
  printf("%s: destroy\n", NAME);
  return next_destroy(signal);
}

static int64_t await(handle signal, int condition, int64_t value, uint64_t timeout, int state) {
  int64_t seen = next_wait(signal, condition, value, timeout, state);
  printf("%s: wait(%d, %ld, %ld, %d) = %ld\n", NAME, condition, value, (int64_t)timeout, state, seen);
  return seen;
}

static int freeze(handle executable, const char *options) {
  printf("%s: freezing\n", NAME);
  int status = next_freeze(executable, options);
  printf("%s: frozen\n", NAME);
  return status;
}

static void *swap(struct table *root, int index, void *wrapper) {
  void *next = *slot(root, CORE, index);
  *slot(root, CORE, index) = wrapper;
  return next;
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  next_create = swap(root, SIGNAL_CREATE, create);
  next_destroy = swap(root, SIGNAL_DESTROY, destroy);
  next_wait = swap(root, SIGNAL_WAIT, await);
  next_freeze = swap(root, EXECUTABLE_FREEZE, freeze);
  return true;
}
