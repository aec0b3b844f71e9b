// Cannot be loaded twice, and crashes in a forked child.
#include <assert.h>
#include <pthread.h>

#include "../skeleton.h"

static int *volatile parents_state;

static void in_child(void) { *parents_state = 0; }

void start(struct table *root) {
  static int loads;
  assert(loads++ == 0);
  pthread_atfork(NULL, NULL, in_child);
}
