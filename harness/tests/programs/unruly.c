// A program that closes descriptors, jumps out of callbacks and exits in handlers. Each argument is a step.
// As C++ it throws where it otherwise jumps. It needs no ROCm headers.
#ifndef __cplusplus
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef __cplusplus
#include <stdexcept>
#define UNTIL_LEFT(call) try { call; } catch (const std::runtime_error &) { puts("left"); }
#define LEAVE throw std::runtime_error("on purpose")
extern "C" {
#else
#define UNTIL_LEFT(call) if (setjmp(landing)) puts("left"); else call
#define LEAVE longjmp(landing, 1)
#endif

#include "../cli/tools/hsa.h"

typedef int visitor(handle object, void *data);
int hsa_agent_iterate_regions(handle agent, visitor *visit, void *data);
int hsa_agent_iterate_isas(handle agent, visitor *visit, void *data);
int hsa_isa_iterate_wavefronts(handle isa, visitor *visit, void *data);
int hsa_amd_agent_iterate_memory_pools(handle agent, visitor *visit, void *data);
int hsa_executable_iterate_symbols(handle executable, int (*visit)(handle, handle, void *), void *data);
int hsa_amd_memory_pool_allocate(handle pool, size_t size, uint32_t flags, void **memory);
int hsa_amd_memory_pool_free(void *memory);
int hsa_amd_register_deallocation_callback(void *memory, void (*freed)(void *, void *), void *data);
int hsa_amd_pointer_info(void *memory, void *info, void *(*allocate)(size_t), uint32_t *count, handle **agents);
int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *), void *);

#ifdef __cplusplus
}
#endif

enum { AGENT_ISA = 19, FIRST_FILE = 3, FILES = 24 };

static jmp_buf landing;
static sigjmp_buf after_alarm;
static struct queue *queue;

static handle new_signal(int64_t value) {
  handle signal;
  CHECK(hsa_signal_create(value, 0, NULL, &signal));
  return signal;
}

// A call that the tests look for, to see its parent.
static void probe(void) {
  uint16_t version;
  CHECK(hsa_system_get_info(SYSTEM_VERSION_MAJOR, &version));
}

static void submit(handle completion) {
  if (!queue) queue = new_queue();
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  struct packet *slot = &queue->ring[index % queue->size];
  slot->completion = completion;
  memset(slot->dependencies, 0, sizeof slot->dependencies);
  __atomic_store_n(&slot->header, BARRIER_AND, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell, index);
}

static void await(handle signal) {
  while (hsa_signal_wait_scacquire(signal, LESS_THAN, 1, UINT64_MAX, 0)) continue;
}

static void work(void) {
  handle done = new_signal(1);
  submit(done), await(done);
  CHECK(hsa_signal_destroy(done));
}

// Descriptors

static int own_file;

// Puts the program's own empty file at every low number, by each way there is.
static void take_descriptors(int way) {
  if (way == 0) close_range(FIRST_FILE, ~0U, 0);
  if (way == 1) for (int file = FIRST_FILE; file < FILES; file++) close(file);
  own_file = open("own", O_RDWR | O_CREAT, 0600);
  for (int file = FIRST_FILE; file < FILES; file++) dup2(own_file, file);
}

static void *keep_taking_descriptors(void *unused) {
  for (int round = 0;; round++) take_descriptors(round % 3), usleep(100);
}

static void check_own_file(void) {
  struct stat own, found;
  CHECK(stat("own", &own) || own.st_size);
  for (int file = FIRST_FILE; file < FILES; file++) CHECK(fstat(file, &found) || found.st_ino != own.st_ino);
}

// Jumps

static int leave(handle object, void *data) { probe(); LEAVE; }
static int leave_symbol(handle executable, handle symbol, void *data) { return leave(symbol, data); }
static void leave_freed(void *memory, void *data) { leave(0, data); }
static void *leave_allocating(size_t size) { return leave(0, NULL), (void *)NULL; }
static int leave_both(handle agent, void *data) { return hsa_amd_agent_iterate_memory_pools(find_gpu(), leave, data); }
static int first(handle object, void *found) { return *(handle *)found = object, 1; }

static int leave_inner(handle agent, void *data) {
  UNTIL_LEFT(leave_both(agent, data));
  return probe(), 1;
}

static void *allocate(void) {
  handle pool;
  void *memory;
  hsa_amd_agent_iterate_memory_pools(find_gpu(), first, &pool);
  CHECK(hsa_amd_memory_pool_allocate(pool, 4096, 0, &memory));
  return memory;
}

static void call_back(const char *kind) {
  handle gpu = find_gpu(), object, *agents;
  uint32_t info[32] = {sizeof info}, count;
  if (!strcmp(kind, "agents")) hsa_iterate_agents(leave, NULL);
  else if (!strcmp(kind, "both")) hsa_iterate_agents(leave_both, NULL);
  else if (!strcmp(kind, "regions")) hsa_agent_iterate_regions(gpu, leave, NULL);
  else if (!strcmp(kind, "isas")) hsa_agent_iterate_isas(gpu, leave, NULL);
  else if (!strcmp(kind, "pools")) hsa_amd_agent_iterate_memory_pools(gpu, leave, NULL);
  else if (!strcmp(kind, "pointer")) hsa_amd_pointer_info(allocate(), info, leave_allocating, &count, &agents);
  else if (!strcmp(kind, "wavefronts")) {
    CHECK(hsa_agent_get_info(gpu, AGENT_ISA, &object));
    hsa_isa_iterate_wavefronts(object, leave, NULL);
  } else if (!strcmp(kind, "free")) {
    void *memory = allocate();
    CHECK(hsa_amd_register_deallocation_callback(memory, leave_freed, NULL));
    hsa_amd_memory_pool_free(memory);
  } else { // the path of a code object
    handle reader;
    CHECK(hsa_executable_create_alt(1, 0, NULL, &object));
    CHECK(hsa_code_object_reader_create_from_file(open(kind, O_RDONLY), &reader));
    CHECK(hsa_executable_load_agent_code_object(object, gpu, reader, NULL, NULL));
    CHECK(hsa_executable_freeze(object, NULL));
    hsa_executable_iterate_symbols(object, leave_symbol, NULL);
  }
}

// Calls from further down the stack than the frames that were left, and overwrites those.
static __attribute__((noinline)) void probe_from_below(void) {
  char room[1 << 16];
  memset(room, 0x55, sizeof room);
  __asm__ volatile("" : : "r"(room) : "memory");
  probe();
  __asm__ volatile("" : : "r"(room) : "memory");
}

static int end_thread(handle agent, void *data) { probe(), pthread_exit(NULL); }
static void *iterate_and_end(void *unused) { return hsa_iterate_agents(end_thread, NULL), (void *)NULL; }

// Handlers

static void alarm_in(long microseconds, void (*handler)(int)) {
  struct itimerval timer = {{0, 0}, {0, microseconds}};
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &timer, NULL);
}

static handle awaited;
static pthread_t waiter;

// The process's state is its main thread's.
static bool is_asleep(void) {
  char text[512] = "";
  int file = open("/proc/self/stat", O_RDONLY);
  CHECK(read(file, text, sizeof text - 1) < 0 || close(file));
  return strstr(text, ") S ");
}

static void *interrupt_sleep(void *unused) {
  for (int in_a_row = 0; in_a_row < 5; usleep(1000)) in_a_row = is_asleep() ? in_a_row + 1 : 0;
  return pthread_kill(waiter, SIGALRM), (void *)NULL;
}

static void await_handler(void (*handler)(int)) {
  pthread_t thread;
  awaited = new_signal(1), waiter = pthread_self();
  signal(SIGALRM, handler);
  CHECK(pthread_create(&thread, NULL, interrupt_sleep, NULL));
  await(awaited);
}

static void exit_on_signal(int number) { exit(0); }
static void jump_on_signal(int number) { siglongjmp(after_alarm, 1); }
static void end_wait_on_signal(int number) { hsa_signal_store_screlease(awaited, 0); }
static bool exit_on_completion(int64_t value, void *data) { probe(), exit(0); }
static int exit_in_callback(handle object, void *data) { probe(), exit(0); }
static int quit_in_callback(handle object, void *data) { probe(), _exit(0); }
static void make_signal(void) { CHECK(hsa_signal_destroy(new_signal(0))); }

static int entered[2];
static int stay_in_callback(handle agent, void *data) {
  probe();
  CHECK(write(entered[1], "", 1) != 1);
  for (;;) pause();
}
static void *iterate_and_stay(void *unused) { return hsa_iterate_agents(stay_in_callback, NULL), (void *)NULL; }

static volatile sig_atomic_t handled;
static void count_signal(int number, siginfo_t *info, void *context) { handled = handled + (info->si_value.sival_int == 7); }

static void check_unblocked(int number) {
  sigset_t blocked;
  CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, number));
  handled = handled + 1;
}

// A handler that is delayed keeps its details and its flags, and the program reads back what it set.
static void check_handlers(void) {
  struct sigaction action, found;
  union sigval value = {7};
  struct sigevent event;
  struct itimerspec soon = {{0, 0}, {0, 200000}};
  timer_t timer;
  memset(&action, 0, sizeof action), memset(&event, 0, sizeof event);
  action.sa_sigaction = count_signal, action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  event.sigev_notify = SIGEV_SIGNAL, event.sigev_signo = SIGUSR1, event.sigev_value = value;
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer));
  for (int round = 0; round < 50; round++) {
    CHECK(sigaction(SIGUSR1, &action, NULL) || sigaction(SIGUSR1, NULL, &found));
    CHECK(found.sa_sigaction != count_signal || (found.sa_flags & action.sa_flags) != action.sa_flags);
    CHECK(timer_settime(timer, 0, &soon, NULL));
    while (handled == round) make_signal();
    CHECK(sigaction(SIGUSR1, NULL, &found) || found.sa_handler != SIG_DFL);
  }
  // The parent may have left it ignored.
  signal(SIGUSR2, SIG_DFL);
  CHECK(signal(SIGUSR2, exit_on_signal) != SIG_DFL || signal(SIGUSR2, SIG_DFL) != exit_on_signal);
  CHECK(handled != 50);
  // Strict ISO C's signal leaves the signal unblocked in its handler, and is good for one.
  CHECK(__sysv_signal(SIGUSR2, check_unblocked) != SIG_DFL || raise(SIGUSR2));
  CHECK(handled != 51 || signal(SIGUSR2, SIG_DFL) != SIG_DFL);
}

#define STEP(name) else if (!strcmp(*step, name))
#define NUMBER atol(*++step)

int main(int count, char **words) {
  static char **step;
  pthread_t thread;
  char byte;
  setvbuf(stdout, NULL, _IONBF, 0);
  CHECK(hsa_init());
  for (step = words + 1; *step; step++) {
    if (!strcmp(*step, "shut_down")) CHECK(hsa_shut_down());
    STEP("work") work();
    STEP("probe") probe_from_below();
    STEP("calls") for (long left = NUMBER; left--;) probe();
    STEP("chdir") mkdir("elsewhere", 0700), chdir("elsewhere");
    STEP("close") close_range(FIRST_FILE, ~0U, 0);
    STEP("take") take_descriptors(NUMBER);
    STEP("keep_taking") take_descriptors(0), pthread_create(&thread, NULL, keep_taking_descriptors, NULL);
    STEP("check_own") check_own_file();
    STEP("leave") { ++step; UNTIL_LEFT(call_back(*step)); }
    STEP("leave_inner") hsa_iterate_agents(leave_inner, NULL);
    STEP("end_thread") pthread_create(&thread, NULL, iterate_and_end, NULL), pthread_join(thread, NULL);
    STEP("end_main") pthread_exit(NULL);
    STEP("jump_from_wait") { if (!sigsetjmp(after_alarm, 1)) await_handler(jump_on_signal); }
    STEP("exit_in") alarm_in(NUMBER, exit_on_signal);
    STEP("end_wait") await_handler(end_wait_on_signal);
    STEP("exit_the_iso_way_in") __sysv_signal(SIGALRM, exit_on_signal), ualarm(NUMBER, 0);
    STEP("probe_at_exit") atexit(probe);
    STEP("make_signal_at_exit") atexit(make_signal);
    STEP("make_signals") for (;;) make_signal();
    STEP("keep_working") for (;;) work();
    STEP("wait") await(new_signal(1));
    STEP("exit_in_callback") hsa_iterate_agents(exit_in_callback, NULL);
    STEP("quit_in_callback") hsa_iterate_agents(quit_in_callback, NULL);
    STEP("check_handlers") check_handlers();
    STEP("exit_in_handler") {
      handle done = new_signal(1);
      CHECK(hsa_amd_signal_async_handler(done, LESS_THAN, 1, exit_on_completion, NULL));
      submit(done);
    }
    STEP("stay_in_callback") {
      CHECK(pipe(entered) || pthread_create(&thread, NULL, iterate_and_stay, NULL));
      CHECK(read(entered[0], &byte, 1) != 1);
    }
    else CHECK(puts(*step));
  }
  return 0;
}
