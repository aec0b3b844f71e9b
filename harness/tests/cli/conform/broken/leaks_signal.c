// Never destroys the signal that it makes for each piece of work.
#include "skeleton.h"

void release_signal(handle proxy) {}
