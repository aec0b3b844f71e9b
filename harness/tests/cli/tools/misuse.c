// Makes memory calls, and calls with pointers that the runtime refuses before it reads them.
#include "hsa.h"

int hsa_memory_copy(void *to, const void *from, size_t size);
int hsa_amd_memory_async_copy_rect(const void *to, const void *to_offset, const void *from,
                                   const void *from_offset, const void *range, handle agent, int direction,
                                   uint32_t count, const handle *dependencies, handle completion);

int main(void) {
  CHECK(hsa_init());
  handle gpu = find_gpu(), signal;
  CHECK(hsa_signal_create(-3, 0, NULL, &signal));
  uint32_t range[] = {2, 3, 4};
  printf("%#x\n", hsa_amd_memory_async_copy_rect(NULL, NULL, NULL, NULL, range, gpu, 3, 0, NULL, signal));
  printf("%#x\n", hsa_amd_memory_async_copy_rect(NULL, (void *)8, NULL, NULL, NULL, gpu, 1, 0, NULL, signal));
  printf("%#x\n", hsa_memory_copy(NULL, NULL, 40));
  CHECK(hsa_signal_destroy(signal));
  CHECK(hsa_shut_down());
}
