// Has a program keep a list of its own HIP calls, as lines of `THREAD FUNCTION RESULT` in the file `calls.list`.
// It is preloaded, and takes the place of the functions in -DFUNCTIONS='LIST(hipMalloc) LIST(hipFree)'.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

// With six registers, this passes on the arguments of any function that takes no float.
struct stack { long words[10]; };
typedef int function(long, long, long, long, long, long, struct stack);

// HIP's calls of its own exports are not the program's.
static __thread int depth;

static void list(const char *name, int result) {
    int file = open("calls.list", O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(file, "%d %s %d\n", gettid(), name, result);
    close(file);
}

#define LIST(name)                                                                      \
    int name(long a, long b, long c, long d, long e, long f, struct stack stack) {      \
        depth++;                                                                        \
        int result = ((function *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, stack);    \
        if (--depth == 0) list(#name, result);                                          \
        return result;                                                                  \
    }

FUNCTIONS
