// Managed memory. The expected answers are those that HIP's reference gives for hipMemAdvise and hipMemRangeGetAttribute.
// A case whose name begins with "bad-" is run only by name, and must stop at a memory fault.
#include "check_hip.h"

__global__ void increment(uint32_t *words, size_t count) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) words[i]++;
}

constexpr size_t PAGE = 4096, SIZE = 4 * PAGE;

struct Managed {
    char *start;
    explicit Managed(size_t size = SIZE) { HIP(hipMallocManaged((void **)&start, size)); }
    ~Managed() { (void)hipFree(start); }
    uint32_t *words() const { return (uint32_t *)start; }
    int ask(hipMemRangeAttribute attribute, size_t offset = 0, size_t size = SIZE) const {
        int answer = 77;
        HIP(hipMemRangeGetAttribute(&answer, sizeof answer, attribute, start + offset, size));
        return answer;
    }
};

static void run_increment(uint32_t *words, size_t count) {
    LAUNCH(increment<<<blocks_for(count, 256), 256>>>(words, count));
    HIP(hipDeviceSynchronize());
}

static void shared_with_kernels() {
    hipDeviceProp_t properties;
    HIP(hipGetDeviceProperties(&properties, 0));
    EXPECT(properties.managedMemory == 1 && properties.pageableMemoryAccess == 0);
    Managed memory;
    std::vector<uint32_t> expected = random_integers<uint32_t>(SIZE / 4, 1);
    memcpy(memory.start, expected.data(), SIZE);
    HIP(hipMemAdvise(memory.start + PAGE, PAGE, hipMemAdviseSetReadMostly, 0));
    for (int device : {1, 0}) {
        HIP(hipSetDevice(device));
        run_increment(memory.words(), SIZE / 4);
    }
    for (uint32_t &word : expected) word += 2;
    expect_equal("words", std::vector<uint32_t>(memory.words(), memory.words() + SIZE / 4), expected);
}

static void advice() {
    Managed memory;
    EXPECT(memory.ask(hipMemRangeAttributeReadMostly) == 0);
    EXPECT(memory.ask(hipMemRangeAttributePreferredLocation) == hipInvalidDeviceId);
    EXPECT(memory.ask(hipMemRangeAttributeAccessedBy) == hipInvalidDeviceId);
    HIP(hipMemAdvise(memory.start, 2 * PAGE, hipMemAdviseSetReadMostly, 0));
    EXPECT(memory.ask(hipMemRangeAttributeReadMostly, PAGE, PAGE) == 1);
    EXPECT(memory.ask(hipMemRangeAttributeReadMostly) == 0);
    HIP(hipMemAdvise(memory.start, SIZE, hipMemAdviseSetPreferredLocation, 1));
    EXPECT(memory.ask(hipMemRangeAttributePreferredLocation) == 1);
    HIP(hipMemAdvise(memory.start, PAGE, hipMemAdviseSetPreferredLocation, hipCpuDeviceId));
    EXPECT(memory.ask(hipMemRangeAttributePreferredLocation, 0, PAGE) == hipCpuDeviceId);
    EXPECT(memory.ask(hipMemRangeAttributePreferredLocation) == hipInvalidDeviceId);
    HIP(hipMemAdvise(memory.start, SIZE, hipMemAdviseSetAccessedBy, 1));
    EXPECT(memory.ask(hipMemRangeAttributeAccessedBy) == 1);
    HIP(hipMemAdvise(memory.start, SIZE, hipMemAdviseUnsetAccessedBy, 1));
    EXPECT(memory.ask(hipMemRangeAttributeAccessedBy) == hipInvalidDeviceId);
}

static void prefetch() {
    Managed memory;
    EXPECT(memory.ask(hipMemRangeAttributeLastPrefetchLocation) == hipInvalidDeviceId);
    for (int device : {1, int(hipCpuDeviceId), 0}) {
        HIP(hipMemPrefetchAsync(memory.start, SIZE, device, nullptr));
        HIP(hipDeviceSynchronize());
        EXPECT(memory.ask(hipMemRangeAttributeLastPrefetchLocation) == device);
    }
}

// The second allocation is likely to get the addresses of the first.
static void reallocated() {
    for (int round = 0; round < 2; round++) {
        Managed memory;
        EXPECT(memory.ask(hipMemRangeAttributeReadMostly) == 0);
        HIP(hipMemAdvise(memory.start, SIZE, hipMemAdviseSetReadMostly, 0));
    }
}

static void bad(const std::string &name) {
    run_increment(Managed().words(), 1);
    uint32_t *words;
    HIP(hipMallocManaged((void **)&words, 4000));
    if (name == "bad-overrun") run_increment(words, 1001);
    HIP(hipFree(words));
    run_increment(words, 1);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strncmp(argv[1], "bad-", 4)) return bad(argv[1]), 0;
    const test_case cases[] = {{"shared-with-kernels", shared_with_kernels},
                               {"advice", advice},
                               {"prefetch", prefetch},
                               {"reallocated", reallocated}};
    return RUN_CASES(cases);
}
