// Is correct, and puts barriers of its own between the program's packets.
#include "wrapper.h"

bool adds_barrier(void) { return true; }
