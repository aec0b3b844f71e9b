// A library with ROCTx's interface. Levels start at FIRST and ids at FIRST + 1, so that a test can tell whose
// results the program got.
#include <stdint.h>

static _Thread_local int level;
static _Atomic uint64_t last_id = FIRST;

void roctxMarkA(const char *text) { (void)text; }

int roctxRangePushA(const char *text) { return (void)text, FIRST + level++; }

int roctxRangePop(void) { return level ? FIRST + --level : -1; }

uint64_t roctxRangeStartA(const char *text) { return (void)text, ++last_id; }

void roctxRangeStop(uint64_t id) { (void)id; }

int roctxProfilerPause(uint64_t thread) { return FIRST + (int)thread; }
