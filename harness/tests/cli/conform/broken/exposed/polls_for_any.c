// Looks whether work has ended with a wait for any signal that has no time.
#include "../skeleton.h"

void submitted(handle own) { hsa_amd_signal_wait_any(1, &own, &(int){LESS_THAN}, &(int64_t){1}, 0, 0, NULL); }
