// HIP's host side, feature by feature. No case depends on what a kernel computes, so all are right even where
// kernels only take time. Copies are large, because HIP makes small ones with kernels.
#include <atomic>
#include <thread>

#include "check_hip.h"

using Bytes = std::vector<uint8_t>;

constexpr size_t SIZE = 1280 << 10;

extern "C" __global__ void idle() {}

// A buffer's way from pinned memory to the device and back.
struct RoundTrip {
    explicit RoundTrip(uint64_t seed) : want(random_integers<uint8_t>(SIZE, seed)) {
        HIP(hipHostMalloc((void **)&source, SIZE));
        HIP(hipHostMalloc((void **)&back, SIZE));
        HIP(hipMalloc((void **)&device, SIZE));
        memcpy(source, want.data(), SIZE);
        memset(back, 0, SIZE);
    }
    RoundTrip(const RoundTrip &) = delete;
    ~RoundTrip() { (void)hipFree(device), (void)hipHostFree(source), (void)hipHostFree(back); }

    void send(hipStream_t stream) { HIP(hipMemcpyAsync(device, source, SIZE, hipMemcpyHostToDevice, stream)); }
    void fetch(hipStream_t stream) { HIP(hipMemcpyAsync(back, device, SIZE, hipMemcpyDeviceToHost, stream)); }
    void start(hipStream_t stream) {
        send(stream);
        LAUNCH(idle<<<1, 64, 0, stream>>>());
        fetch(stream);
    }
    bool has_arrived() const { return !memcmp(back, want.data(), SIZE); }

    Bytes want;
    uint8_t *source, *device, *back;
};

struct Stream {
    Stream() { HIP(hipStreamCreateWithFlags(&handle, hipStreamNonBlocking)); }
    Stream(const Stream &) = delete;
    ~Stream() { (void)hipStreamDestroy(handle); }
    operator hipStream_t() const { return handle; }
    hipStream_t handle;
};

struct Event {
    explicit Event(unsigned flags = hipEventDefault) { HIP(hipEventCreateWithFlags(&handle, flags)); }
    Event(const Event &) = delete;
    ~Event() { (void)hipEventDestroy(handle); }
    operator hipEvent_t() const { return handle; }
    hipEvent_t handle;
};

static void expect_round_trip(hipStream_t stream, uint64_t seed) {
    RoundTrip trip(seed);
    trip.start(stream);
    HIP(hipStreamSynchronize(stream));
    EXPECT(trip.has_arrived());
}

// Sends `host` to the device and has it back, with blocking copies.
static void expect_round_trip(uint8_t *host, void *device, size_t size) {
    Bytes want = random_integers<uint8_t>(size, size);
    memcpy(host, want.data(), size);
    HIP(hipMemcpy(device, host, size, hipMemcpyHostToDevice));
    memset(host, 0, size);
    HIP(hipMemcpy(host, device, size, hipMemcpyDeviceToHost));
    expect_equal("bytes", Bytes(host, host + size), want);
}

static void streams() {
    int least, greatest;
    HIP(hipDeviceGetStreamPriorityRange(&least, &greatest));
    EXPECT(greatest < least);
    std::vector<hipStream_t> all;
    // More of each priority than HIP has queues for, so that some share one.
    for (int priority = greatest; priority <= least; priority++)
        for (int i = 0; i < 6; i++) {
            int got;
            HIP(hipStreamCreateWithPriority(&all.emplace_back(), i % 2 ? hipStreamNonBlocking : 0, priority));
            HIP(hipStreamGetPriority(all.back(), &got));
            EXPECT(got == priority);
        }
    const uint32_t mask = 0xff;
    HIP(hipExtStreamCreateWithCUMask(&all.emplace_back(), 1, &mask));
    for (size_t i = 0; i < all.size(); i++) expect_round_trip(all[i], i);
    for (hipStream_t stream : all) HIP(hipStreamDestroy(stream));
    expect_round_trip(nullptr, 100);
    expect_round_trip(hipStreamPerThread, 101);
}

static void events() {
    for (unsigned flags : {hipEventDefault, hipEventBlockingSync, hipEventDisableTiming}) {
        Stream first, second;
        Event sent(flags), fetched(flags);
        RoundTrip trip(flags);
        for (int i = 0; i < 20; i++) LAUNCH(idle<<<1, 64, 0, first>>>());
        trip.send(first);
        HIP(hipEventRecord(sent, first));
        HIP(hipStreamWaitEvent(second, sent, 0));
        trip.fetch(second);
        HIP(hipEventRecord(fetched, second));
        HIP(hipEventSynchronize(fetched));
        EXPECT(trip.has_arrived());
        HIP(hipEventQuery(sent));
    }
}

struct Witness {
    RoundTrip trip{1};
    std::atomic<int> arrivals{0};
    static void look(void *self) { ((Witness *)self)->arrivals += ((Witness *)self)->trip.has_arrived(); }
};

static void callbacks() {
    Stream stream;
    Witness witness;
    witness.trip.start(stream);
    auto callback = [](hipStream_t, hipError_t, void *witness) { Witness::look(witness); };
    for (int i = 0; i < 3; i++) HIP(hipStreamAddCallback(stream, callback, &witness, 0));
#if HIP_VERSION_MAJOR >= 6
    HIP(hipLaunchHostFunc(stream, Witness::look, &witness));
#else
    HIP(hipStreamAddCallback(stream, callback, &witness, 0));
#endif
    HIP(hipStreamSynchronize(stream));
    EXPECT(witness.arrivals == 4);
}

static void expect_replays(hipGraph_t graph, RoundTrip &trip) {
    Stream stream;
    hipGraphExec_t runnable;
    HIP(hipGraphInstantiate(&runnable, graph, nullptr, nullptr, 0));
    for (int replay = 0; replay < 3; replay++) {
        trip.source[7] = trip.want[7] = replay;
        HIP(hipGraphLaunch(runnable, stream));
        HIP(hipStreamSynchronize(stream));
        EXPECT(trip.has_arrived());
    }
    HIP(hipGraphExecDestroy(runnable));
    HIP(hipGraphDestroy(graph));
}

static void captured_graph() {
    Stream stream;
    RoundTrip trip(2);
    hipGraph_t graph;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    trip.start(stream);
    HIP(hipStreamEndCapture(stream, &graph));
    EXPECT(!trip.has_arrived());
    expect_replays(graph, trip);
}

// A copy, two kernels side by side, a copy back and a host function.
static void explicit_graph() {
    Witness witness;
    RoundTrip &trip = witness.trip;
    hipGraph_t graph;
    hipGraphNode_t send, kernels[2], fetch, look;
    void *no_arguments[1] = {};
    hipKernelNodeParams kernel = {};
    kernel.func = (void *)idle, kernel.gridDim = 1, kernel.blockDim = 64, kernel.kernelParams = no_arguments;
    hipHostNodeParams host = {Witness::look, &witness};
    HIP(hipGraphCreate(&graph, 0));
    HIP(hipGraphAddMemcpyNode1D(&send, graph, nullptr, 0, trip.device, trip.source, SIZE, hipMemcpyHostToDevice));
    for (auto &node : kernels) HIP(hipGraphAddKernelNode(&node, graph, &send, 1, &kernel));
    HIP(hipGraphAddMemcpyNode1D(&fetch, graph, kernels, 2, trip.back, trip.device, SIZE, hipMemcpyDeviceToHost));
    HIP(hipGraphAddHostNode(&look, graph, &fetch, 1, &host));
    expect_replays(graph, trip);
    // From the second launch on, HIP 5.2 calls a host node at once, without waiting for the nodes before it.
    EXPECT(witness.arrivals >= (HIP_VERSION_MAJOR >= 6 ? 3 : 1));
}

static void pageable() {
    for (size_t size : {SIZE + 1, size_t(9) << 20}) {
        void *device;
        HIP(hipMalloc(&device, size));
        expect_round_trip(Bytes(size).data(), device, size);
        HIP(hipFree(device));
    }
}

static void pinned() {
    DeviceArray<uint8_t> device(SIZE);
    for (unsigned flags : {hipHostMallocPortable, hipHostMallocMapped, hipHostMallocWriteCombined}) {
        uint8_t *host;
        HIP(hipHostMalloc((void **)&host, SIZE, flags));
        expect_round_trip(host, device, SIZE);
        HIP(hipHostFree(host));
    }
}

static void registered() {
    DeviceArray<uint8_t> device(SIZE);
    Bytes host(SIZE + 100);
    for (size_t offset : {0, 100}) {
        HIP(hipHostRegister(&host[offset], SIZE, hipHostRegisterDefault));
        expect_round_trip(&host[offset], device, SIZE);
        HIP(hipHostUnregister(&host[offset]));
    }
}

static void managed() {
    DeviceArray<uint8_t> device(SIZE);
    Stream stream;
    uint8_t *memory;
    HIP(hipMallocManaged((void **)&memory, SIZE));
    HIP(hipMemAdvise(memory, SIZE, hipMemAdviseSetReadMostly, 0));
    HIP(hipMemAdvise(memory, SIZE, hipMemAdviseSetPreferredLocation, 0));
    HIP(hipMemPrefetchAsync(memory, SIZE, 0, stream));
    LAUNCH(idle<<<1, 64, 0, stream>>>());
    HIP(hipMemPrefetchAsync(memory, SIZE, hipCpuDeviceId, stream));
    HIP(hipStreamSynchronize(stream));
    expect_round_trip(memory, device, SIZE);
    HIP(hipFree(memory));
}

static void pitched() {
    // Before 6.2, HIP allows pitched memory only where it believes in images. HIP 7 asks its compiler, not the runtime.
    int version, has_images;
    HIP(hipRuntimeGetVersion(&version));
    if (version >= 60200000 && version < 70000000) {
        HIP(hipDeviceGetAttribute(&has_images, hipDeviceAttributeImageSupport, 0));
        EXPECT(!has_images);
    }

    const size_t width = 1000, height = 96, depth = 3;
    RoundTrip trip(3);
    size_t pitch;
    void *rows;
    HIP(hipMallocPitch(&rows, &pitch, width, height));
    HIP(hipMemcpy2D(rows, pitch, trip.source, width, width, height, hipMemcpyHostToDevice));
    HIP(hipMemcpy2D(trip.back, width, rows, pitch, width, height, hipMemcpyDeviceToHost));
    EXPECT(!memcmp(trip.back, trip.source, width * height) && trip.back[width * height] == 0);
    HIP(hipFree(rows));

    hipMemcpy3DParms send = {}, fetch = {};
    send.extent = fetch.extent = make_hipExtent(width, height / 2, depth);
    HIP(hipMalloc3D(&send.dstPtr, send.extent));
    send.srcPtr = make_hipPitchedPtr(trip.source, width, width, height / 2);
    fetch.srcPtr = send.dstPtr;
    fetch.dstPtr = make_hipPitchedPtr(trip.back, width, width, height / 2);
    send.kind = hipMemcpyHostToDevice, fetch.kind = hipMemcpyDeviceToHost;
    memset(trip.back, 0, SIZE);
    HIP(hipMemcpy3D(&send));
    HIP(hipMemcpy3D(&fetch));
    EXPECT(!memcmp(trip.back, trip.source, width * height / 2 * depth));
    HIP(hipFree(send.dstPtr.ptr));
}

static void stream_ordered_allocation() {
    Stream stream;
    for (int round = 0; round < 3; round++) {
        RoundTrip trip(round);
        void *device;
        HIP(hipMallocAsync(&device, SIZE, stream));
        HIP(hipMemcpyAsync(device, trip.source, SIZE, hipMemcpyHostToDevice, stream));
        HIP(hipMemcpyAsync(trip.back, device, SIZE, hipMemcpyDeviceToHost, stream));
        HIP(hipFreeAsync(device, stream));
        HIP(hipStreamSynchronize(stream));
        EXPECT(trip.has_arrived());
    }
    // HIP 5.2 loops for ever in hipStreamDestroy if a pool still holds freed memory.
    hipMemPool_t pool;
    HIP(hipDeviceGetDefaultMemPool(&pool, 0));
    HIP(hipMemPoolTrimTo(pool, 0));
}

__device__ uint8_t table[SIZE] = {4, 2};

static void symbols() {
    RoundTrip trip(4);
    size_t size;
    HIP(hipGetSymbolSize(&size, HIP_SYMBOL(table)));
    EXPECT(size == SIZE);
    HIP(hipMemcpyFromSymbol(trip.back, HIP_SYMBOL(table), SIZE));
    EXPECT(trip.back[0] == 4 && trip.back[1] == 2 && trip.back[2] == 0);
    HIP(hipMemcpyToSymbol(HIP_SYMBOL(table), trip.source, SIZE));
    HIP(hipMemcpyFromSymbol(trip.back, HIP_SYMBOL(table), SIZE));
    EXPECT(trip.has_arrived());
}

// The offload bundle that the compiler put into this program, which is what a module's file holds too.
static Bytes own_bundle() {
    Bytes program;
    FILE *file = fopen("/proc/self/exe", "rb");
    for (int byte; (byte = getc(file)) != EOF;) program.push_back(byte);
    fclose(file);
    // Bundles start on a page, which tells them from this string.
    const std::string magic = "__CLANG_OFFLOAD_BUNDLE__";
    for (size_t at = 0; at + magic.size() < program.size(); at += 4096)
        if (!memcmp(&program[at], magic.data(), magic.size())) return Bytes(program.begin() + at, program.end());
    throw std::runtime_error("the program holds no offload bundle");
}

static void modules() {
    Bytes bundle = own_bundle();
    for (int round = 0; round < 2; round++) {
        hipModule_t module;
        hipFunction_t function;
        void *no_arguments[1] = {};
        HIP(hipModuleLoadData(&module, bundle.data()));
        EXPECT(hipModuleGetFunction(&function, module, "absent") == hipErrorNotFound);
        (void)hipGetLastError();
        HIP(hipModuleGetFunction(&function, module, "idle"));
        HIP(hipModuleLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, nullptr, no_arguments, nullptr));
        HIP(hipDeviceSynchronize());
        HIP(hipModuleUnload(module));
    }
}

static void peer() {
    int can_access;
    void *other;
    RoundTrip trip(5);
    trip.send(nullptr);
    HIP(hipDeviceSynchronize());
    HIP(hipSetDevice(1));
    HIP(hipDeviceCanAccessPeer(&can_access, 1, 0));
    EXPECT(can_access);
    HIP(hipMalloc(&other, SIZE));
    HIP(hipMemcpyPeer(other, 1, trip.device, 0, SIZE));
    HIP(hipDeviceSynchronize());
    HIP(hipMemcpy(trip.back, other, SIZE, hipMemcpyDeviceToHost));
    EXPECT(trip.has_arrived());
    HIP(hipDeviceEnablePeerAccess(0, 0));
    expect_round_trip(nullptr, 6);
    HIP(hipDeviceDisablePeerAccess(0));
    HIP(hipFree(other));
    HIP(hipSetDevice(0));
}

static void threads() {
    std::atomic<int> arrivals{0};
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; i++)
        workers.emplace_back([&, i] {
            Stream stream;
            for (int round = 0; round < 4; round++) {
                RoundTrip trip(4 * i + round);
                trip.start(stream);
                HIP(hipStreamSynchronize(stream));
                arrivals += trip.has_arrived();
            }
        });
    for (auto &worker : workers) worker.join();
    EXPECT(arrivals == 16);
}

template <class Query> static void spin(Query query) {
    hipError_t status;
    while ((status = query()) == hipErrorNotReady) (void)hipGetLastError();
    HIP(status);
}

static void polling() {
    Stream stream;
    Event done;
    RoundTrip by_stream(7), by_event(8), by_other_thread(9);
    by_stream.start(stream);
    spin([&] { return hipStreamQuery(stream); });
    EXPECT(by_stream.has_arrived());

    by_event.start(stream);
    HIP(hipEventRecord(done, stream));
    spin([&] { return hipEventQuery(done); });
    EXPECT(by_event.has_arrived());

    by_other_thread.start(stream);
    HIP(hipEventRecord(done, stream));
    std::thread([&] { spin([&] { return hipEventQuery(done); }); }).join();
    EXPECT(by_other_thread.has_arrived());
}

static void device_reset() {
    hipStream_t abandoned;
    HIP(hipStreamCreate(&abandoned));
    LAUNCH(idle<<<1, 64, 0, abandoned>>>());
    HIP(hipDeviceReset());
    expect_round_trip(nullptr, 10);
}

// The last case, so that the program exits with this work in flight.
static void unfinished_work() {
    auto *stream = new Stream;
    auto *trip = new RoundTrip(11);
    for (int i = 0; i < 50; i++) trip->start(*stream);
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"streams", streams}, {"events", events}, {"callbacks", callbacks}, {"captured-graph", captured_graph},
        {"explicit-graph", explicit_graph}, {"pageable", pageable}, {"pinned", pinned}, {"registered", registered},
        {"managed", managed}, {"pitched", pitched}, {"malloc-async", stream_ordered_allocation},
        {"symbols", symbols}, {"modules", modules}, {"peer", peer}, {"threads", threads}, {"polling", polling},
        {"device-reset", device_reset}, {"unfinished-work", unfinished_work},
    };
    return RUN_CASES(cases);
}
