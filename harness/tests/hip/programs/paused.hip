// Skips a warm-up with ROCTx's pause and resume, and names its thread, its device and two streams in turn.
#include <hip/hip_runtime.h>

#include <cstdint>

// The ROCTx that has these is not packaged, so the program finds them only in a tracer.
extern "C" {
[[gnu::weak]] int roctxProfilerPause(uint64_t thread);
[[gnu::weak]] int roctxProfilerResume(uint64_t thread);
[[gnu::weak]] int roctxNameOsThread(const char *name);
[[gnu::weak]] int roctxNameHipDevice(const char *name, int device);
[[gnu::weak]] int roctxNameHipStream(const char *name, const void *stream);
}

__global__ void warm_up(int *value) { *value = 1; }

template <typename T, int N> __global__ void measured(T *value) { *value = N; }

int main() {
  int *value;
  hipStream_t stream;
  if (roctxNameOsThread("feeder") || roctxNameHipDevice("trainer", 0) || roctxProfilerPause(0)) return 1;
  if (hipMalloc(&value, 4) || hipStreamCreate(&stream) || roctxNameHipStream("uploads", stream)) return 1;
  for (int each = 0; each < 5; each++) warm_up<<<1, 1, 0, stream>>>(value);
  if (roctxProfilerResume(0)) return 1;
  measured<int, 2><<<1, 1, 0, stream>>>(value);
  if (hipStreamSynchronize(stream) || hipStreamDestroy(stream)) return 1;

  // HIP may give this one the same handle.
  if (hipStreamCreate(&stream)) return 1;
  measured<int, 3><<<1, 1, 0, stream>>>(value);
  return roctxNameHipStream("results", stream) || hipStreamSynchronize(stream);
}
