// Lets a store through to the real write index.
#include "wrapper.h"

bool wraps(int family) { return family != STORE_WRITE_INDEX; }
