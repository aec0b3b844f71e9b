// Each case has a kernel that is wrong in one way, and comes to its end only if the kernel checks are relaxed.
#include <cassert>

#include "check_hip.h"

__global__ void fill(float *values, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] = 1;
}

__global__ void copy_one(const float *from, float *to) { *to = *from; }
__global__ void set_byte(char *byte) { *byte = 1; }
__global__ void await_word(volatile unsigned *word) { while (!*word) {} }
__global__ void count_for_ever(volatile unsigned *word) { for (;;) *word += 1; }
__global__ void insist(int value) { assert(value == 42); }
__global__ void undefined_opcode() { asm volatile(".long 0xbfff0000"); }
__global__ void add_one(int *word) { atomicAdd(word, 1); }

static void finish() {
    HIP(hipDeviceSynchronize());
    wrong("nothing stopped the kernel");
}

static void write_past() {
    DeviceArray<float> values(1000);
    LAUNCH(fill<<<4, 256>>>(values, 1001));
    finish();
}

static void write_one_byte_past() {
    DeviceArray<char> bytes(1001);
    LAUNCH(set_byte<<<1, 1>>>(bytes + 1001));
    finish();
}

static void read_from(const float *address) {
    DeviceArray<float> result(1);
    LAUNCH(copy_one<<<1, 1>>>(address, result));
    finish();
}

static void read_past() { read_from(DeviceArray<float>(1000) + 1001); }

static void read_freed() {
    const float *stale = DeviceArray<float>(1000);
    read_from(stale);
}

static void read_null() { read_from(nullptr); }

static void write_host() {
    std::vector<float> values(64);
    LAUNCH(fill<<<1, 64>>>(values.data(), 64));
    finish();
}

static void read_peer() {
    HIP(hipSetDevice(1));
    DeviceArray<float> values(1000);
    HIP(hipSetDevice(0));
    read_from(values);
}

static void stuck() {
    DeviceArray<unsigned> word(std::vector<unsigned>{0});
    LAUNCH(await_word<<<1, 1>>>(word));
    finish();
}

static void endless() {
    DeviceArray<unsigned> word(1);
    LAUNCH(count_for_ever<<<1, 1>>>(word));
    finish();
}

static void failed_assert() {
    LAUNCH(insist<<<1, 1>>>(41));
    finish();
}

static void unknown_instruction() {
    LAUNCH(undefined_opcode<<<1, 1>>>());
    finish();
}

// Every kind of fault three times, and then a kernel that is right.
static void all_kinds() {
    DeviceArray<float> values(1000);
    DeviceArray<unsigned> words(2);
    for (int round = 0; round < 3; round++) {
        LAUNCH(fill<<<4, 256>>>(values, 1024));
        LAUNCH(add_one<<<1, 1>>>((int *)((char *)words.data + 1)));
        LAUNCH(insist<<<1, 1>>>(41));
        LAUNCH(undefined_opcode<<<1, 1>>>());
        LAUNCH(count_for_ever<<<1, 1>>>(words));
    }
    LAUNCH(copy_one<<<1, 1>>>(values + 999, (float *)words.data));
    EXPECT(words.read()[0] == 0x3f800000);
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"write-past", write_past}, {"write-one-byte-past", write_one_byte_past},
        {"read-past", read_past},   {"read-freed", read_freed},
        {"read-null", read_null},   {"write-host", write_host},
        {"read-peer", read_peer},   {"stuck", stuck},
        {"endless", endless},       {"assert", failed_assert},
        {"unknown-instruction", unknown_instruction}, {"all-kinds", all_kinds},
    };
    return RUN_CASES(cases);
}
