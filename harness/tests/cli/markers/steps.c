// Does the steps that its arguments name, and prints what ROCTx returns. It is also built as a plugin.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int hsa_init(void);
int hsa_shut_down(void);
int hsa_status_string(int status, const char **text);
int hsa_iterate_agents(int (*visit)(uint64_t agent, void *data), void *data);

#ifdef UNLINKED
#define LINKED(function) NULL
#else
#define LINKED(function) function
void roctxMarkA(const char *);
int roctxRangePushA(const char *);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *);
void roctxRangeStop(uint64_t);
int roctxProfilerPause(uint64_t);
#endif

static void (*mark)(const char *) = LINKED(roctxMarkA);
static int (*push)(const char *) = LINKED(roctxRangePushA);
static int (*pop)(void) = LINKED(roctxRangePop);
static uint64_t (*start)(const char *) = LINKED(roctxRangeStartA);
static void (*stop)(uint64_t) = LINKED(roctxRangeStop);
static int (*pause_profiler)(uint64_t) = LINKED(roctxProfilerPause);

char **steps(char **words);

static void *find(const char *library, const char *name) {
  void *function = dlsym(dlopen(library, RTLD_NOW), name);
  if (!function) exit(3);
  return function;
}

static void open_library(const char *path) {
  mark = find(path, "roctxMarkA");
  push = find(path, "roctxRangePushA");
  pop = find(path, "roctxRangePop");
  start = find(path, "roctxRangeStartA");
  stop = find(path, "roctxRangeStop");
}

// The text is gone when the call returns.
static void mark_copy(const char *text) {
  char *copy = strdup(text);
  mark(copy);
  memset(copy, '?', strlen(text));
  free(copy);
}

static void call(void) {
  const char *text;
  hsa_status_string(0, &text);
}

static int visit(uint64_t agent, void *words) {
  (void)agent;
  *(char ***)words = steps(*(char ***)words);
  return 1;
}

static void *thread_main(void *words) { return steps(words); }

static char **in_thread(char **words) {
  pthread_t thread;
  void *rest;
  pthread_create(&thread, NULL, thread_main, words);
  pthread_join(thread, &rest);
  return rest;
}

static char **in_child(char **words) {
  if (!fork()) steps(words), exit(0);
  wait(NULL);
  while (strcmp(*words++, "end")) continue;
  return words;
}

static void *flood(void *count) {
  for (long left = (long)count; left; left--) push("flood"), call(), mark("drop"), pop();
  return NULL;
}

static void flood_in_threads(long count) {
  pthread_t threads[4];
  for (int each = 0; each < 4; each++) pthread_create(&threads[each], NULL, flood, (void *)count);
  for (int each = 0; each < 4; each++) pthread_join(threads[each], NULL);
}

// Gives the words after the "end" that closes these steps.
char **steps(char **words) {
  for (char *step; (step = *words) && strcmp(*words++, "end"); fflush(stdout)) {
    if (!strcmp(step, "init")) hsa_init();
    else if (!strcmp(step, "shut-down")) hsa_shut_down();
    else if (!strcmp(step, "call")) call();
    else if (!strcmp(step, "mark")) mark_copy(*words++);
    else if (!strcmp(step, "mark-null")) mark(NULL);
    else if (!strcmp(step, "push")) printf("%d ", push(*words++));
    else if (!strcmp(step, "pop")) printf("%d ", pop());
    else if (!strcmp(step, "start")) printf("%lu ", start(*words++));
    else if (!strcmp(step, "stop")) stop(atol(*words++));
    else if (!strcmp(step, "pause")) printf("%d ", pause_profiler(7));
    else if (!strcmp(step, "open")) open_library(*words++);
    else if (!strcmp(step, "plugin")) words = ((char **(*)(char **))find(*words, "steps"))(words + 1);
    else if (!strcmp(step, "callback")) hsa_iterate_agents(visit, &words);
    else if (!strcmp(step, "thread")) words = in_thread(words);
    else if (!strcmp(step, "child")) words = in_child(words);
    else if (!strcmp(step, "flood")) flood_in_threads(atol(*words++));
    else if (!strcmp(step, "hoard")) for (long left = atol(*words++); left; left--) mark("");
    else if (!strcmp(step, "next")) printf("%d ", dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym"));
    else if (!strcmp(step, "absent")) printf("%d ", !dlsym(dlopen("libc.so.6", RTLD_NOW), "roctxMarkA") && dlerror());
    else if (!strcmp(step, "terminate")) raise(SIGTERM), pause();
    else if (!strcmp(step, "quit")) _exit(0);
    else exit(2);
  }
  return words;
}

int main(int count, char **words) {
  (void)count;
  steps(words + 1);
  return 0;
}
