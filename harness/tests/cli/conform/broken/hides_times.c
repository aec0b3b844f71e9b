// Leaves the times in its own signal, where the program cannot find them.
#include "skeleton.h"

void give_times(handle own, struct times times) {}
