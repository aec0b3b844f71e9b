// Waits for a copy to finish before it has passed it on.
#include "../skeleton.h"

void review(struct copy *copy) { hsa_signal_wait_scacquire(copy->completion, LESS_THAN, 1, UINT64_MAX, 0); }
