// Shows the program the real write index, which lacks the slots that it has just reserved.
#include "wrapper.h"

bool wraps(int family) { return family != LOAD_WRITE_INDEX; }
