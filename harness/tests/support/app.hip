// The HIP program of the manual's examples. It fails unless its kernel has run.
#include <hip/hip_runtime.h>

__global__ void answer(int *value) { *value = 42; }

int main() {
  int *on_device, value = 0;
  if (hipMalloc(&on_device, sizeof value)) return 1;
  answer<<<1, 1>>>(on_device);
  return hipMemcpy(&value, on_device, sizeof value, hipMemcpyDeviceToHost) || value != 42;
}
