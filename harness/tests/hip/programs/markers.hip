// Marks its phases with ROCTx: two steps of a fill, a kernel and a copy, and then a call that fails.
#include <hip/hip_runtime.h>
#include <roctracer/roctx.h>

#include <cstdio>

extern "C" __global__ void step(int *values) { values[threadIdx.x] += 1; }

int main() {
  constexpr size_t bytes = 4096;
  int levels = roctxRangePush("main");
  int *values, *saved;
  hipStream_t stream;
  if (hipMalloc(&values, bytes) || hipMalloc(&saved, bytes) || hipStreamCreate(&stream)) return 1;
  roctx_range_id_t all = roctxRangeStart("all steps");
  for (const char *name : {"first", "second"}) {
    levels += roctxRangePush(name);
    if (hipMemsetAsync(values, 0, bytes, stream)) return 1;
    roctxMark("filled");
    step<<<1, 64, 0, stream>>>(values);
    if (hipMemcpyAsync(saved, values, bytes, hipMemcpyDeviceToDevice, stream)) return 1;
    roctxRangePop();
  }
  if (hipStreamSynchronize(stream)) return 1;
  roctxRangeStop(all);
  if (hipSetDevice(99) != hipErrorInvalidDevice) return 1;
  roctxRangePop();
  printf("levels %d, range %lu, unbalanced %d\n", levels, all, roctxRangePop());
}
