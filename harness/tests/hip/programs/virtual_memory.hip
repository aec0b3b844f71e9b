// Memory that HIP builds on virtual memory management: its own pools and graph allocations, and ranges that the program
// maps. A case whose name begins with "bad-" is run only by name, and must stop at a memory fault.
#include "check_hip.h"

using Words = std::vector<uint32_t>;

__global__ void add_index(uint32_t *words, size_t count) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) words[i] += uint32_t(i);
}

__global__ void copy_quad(uint32_t *to, const uint32_t *from) {
    struct __attribute__((packed, aligned(4))) Quad {
        uint32_t words[4];
    };
    *(Quad *)to = *(const Quad *)from;
}

static Words with_index(Words words) {
    for (size_t i = 0; i < words.size(); i++) words[i] += uint32_t(i);
    return words;
}

static Words fetch(const void *device, size_t count) {
    Words words(count);
    HIP(hipMemcpy(words.data(), device, count * 4, hipMemcpyDeviceToHost));
    return words;
}

constexpr size_t PART = 2 << 20, COUNT = 3000;

// Four parts of addresses, and two handles of one part each.
struct Range {
    char *start;
    hipMemGenericAllocationHandle_t handles[2];
    hipMemAllocationProp properties = {};

    Range() {
        properties.type = hipMemAllocationTypePinned;
        properties.location = {hipMemLocationTypeDevice, 0};
        HIP(hipMemAddressReserve((void **)&start, 4 * PART, 0, nullptr, 0));
        for (auto &handle : handles) HIP(hipMemCreate(&handle, PART, &properties, 0));
    }
    uint32_t *part(int index) const { return (uint32_t *)(start + index * PART); }
    void map(int index, int handle, hipMemAccessFlags access = hipMemAccessFlagsProtReadWrite) {
        HIP(hipMemMap(part(index), PART, 0, handles[handle], 0));
        hipMemAccessDesc description = {properties.location, access};
        if (access != hipMemAccessFlagsProtNone) HIP(hipMemSetAccess(part(index), PART, &description, 1));
    }
    void end(std::initializer_list<int> mapped) {
        for (int index : mapped) HIP(hipMemUnmap(part(index), PART));
        for (auto handle : handles) HIP(hipMemRelease(handle));
        HIP(hipMemAddressFree(start, 4 * PART));
    }
};

static void pool() {
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    for (size_t count : {COUNT, size_t(5), 40 * COUNT}) {
        Words input = random_integers<uint32_t>(count, count), output(count);
        uint32_t *device, *large;
        HIP(hipMallocAsync((void **)&large, 300 << 20, stream));
        HIP(hipMallocAsync((void **)&device, count * 4, stream));
        HIP(hipMemcpyAsync(device, input.data(), count * 4, hipMemcpyHostToDevice, stream));
        LAUNCH(add_index<<<blocks_for(count, 256), 256, 0, stream>>>(device, count));
        uint32_t *end = large + (300 << 18) - count;
        HIP(hipMemcpyAsync(end, device, count * 4, hipMemcpyDeviceToDevice, stream));
        HIP(hipMemcpyAsync(output.data(), end, count * 4, hipMemcpyDeviceToHost, stream));
        HIP(hipFreeAsync(device, stream));
        HIP(hipFreeAsync(large, stream));
        HIP(hipStreamSynchronize(stream));
        expect_equal("output", output, with_index(input));
    }
    HIP(hipStreamDestroy(stream));
}

static void graph() {
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t launchable;
    uint32_t *temporary;
    DeviceArray<uint32_t> data(random_integers<uint32_t>(COUNT, 1));
    Words expected = data.read();
    HIP(hipStreamCreate(&stream));
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    HIP(hipMallocAsync((void **)&temporary, data.bytes(), stream));
    HIP(hipMemcpyAsync(temporary, data, data.bytes(), hipMemcpyDeviceToDevice, stream));
    LAUNCH(add_index<<<blocks_for(COUNT, 256), 256, 0, stream>>>(temporary, COUNT));
    HIP(hipMemcpyAsync(data, temporary, data.bytes(), hipMemcpyDeviceToDevice, stream));
    HIP(hipFreeAsync(temporary, stream));
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&launchable, graph, nullptr, nullptr, 0));
    for (int launch = 0; launch < 3; launch++) {
        HIP(hipGraphLaunch(launchable, stream));
        HIP(hipStreamSynchronize(stream));
        expect_equal("data", data.read(), expected = with_index(expected));
    }
    HIP(hipGraphExecDestroy(launchable));
    HIP(hipGraphDestroy(graph));
    HIP(hipStreamDestroy(stream));
}

static void across_mappings() {
    int supported = 0;
    HIP(hipDeviceGetAttribute(&supported, hipDeviceAttributeVirtualMemoryManagementSupported, 0));
    EXPECT(supported == 1);
    Range range;
    range.map(0, 0);
    range.map(1, 1);
    Words input = random_integers<uint32_t>(COUNT, 2);
    uint32_t *middle = range.part(1) - COUNT / 2;
    HIP(hipMemcpy(middle, input.data(), COUNT * 2, hipMemcpyHostToDevice));
    HIP(hipMemcpy(range.part(1), input.data() + COUNT / 2, COUNT * 2, hipMemcpyHostToDevice));
    LAUNCH(add_index<<<blocks_for(COUNT, 256), 256>>>(middle, COUNT));
    LAUNCH(copy_quad<<<1, 1>>>(range.part(0), range.part(1) - 2));
    Words expected = with_index(input);
    expect_equal("below", fetch(middle, COUNT / 2), Words(expected.begin(), expected.begin() + COUNT / 2));
    expect_equal("above", fetch(range.part(1), COUNT / 2), Words(expected.begin() + COUNT / 2, expected.end()));
    expect_equal("quad", fetch(range.part(0), 4), Words(&expected[COUNT / 2 - 2], &expected[COUNT / 2 + 2]));
    range.end({0, 1});
}

static void remapped() {
    Range range;
    Words input = random_integers<uint32_t>(PART / 4, 3);
    range.map(0, 0);
    HIP(hipMemcpy(range.part(0), input.data(), PART, hipMemcpyHostToDevice));
    HIP(hipMemUnmap(range.part(0), PART));
    range.map(0, 1);
    HIP(hipMemset(range.part(0), 1, COUNT));
    range.map(3, 0, hipMemAccessFlagsProtRead);
    expect_equal("moved", fetch(range.part(3), PART / 4), input);
    range.end({0, 3});
}

static void touch(uint32_t *word) {
    LAUNCH(add_index<<<1, 1>>>(word, 1));
    HIP(hipDeviceSynchronize());
}

static void bad(const std::string &name) {
    Range range;
    if (name == "bad-never-mapped") touch(range.part(2));
    range.map(0, 0, name == "bad-read-only"   ? hipMemAccessFlagsProtRead
                    : name == "bad-no-access" ? hipMemAccessFlagsProtNone
                                              : hipMemAccessFlagsProtReadWrite);
    if (name == "bad-unmapped") HIP(hipMemUnmap(range.part(0), PART));
    touch(range.part(name == "bad-overrun"));
}

int main(int argc, char **argv) {
    if (argc > 1 && !strncmp(argv[1], "bad-", 4)) return bad(argv[1]), 0;
    const test_case cases[] = {
        {"pool", pool}, {"graph", graph}, {"across-mappings", across_mappings}, {"remapped", remapped}};
    return RUN_CASES(cases);
}
