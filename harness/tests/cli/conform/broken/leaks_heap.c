// Never frees its record of each piece of work, which takes 1 KiB.
#include "skeleton.h"

void release_record(void *record) {}
