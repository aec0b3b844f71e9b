// Does not want to run.
#include "profiler.h"

bool agrees(void) { return false; }
