// Waits for a signal to quit or for one that is ready, and the second is met.
#include "../skeleton.h"

void submitted(handle own) {
  handle quit;
  CHECK(hsa_signal_create(1, 0, NULL, &quit));
  hsa_amd_signal_wait_any(2, (handle[]){quit, own}, (int[]){LESS_THAN, LESS_THAN}, (int64_t[]){1, INT64_MAX}, UINT64_MAX,
                          0, NULL);
  CHECK(hsa_signal_destroy(quit));
}
