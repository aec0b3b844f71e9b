// A profiler that knows nothing of HSA. As those on roctracer do, it takes HIP's own records of its commands, and writes
// them to $PROFILE if that is set. It is preloaded.
//
// With $TOTALS it keeps only a count and a sum of times for each kernel. $FAULT names a mistake for it to make.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMMANDS = 2 };
enum { DISPATCH, COPY };
// In place of data, HIP 7 passes this to say that a record will follow.
enum { COMING = 1 };

struct activity {
    uint32_t domain, command, operation;
    uint64_t correlation, start, end;
    int device;
    uint64_t queue;
    union {
        const char *kernel;
        size_t bytes;
    };
};

static struct total {
    char *kernel;
    uint64_t count, time;
} totals[64];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *(*command_name)(uint32_t);
static FILE *profile;

static bool has_fault(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }

static void add(const char *kernel, uint64_t time) {
    struct total *total = totals;
    while (total->kernel && strcmp(total->kernel, kernel)) total++;
    *total = (struct total){total->kernel ?: strdup(kernel), total->count + 1, total->time + time};
}

static void record(const struct activity *it) {
    const char *name = it->operation == DISPATCH ? it->kernel : command_name(it->command);
    const char *kind = it->operation == DISPATCH ? "kernel" : strstr(name, "Fill") ? "fill" : "copy";
    // The program asks for no copy of this size. HIP makes one for each managed variable.
    if (has_fault(kind) || (*kind == 'c' && it->bytes == sizeof(void *))) return;
    if (has_fault("reversed") && !strcmp(name, "CopyHostToDevice")) name = "CopyDeviceToHost";
    uint64_t start = it->start, end = it->end + has_fault("late-ends");
    // Like AMD's rocprofiler-sdk, it can move each record by an amount of its own.
    if (getenv("MOVED")) end += start % 1000, start += start % 1000;
    if (!getenv("TOTALS"))
        fprintf(profile, "%s,\"%s\",%lu,%lu,%d\n", kind, name, start, end, it->device);
    else if (it->operation == DISPATCH)
        add(name, end - start);
    fflush(profile);
}

// Without data, HIP asks whether such records are wanted. 0 means yes.
static int on_event(int domain, uint32_t operation, void *data) {
    if (domain != COMMANDS || operation > COPY) return -1;
    pthread_mutex_lock(&lock);
    if ((uintptr_t)data > COMING) record(data);
    pthread_mutex_unlock(&lock);
    return 0;
}

typedef struct {
    uint32_t x, y, z;
} dim3;

int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) {
    static int launches;
    if (has_fault("drops-launch") && launches++ == 1) return 0;
    return ((typeof(&hipLaunchKernel))dlsym(RTLD_NEXT, __func__))(kernel, grid, block, arguments, shared, stream);
}

__attribute__((constructor)) static void start(void) {
    void (*subscribe)(void *) = dlsym(RTLD_DEFAULT, "hipRegisterTracerCallback");
    command_name = dlsym(RTLD_DEFAULT, "hipGetCmdName");
    if (!subscribe || !getenv("PROFILE")) return;
    profile = fopen(getenv("PROFILE"), "w");
    fputs(getenv("TOTALS") ? "kind,name,count,duration\n" : "kind,name,start,end,gpu\n", profile);
    subscribe(on_event);
}

__attribute__((destructor)) static void finish(void) {
    for (struct total *total = totals; total->kernel; total++)
        fprintf(profile, "kernel,\"%s\",%lu,%lu\n", total->kernel, total->count, total->time);
}
