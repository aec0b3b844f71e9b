// A program that ends in every way. Each argument is a step. It needs no ROCm headers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/tools/hsa.h"

static struct queue *queue;
static handle last;

static handle new_signal(void) {
  handle signal;
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  return signal;
}

static void submit(handle gate) {
  if (!queue) queue = new_queue();
  last = new_signal();
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  struct packet *slot = &queue->ring[index % queue->size];
  *slot = (struct packet){.header = slot->header, .dependencies = {gate}, .completion = last};
  __atomic_store_n(&slot->header, BARRIER_AND, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell, index);
}

// The timeout keeps the mock from diagnosing a stall.
static void await(void) {
  while (hsa_signal_wait_scacquire(last, LESS_THAN, 1, 1000000000, 0)) continue;
}

static void *work(void *unused) {
  for (int i = 0; i < 10; i++) submit(0), await();
  return NULL;
}

static void calls(long count) {
  uint16_t version;
  while (count--) CHECK(hsa_system_get_info(SYSTEM_VERSION_MAJOR, &version));
}

// Runs of 3000 loads, each of which differs from the last in one thing: the range around it, its result or its function.
static void polls(void) {
  int64_t hsa_signal_load_relaxed(handle), hsa_signal_load_scacquire(handle);
  int (*push)(const char *) = dlsym(RTLD_DEFAULT, "roctxRangePushA"), (*pop)(void) = dlsym(RTLD_DEFAULT, "roctxRangePop");
  handle one = new_signal(), seven = new_signal();
  hsa_signal_store_screlease(seven, 7);
  for (int run = 0; run < 5; run++) {
    if (run == 1) push("polls");
    if (run == 2) pop();
    for (int i = 0; i < 3000; i++) (run < 4 ? hsa_signal_load_relaxed : hsa_signal_load_scacquire)(run < 3 ? one : seven);
  }
}

// A thread's id, and how many of its calls have returned. The file `tallies` keeps them past a SIGKILL.
static struct tally {
  uint64_t thread, returned, padding[6];
} *tallies;

static void *call_for_ever(void *own) {
  struct tally *tally = own;
  tally->thread = gettid();
  for (;;) calls(1), __atomic_store_n(&tally->returned, tally->returned + 1, __ATOMIC_RELEASE);
}

// Three threads make calls until each has made this many, and then go on.
static void start_callers(long count) {
  int file = open("tallies", O_RDWR | O_CREAT | O_TRUNC, 0600);
  CHECK(ftruncate(file, 3 * sizeof *tallies));
  tallies = mmap(NULL, 3 * sizeof *tallies, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  pthread_t thread;
  for (int i = 0; i < 3; i++) CHECK(pthread_create(&thread, NULL, call_for_ever, &tallies[i]));
  for (int i = 0; i < 3; i++)
    while (__atomic_load_n(&tallies[i].returned, __ATOMIC_ACQUIRE) < count) usleep(100);
}

static void *call_thrice(void *unused) { return calls(3), NULL; }

static void short_threads(long count) {
  pthread_t thread;
  while (count--) CHECK(pthread_create(&thread, NULL, call_thrice, NULL) || pthread_join(thread, NULL));
}

static void *kill_soon(void *signal) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  usleep(10000);
  kill(getpid(), (long)signal);
  return NULL;
}

static void note(int number) { CHECK(write(1, "handled\n", 8) != 8); }
static void note_and_leave(int number) { note(number), _exit(7); }
static void note_and_die(int number) { note(number), signal(number, SIG_DFL), raise(number); }

static void shut_down(void) {
  if (queue) CHECK(hsa_queue_destroy(queue));
  queue = NULL;
  CHECK(hsa_shut_down());
}

// The child takes the steps up to "join", and the parent says how it ended and takes the rest.
static char **split(char **step) {
  int status;
  pid_t child = fork();
  if (!child) return step;
  waitpid(child, &status, 0);
  printf("child %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  while (strcmp(*step, "join")) step++;
  return step;
}

#ifdef LIBRARY
__attribute__((constructor)) static void start_and_exit(void) {
  CHECK(hsa_init());
  work(NULL);
  exit(3);
}
#else
#define STEP(name) else if (!strcmp(*step, name))
#define NUMBER atol(*++step)

int main(int count, char **words) {
  pthread_t thread;
  setvbuf(stdout, NULL, _IONBF, 0);
  // A job in the background inherits an ignored SIGINT.
  signal(SIGINT, SIG_DFL);
  alarm(60);
  for (char **step = words + 1; *step; step++) {
    if (!strcmp(*step, "init")) CHECK(hsa_init());
    STEP("shut_down") shut_down();
    STEP("work") work(NULL);
    STEP("submit") for (int i = 0; i < 10; i++) submit(0);
    STEP("stick") submit(new_signal());
    STEP("await") await();
    STEP("calls") calls(NUMBER);
    STEP("polls") polls();
    STEP("callers") start_callers(NUMBER);
    STEP("short_threads") short_threads(NUMBER);
    STEP("thread") pthread_create(&thread, NULL, work, NULL), pthread_join(thread, NULL);
    STEP("sleep") sleep(NUMBER), puts("awake");
    STEP("kill") kill(getpid(), NUMBER);
    STEP("kill_soon") pthread_create(&thread, NULL, kill_soon, (void *)NUMBER);
    STEP("handle") puts(signal(SIGTERM, note) == SIG_DFL ? "was default" : "was taken");
    STEP("handle_and_leave") signal(SIGTERM, note_and_leave);
    STEP("handle_and_die") signal(SIGTERM, note_and_die);
    STEP("ignore") signal(SIGTERM, SIG_IGN);
    STEP("limit") setrlimit(RLIMIT_FSIZE, &(struct rlimit){NUMBER, RLIM_INFINITY});
    STEP("open") dlopen(*++step, RTLD_NOW);
    STEP("fork") step = split(step);
    STEP("join") exit(0);
    STEP("_exit") _exit(0);
    STEP("exec") execv(words[0], step), exit(1);
    STEP("exec_list") execle("/bin/sh", "sh", "-c", "echo $0$@$A", "1", "2", "3", "4", NULL, (char *[]){"A=5", NULL});
    STEP("exec_nothing") CHECK(execlp("/nothing", "nothing", NULL) != -1 || errno != ENOENT);
    else CHECK(puts(*step));
  }
  return 0;
}
#endif
