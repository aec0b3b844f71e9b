// Asserts that it is loaded only once. Like most tracers, it stays mapped when the runtime closes it.
#include <assert.h>

#include "skeleton.h"

void start(struct table *root) {
  static bool is_started;
  assert(!is_started);
  is_started = true;
}
