// What a kernel costs the thread that launches it, alone and in a graph.
//   launches stream|graph KERNELS
// Eight kernels of several sizes take turns. The thread waits for each batch, and that wait is not counted.
#include <hip/hip_runtime.h>
#include <time.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static void require(hipError_t error) {
  if (error == hipSuccess) return;
  fprintf(stderr, "%s\n", hipGetErrorName(error));
  exit(1);
}

enum { BATCH = 256 };

template <int STEP> __global__ void add(float *values, const float *others, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] += STEP * others[index];
}

static void launch_batch(hipStream_t stream, float *values) {
  static constexpr decltype(&add<0>) kernels[] = {add<1>, add<2>, add<3>, add<4>, add<5>, add<6>, add<7>, add<8>};
  for (int i = 0; i < BATCH; i++) kernels[i % 8]<<<1 + i % 3, 64, 0, stream>>>(values, values + 256, 192);
}

static double thread_ns() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int count, char **words) {
  long batches = count == 3 ? atol(words[2]) / BATCH : 0;
  if (batches < 1) return fprintf(stderr, "usage: launches stream|graph KERNELS\n"), 2;
  hipStream_t stream;
  float *values;
  require(hipStreamCreate(&stream));
  require(hipMalloc(&values, 512 * sizeof(float)));

  hipGraphExec_t graph = nullptr;
  if (!strcmp(words[1], "graph")) {
    hipGraph_t captured;
    require(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    launch_batch(stream, values);
    require(hipStreamEndCapture(stream, &captured));
    require(hipGraphInstantiate(&graph, captured, nullptr, nullptr, 0));
  }

  // The first batch loads the kernels.
  double total = 0;
  for (long batch = 0; batch < batches; batch++) {
    double start = thread_ns();
    graph ? require(hipGraphLaunch(graph, stream)) : launch_batch(stream, values);
    if (batch > 0) total += thread_ns() - start;
    require(hipStreamSynchronize(stream));
  }
  require(hipGetLastError());
  printf("ns_per_kernel %.2f\n", total / (batches - 1) / BATCH);
}
