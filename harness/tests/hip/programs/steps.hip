// Runs the steps that its arguments give, on the bytes of one array. Each is STREAM,KIND,FROM,TO,BYTES and then, with commas,
// the earlier steps that it waits for. A kernel's name has its step's number.
#include <sstream>

#include "bugs.h"

enum Kind { KERNEL, COPY, FILL };

template <int STEP> __global__ void step(const char *from, char *to, int bytes) {
    for (int i = threadIdx.x; i < bytes; i += blockDim.x) to[i] = from[i] + STEP + 1;
}

// Each step gets code of its own, and so a place of its own in reports.
template <int STEP> __attribute__((noinline)) void submit(int kind, const char *from, char *to, int bytes, hipStream_t stream) {
    if (kind == KERNEL) LAUNCH(step<STEP><<<1, 128, 0, stream>>>(from, to, bytes));
    if (kind == COPY) HIP(hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream));
    if (kind == FILL) HIP(hipMemsetAsync(to, STEP + 100, bytes, stream));
}

int main(int argc, char **argv) {
    constexpr decltype(&submit<0>) submitters[] = {submit<0>, submit<1>, submit<2>, submit<3>, submit<4>, submit<5>, submit<6>, submit<7>};
    std::vector<char> start(16384);
    for (size_t i = 0; i < start.size(); i++) start[i] = i % 89;
    DeviceArray<char> array(start);
    Stream streams[4];
    std::vector<hipEvent_t> done(argc - 1);
    for (int index = 0; index + 1 < argc; index++) {
        std::vector<int> fields;
        std::istringstream text(argv[index + 1]);
        for (std::string field; getline(text, field, ',');) fields.push_back(stoi(field));
        hipStream_t stream = streams[fields.at(0)];
        for (size_t i = 5; i < fields.size(); i++) HIP(hipStreamWaitEvent(stream, done.at(fields[i]), 0));
        submitters[index](fields.at(1), array + fields.at(2), array + fields.at(3), fields.at(4), stream);
        HIP(hipEventCreateWithFlags(&done[index], hipEventDisableTiming));
        HIP(hipEventRecord(done[index], stream));
    }
    HIP(hipDeviceSynchronize());
}
