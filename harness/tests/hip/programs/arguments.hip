// Calls whose arguments are passed in every way that HIP has, for a profiler to read. It prints what it passed.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define MUST(call) \
  if ((call) != hipSuccess) std::printf("%s failed\n", #call), std::exit(1)

__global__ void increment(int* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main() {
  const size_t count = 1 << 20, bytes = count * sizeof(int);
  int *device, *host;
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t replay;
  MUST(hipMalloc(&device, bytes));
  MUST(hipHostMalloc(&host, bytes));
  MUST(hipStreamCreate(&stream));
  MUST(hipMemset3D(make_hipPitchedPtr(device, 256, 256, 4), 0, make_hipExtent(256, 4, 2)));
  increment<<<dim3(4), dim3(64), 0, stream>>>(device);
  MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int node = 0; node < 3; node++) increment<<<2, 32, 0, stream>>>(device);
  MUST(hipStreamEndCapture(stream, &graph));
  MUST(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
  MUST(hipGraphLaunch(replay, stream));
  MUST(hipMemcpyAsync(host, device, bytes, hipMemcpyDeviceToHost, stream));
  MUST(hipStreamSynchronize(stream));
  MUST(hipStreamQuery_spt(stream));
  MUST(hipStreamDestroy(stream));
  std::printf("%p %p %p\n", device, host, stream);
}
