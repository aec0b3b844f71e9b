// A HIP of a release that hsalab has never seen. Its hook's structure is larger, its ids differ, and its table has a
// new function in a new slot and another in an old one.
// With -DNO_TABLE, -DNO_HOOK or both it lacks those. With -DPROGRAM this is a program that uses it, and which
// also launches graphs if it has an argument.
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
int hipGetDevice(int *device);
int hipSetDevice(int device);
int hipMalloc(void **block, size_t size);
// Gives the sum of its arguments.
int hipFoldSpace(long a, long b, double c, long d, long e, long f, long g, long h, long i);
// It never calls the hook.
int hipKeepQuiet();
// It aborts if a tracer stays in the hook.
int hipGraphLaunch(void *graph, void *stream);
int hipLaunchHostFunc(void *stream, void (*function)(void *), void *argument);
}

#ifdef PROGRAM
int main(int count, char **) {
    int device;
    void *block;
    printf("%d", hipGetDevice(&device));
    if (count > 1) hipGraphLaunch(nullptr, nullptr);
    printf(" %d", hipSetDevice(7));
    printf(" %d", hipMalloc(&block, 4096));
    printf(" %d", hipFoldSpace(1, 2, 4, 8, 16, 32, 64, 128, 256));
    printf(" %d", hipKeepQuiet());
    try {
        hipLaunchHostFunc(nullptr, [](void *) { throw 9; }, nullptr);
    } catch (int thrown) {
        printf(" %d", thrown);
    }
    if (count > 1) hipGraphLaunch(nullptr, nullptr);
    printf(" %d\n", hipSetDevice(0));
}
#else
extern "C" int hsa_init();

enum Id { GET_DEVICE = 1, SET_DEVICE, MALLOC, LAUNCH_HOST_FUNC, GRAPH_LAUNCH, FOLD_SPACE = 1500 };

static int (*tracer)(unsigned domain, unsigned id, void *data);

// What each function has on its stack. A tracer cannot know where to write in it, so it must decline.
struct Report {
    char data[4000];
    explicit Report(Id id) {
        static int status = hsa_init();
        memset(data, 1, sizeof data);
        if (status || (tracer && tracer(3, id, data) == 0)) abort();
        for (char byte : data)
            if (byte != 1) abort();
    }
};

namespace real {
static const char *hipApiName(unsigned id) {
    const char *names[] = {"unknown", "hipGetDevice", "hipSetDevice", "hipMalloc", "hipLaunchHostFunc", "hipGraphLaunch"};
    return id == FOLD_SPACE ? "hipFoldSpace" : names[id <= GRAPH_LAUNCH ? id : 0];
}
static int hipGetStreamDeviceId(void *) { return 0; }
static int hipGetDevice(int *device) { return Report(GET_DEVICE), *device = 0; }
static int hipSetDevice(int device) { return Report(SET_DEVICE), device ? 101 : 0; }
static int hipMalloc(void **block, size_t size) { return Report(MALLOC), *block = malloc(size), 0; }
static int hipFoldSpace(long a, long b, double c, long d, long e, long f, long g, long h, long i) {
    return Report(FOLD_SPACE), a + b + c + d + e + f + g + h + i;
}
static int hipKeepQuiet() { return 3; }
static int hipGraphLaunch(void *, void *) { return Report(GRAPH_LAUNCH), tracer ? (abort(), 1) : 0; }
static void *__hipRegisterFatBinary(const void *) { return nullptr; }
static int hipLaunchHostFunc(void *, void (*function)(void *), void *argument) {
    return Report(LAUNCH_HOST_FUNC), function(argument), 0;
}
}  // namespace real

#ifdef NO_TABLE
#define THROUGH(slot, function) real::function
#else
static struct { size_t size; void *slots[507]; } table;

static void *slot_of(int slot) {
    if (!table.size) {
        table.size = sizeof table;
        for (void *&each : table.slots) each = (void *)abort;
        const struct { int slot; void *function; } filled[] = {
            {0, (void *)real::hipApiName},          {102, (void *)real::hipGetDevice},
            {213, (void *)real::hipLaunchHostFunc}, {215, (void *)real::hipMalloc},
            {327, (void *)real::hipSetDevice},      {427, (void *)real::hipGetStreamDeviceId},
            {506, (void *)real::hipFoldSpace},      {300, (void *)real::hipKeepQuiet},
            {166, (void *)real::hipGraphLaunch}};
        for (auto each : filled) table.slots[each.slot] = each.function;
    }
    return table.slots[slot];
}
#define THROUGH(slot, function) ((decltype(&real::function))slot_of(slot))
#endif

extern "C" {
#ifndef NO_HOOK
void hipRegisterTracerCallback(decltype(tracer) function) { tracer = function; }
#endif
const char *hipGetErrorName(int error) {
    return error == 0 ? "hipSuccess" : error == 101 ? "hipErrorInvalidDevice" : "hipErrorUnknown";
}
const char *hipApiName(unsigned id) { return THROUGH(0, hipApiName)(id); }
int hipGetDevice(int *device) { return THROUGH(102, hipGetDevice)(device); }
int hipLaunchHostFunc(void *stream, void (*function)(void *), void *argument) {
    return THROUGH(213, hipLaunchHostFunc)(stream, function, argument);
}
int hipMalloc(void **block, size_t size) { return THROUGH(215, hipMalloc)(block, size); }
int hipSetDevice(int device) { return THROUGH(327, hipSetDevice)(device); }
int hipGetStreamDeviceId(void *stream) { return THROUGH(427, hipGetStreamDeviceId)(stream); }
int hipFoldSpace(long a, long b, double c, long d, long e, long f, long g, long h, long i) {
    return THROUGH(506, hipFoldSpace)(a, b, c, d, e, f, g, h, i);
}
int hipKeepQuiet() { return THROUGH(300, hipKeepQuiet)(); }
int hipGraphLaunch(void *graph, void *stream) { return THROUGH(166, hipGraphLaunch)(graph, stream); }

// Its table is filled by the first call, which the program never makes.
void *__hipRegisterFatBinary(const void *wrapper) {
    static volatile struct { size_t size; void *slots[9]; } compiler;
    if (!compiler.size) {
        compiler.size = sizeof compiler;
        for (auto &each : compiler.slots) each = (void *)real::__hipRegisterFatBinary;
    }
    return ((decltype(&real::__hipRegisterFatBinary))compiler.slots[2])(wrapper);
}
}
#endif
