// ipc CASE: a parent exports memory or an event, and its child opens that. Each checks what it sees, and prints "CASE ok".
// In a case whose name begins with "bad-", the child must stop at a memory fault.
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check_hip.h"

using Words = std::vector<uint32_t>;

constexpr size_t COUNT = 3001;

static int peer;
static bool is_child;
// A page that the program has shared by itself.
static uint32_t *common_page;

__global__ void triple(uint32_t *words, size_t count) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) words[i] *= 3;
}

// Raises word 0, and waits until word 1 is raised.
__global__ void ask(volatile uint32_t *words) {
    words[0] = 1;
    while (!words[1]) continue;
}

// The same with a count of its polls, as RCCL's kernels keep.
__global__ void ask_and_count(volatile uint32_t *words) {
    uint32_t polls = 0;
    words[0] = 1;
    while (!words[1]) polls++;
    words[2] = polls;
}

constexpr uint32_t ROUNDS = 200000;
using Quad = uint32_t __attribute__((ext_vector_type(4)));

// Four lanes fill the second line of 64 bytes with one number after another, once the reader has come.
__global__ void write_line(volatile uint32_t *words) {
    while (!words[0]) continue;
    for (uint32_t round = 1; round <= ROUNDS; round++) ((volatile Quad *)words)[4 + threadIdx.x] = Quad(round);
}

// Counts how often one load finds different numbers in that line.
__global__ void read_line(volatile uint32_t *words, volatile uint32_t *torn) {
    words[0] = 1;
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        Quad seen = ((volatile Quad *)words)[4 + threadIdx.x];
        torn[threadIdx.x] += seen.x != seen.w || seen.x != uint32_t(__shfl(int(seen.x), 0));
    }
}

template <class T> static void tell(const T &value) {
    if (write(peer, &value, sizeof value) != sizeof value) throw std::runtime_error("the peer has gone");
}

template <class T> static T hear() {
    T value;
    if (read(peer, &value, sizeof value) != sizeof value) throw std::runtime_error("the peer has gone");
    return value;
}

static Words input(uint32_t factor) {
    Words words = random_integers<uint32_t>(COUNT, 1);
    for (uint32_t &word : words) word *= factor;
    return words;
}

static void export_memory(uint32_t *words) {
    hipIpcMemHandle_t handle;
    HIP(hipIpcGetMemHandle(&handle, words));
    tell(handle);
}

static uint32_t *open_memory() {
    void *words;
    HIP(hipIpcOpenMemHandle(&words, hear<hipIpcMemHandle_t>(), hipIpcMemLazyEnablePeerAccess));
    return (uint32_t *)words;
}

static uint32_t *register_common_page() {
    void *words;
    HIP(hipHostRegister(common_page, 4096, hipHostRegisterMapped));
    HIP(hipHostGetDevicePointer(&words, common_page, 0));
    return (uint32_t *)words;
}

static void triple_and_wait(uint32_t *words, size_t count) {
    LAUNCH(triple<<<blocks_for(count, 256), 256>>>(words, count));
    HIP(hipDeviceSynchronize());
}

// The child works on the parent's memory from another GPU.
static void memory() {
    if (is_child) {
        HIP(hipSetDevice(1));
        uint32_t *words = open_memory();
        triple_and_wait(words, COUNT);
        HIP(hipIpcCloseMemHandle(words));
        return tell('.');
    }
    DeviceArray<uint32_t> words(input(1));
    export_memory(words);
    hear<char>();
    expect_equal("words", words.read(), input(3));
}

// The parent records the event behind a kernel that cannot end before the child has opened the event.
static void event() {
    hipEvent_t event;
    if (is_child) {
        uint32_t *words = open_memory();
        HIP(hipIpcOpenEventHandle(&event, hear<hipIpcEventHandle_t>()));
        EXPECT(hipEventQuery(event) == hipErrorNotReady);
        __atomic_store_n(&common_page[1], 1, __ATOMIC_SEQ_CST);
        HIP(hipEventSynchronize(event));
        Words seen(COUNT);
        HIP(hipMemcpy(seen.data(), words, COUNT * 4, hipMemcpyDeviceToHost));
        expect_equal("words", seen, input(3));
        HIP(hipEventDestroy(event));
        return tell('.');
    }
    DeviceArray<uint32_t> words(input(1));
    hipIpcEventHandle_t handle;
    export_memory(words);
    uint32_t *flags = register_common_page();
    HIP(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
    HIP(hipIpcGetEventHandle(&handle, event));
    LAUNCH(ask<<<1, 1>>>(flags));
    LAUNCH(triple<<<blocks_for(COUNT, 256), 256>>>(words, COUNT));
    HIP(hipEventRecord(event, 0));
    tell(handle);
    hear<char>();
    HIP(hipEventDestroy(event));
    shm_unlink(handle.reserved);  // HIP 5 would leave it behind
}

// The child answers a kernel only when a deadlock would long have been diagnosed.
static void answer_late(volatile uint32_t *words) {
    while (!words[0]) usleep(1000);
    sleep(3);
    words[1] = 1;
}

// On the mock the host can reach a GPU's memory, as it can on hardware with a large BAR.
static void late(void (*kernel)(volatile uint32_t *)) {
    if (is_child) return answer_late(open_memory());
    DeviceArray<uint32_t> words(Words(3));
    export_memory(words);
    LAUNCH(kernel<<<1, 1>>>(words.data));
    HIP(hipDeviceSynchronize());
}

static void late_in_host_memory() {
    if (is_child) return answer_late(common_page);
    uint32_t *flags = register_common_page();
    LAUNCH(ask<<<1, 1>>>(flags));
    HIP(hipDeviceSynchronize());
}

// RCCL's low-latency protocols keep a flag in the same line as its data, and need each access to a line to be whole.
static void race_for_line(uint32_t *words) {
    DeviceArray<uint32_t> torn(Words(4));
    if (is_child) LAUNCH(read_line<<<1, 4>>>(words, torn.data));
    else LAUNCH(write_line<<<1, 4>>>(words));
    HIP(hipDeviceSynchronize());
    expect_equal("torn", torn.read(), Words(4));
}

static void line() {
    if (is_child) return race_for_line(open_memory());
    DeviceArray<uint32_t> words(Words(32));
    export_memory(words);
    race_for_line(words);
}

// The kernel waits for memory that is not the shared one.
static void deadlock() {
    if (is_child) return (void)open_memory(), tell('.');
    DeviceArray<uint32_t> shared(COUNT), own(Words(2));
    export_memory(shared);
    hear<char>();
    LAUNCH(ask<<<1, 1>>>(own.data));
    HIP(hipDeviceSynchronize());
}

static void bad(size_t count, bool is_closed) {
    if (!is_child) {
        DeviceArray<uint32_t> words(COUNT);
        export_memory(words);
        return (void)hear<char>();
    }
    uint32_t *words = open_memory();
    if (is_closed) HIP(hipIpcCloseMemHandle(words));
    triple_and_wait(words, count);
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"memory", memory},
        {"event", event},
        {"late", [] { late(ask); }},
        {"late-counting", [] { late(ask_and_count); }},
        {"late-in-host-memory", late_in_host_memory},
        {"line", line},
        {"line-in-host-memory", [] { race_for_line(register_common_page()); }},
        {"deadlock", deadlock},
        {"bad-overrun", [] { bad(COUNT + 4, false); }},
        {"bad-closed", [] { bad(COUNT, true); }},
    };
    int sockets[2], ended;
    common_page = (uint32_t *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets)) return 2;
    is_child = fork() == 0;
    peer = sockets[is_child];
    close(sockets[!is_child]);
    int status = RUN_CASES(cases);
    close(peer);
    return status || (!is_child && (wait(&ended) < 0 || ended != 0));
}
