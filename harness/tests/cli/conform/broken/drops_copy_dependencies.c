// Forwards a copy without the signals that it has to wait for.
#include "skeleton.h"

void review(struct copy *copy) {
  copy->dependency_count = 0;
  copy->dependencies = NULL;
}
