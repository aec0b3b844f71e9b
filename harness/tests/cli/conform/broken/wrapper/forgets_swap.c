// Lets compare-and-swap through to the real write index.
#include "wrapper.h"

bool wraps(int family) { return family != SWAP_WRITE_INDEX; }
