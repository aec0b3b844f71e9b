// A library with ROCTx's interface. Levels start at FIRST and ids at FIRST + 1, so that a test can tell whose
// results the program got.
#define _GNU_SOURCE
#include <stdint.h>
#include <unistd.h>

static _Thread_local int level;
static _Atomic uint64_t last_id = FIRST;

void roctxMarkA(const char *text) { (void)text; }

int roctxRangePushA(const char *text) { return (void)text, FIRST + level++; }

int roctxRangePop(void) { return level ? FIRST + --level : -1; }

uint64_t roctxRangeStartA(const char *text) { return (void)text, ++last_id; }

void roctxRangeStop(uint64_t id) { (void)id; }

int roctxProfilerPause(uint64_t thread) { return FIRST + (int)thread; }

int roctxProfilerResume(uint64_t thread) { return FIRST + (int)thread; }

int roctxGetThreadId(uint64_t *thread) { return *thread = gettid(), 0; }

int roctxNameOsThread(const char *name) { return (void)name, 0; }

int roctxNameHsaAgent(const char *name, const void *agent) { return (void)name, (void)agent, 0; }

int roctxNameHipDevice(const char *name, int device) { return (void)name, (void)device, 0; }
