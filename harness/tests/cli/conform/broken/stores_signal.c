// Stores its own signal's value in the program's, which may be counting several pieces of work.
#include "skeleton.h"

void complete(handle own) { hsa_signal_store_screlease(own, 0); }
