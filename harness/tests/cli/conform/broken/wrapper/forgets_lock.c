// Lets two producers pass on the same packets at once.
#include "wrapper.h"

bool locks_doorbell(void) { return false; }
