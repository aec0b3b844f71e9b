// Gives up unless the intercept functions are where ROCm 5.2 has them.
#include "../skeleton.h"

void start(struct table *root) { CHECK(intercept_create_slot(root) != 35); }
