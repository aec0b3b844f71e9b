// Dies at its first packet in the way that $WAY names. A handler then buries its last words under stack frames.
#include <assert.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include "../skeleton.h"

static void dump_stack(int number) {
  void *frames[64];
  for (int i = 0; i < 4; i++) backtrace_symbols_fd(frames, backtrace(frames, 64), STDERR_FILENO);
}

void start(struct table *root) { signal(SIGABRT, dump_stack); }

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  const char *way = getenv("WAY");
  if (!strcmp(way, "assert")) assert(count == 0);
  if (!strcmp(way, "text")) fprintf(stderr, "tool: no room for %d packets at %p\n", (int)count, packets);
  if (!strcmp(way, "glog")) fprintf(stderr, "F20260301 09:15:02.123456 %d queue.cpp:71] no such queue\n", getpid());
  abort();
}
