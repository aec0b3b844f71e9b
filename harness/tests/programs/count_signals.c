// A tool that counts the signals of the program and of the tools loaded after it, and says at exit how many are
// left and the most that were live. CREATE, AMD_CREATE and DESTROY are the byte offsets of their slots.
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct root {
  uint32_t version[4];
  char *core, *amd;
};

static int (*create)(int64_t, uint32_t, const void *, void *);
static int (*amd_create)(int64_t, uint32_t, const void *, uint64_t, void *);
static int (*destroy)(uint64_t);
static atomic_long live, most;

static int count(int status, long change) {
  if (status == 0) {
    long now = live += change, seen = most;
    while (now > seen && !atomic_compare_exchange_weak(&most, &seen, now)) {}
  }
  return status;
}

static int on_create(int64_t value, uint32_t n, const void *consumers, void *signal) {
  return count(create(value, n, consumers, signal), 1);
}

static int on_amd_create(int64_t value, uint32_t n, const void *consumers, uint64_t attributes, void *signal) {
  return count(amd_create(value, n, consumers, attributes, signal), 1);
}

static int on_destroy(uint64_t signal) { return count(destroy(signal), -1); }

static void *swap(char *slot, void *function) {
  return __atomic_exchange_n((void **)slot, function, __ATOMIC_SEQ_CST);
}

bool OnLoad(struct root *table) {
  create = swap(table->core + CREATE, on_create);
  // ROCr 5.2's table, whose major version is 1, has another order.
  amd_create = swap(table->amd + (*(uint32_t *)table->amd == 1 ? AMD_CREATE_5_2 : AMD_CREATE), on_amd_create);
  destroy = swap(table->core + DESTROY, on_destroy);
  return true;
}

__attribute__((destructor)) static void say(void) { printf("signals: %ld %ld\n", (long)live, (long)most); }
