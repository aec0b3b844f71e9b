// Counts the program's signal down when the work is submitted, not when it is done.
#include "skeleton.h"

void submitted(handle own) { hsa_signal_subtract_screlease(own, 1); }
void give_times(handle own, struct times times) {}
void complete(handle own) {}
