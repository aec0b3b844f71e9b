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

#include "work.h"

int hsa_status_string(int status, const char **text);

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
int roctxProfilerResume(uint64_t);
int roctxGetThreadId(uint64_t *);
int roctxNameOsThread(const char *);
int roctxNameHsaAgent(const char *, const void *);
int roctxNameHipDevice(const char *, int);
#endif

static void (*mark)(const char *) = LINKED(roctxMarkA);
static int (*push)(const char *) = LINKED(roctxRangePushA);
static int (*pop)(void) = LINKED(roctxRangePop);
static uint64_t (*start)(const char *) = LINKED(roctxRangeStartA);
static void (*stop)(uint64_t) = LINKED(roctxRangeStop);
static int (*pause_profiler)(uint64_t) = LINKED(roctxProfilerPause);
static int (*resume_profiler)(uint64_t) = LINKED(roctxProfilerResume);
static int (*get_thread_id)(uint64_t *) = LINKED(roctxGetThreadId);
static int (*name_thread)(const char *) = LINKED(roctxNameOsThread);
static int (*name_agent)(const char *, const void *) = LINKED(roctxNameHsaAgent);
static int (*name_device)(const char *, int) = LINKED(roctxNameHipDevice);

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
  pause_profiler = find(path, "roctxProfilerPause");
  resume_profiler = find(path, "roctxProfilerResume");
  get_thread_id = find(path, "roctxGetThreadId");
}

// The id of "all", "me" or "main". Anything else gives what is no thread's id.
static uint64_t thread_id(const char *which) {
  uint64_t id = UINT64_MAX;
  if (!strcmp(which, "me")) get_thread_id(&id);
  return !strcmp(which, "all") ? 0 : !strcmp(which, "main") ? (uint64_t)getpid() : id;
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

static void *flicker(void *count) {
  for (long left = (long)count; left; left--) {
    uint64_t paused = thread_id(left % 2 ? "all" : "me");
    pause_profiler(paused), flood((void *)1), resume_profiler(paused), flood((void *)1);
  }
  return NULL;
}

static void in_threads(void *(*work)(void *), long count) {
  pthread_t threads[4];
  for (int each = 0; each < 4; each++) pthread_create(&threads[each], NULL, work, (void *)count);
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
    else if (!strncmp(step, "pause-", 6)) pause_profiler(thread_id(step + 6));
    else if (!strncmp(step, "resume-", 7)) resume_profiler(thread_id(step + 7));
    else if (!strcmp(step, "name-thread")) name_thread(*words++);
    else if (!strcmp(step, "name-agent")) name_agent(*words++, &gpu);
    else if (!strcmp(step, "name-wild-agent")) name_agent("wild", (void *)8);
    else if (!strcmp(step, "name-device")) name_device(words[1], atoi(words[0])), words += 2;
    else if (!strcmp(step, "gpu")) prepare(getenv("CODE_OBJECT"));
    else if (!strcmp(step, "add")) dispatch(0);
    else if (!strcmp(step, "relu")) dispatch(1);
    else if (!strcmp(step, "scale")) dispatch(2);
    else if (!strcmp(step, "copy")) copy();
    else if (!strcmp(step, "until")) wait_until(atol(*words++));
    else if (!strcmp(step, "finish")) finish();
    else if (!strcmp(step, "open")) open_library(*words++);
    else if (!strcmp(step, "plugin")) words = ((char **(*)(char **))find(*words, "steps"))(words + 1);
    else if (!strcmp(step, "callback")) hsa_iterate_agents(visit, &words);
    else if (!strcmp(step, "thread")) words = in_thread(words);
    else if (!strcmp(step, "child")) words = in_child(words);
    else if (!strcmp(step, "flood")) in_threads(flood, atol(*words++));
    else if (!strcmp(step, "flicker")) in_threads(flicker, atol(*words++));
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
