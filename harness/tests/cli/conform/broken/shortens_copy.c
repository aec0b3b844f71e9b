// Forwards only the first half of each copy.
#include "skeleton.h"

void review(struct copy *copy) { copy->bytes -= copy->bytes / 2; }
