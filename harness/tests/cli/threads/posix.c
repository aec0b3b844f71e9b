// Prints what the C library's waits return at their edges. The library itself gives the right answers.
#include "common.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SHOW(call) printf("%s: %d\n", #call, (int)(call))
#define SHOW_ERRNO(call) printf("%s: %d\n", #call, (call) ? errno : 0)

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore, started;
static struct timespec deadline;

static const struct timespec *soon(clockid_t clock) { return deadline = in_millis(clock, 2), &deadline; }

static bool has_passed(clockid_t clock) { return micros(clock) >= deadline.tv_sec * 1000000 + deadline.tv_nsec / 1000; }

static void *time_out_on_locks(void *unused) {
  SHOW(pthread_mutex_trylock(&mutex));
  SHOW(pthread_mutex_unlock(&mutex));
  SHOW(pthread_cond_wait(&condition, &mutex));
  SHOW(pthread_mutex_timedlock(&mutex, soon(CLOCK_REALTIME)));
  SHOW(has_passed(CLOCK_REALTIME));
  SHOW(pthread_mutex_timedlock(&mutex, &(struct timespec){.tv_nsec = -1}));
  SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, soon(CLOCK_MONOTONIC)));
  SHOW(has_passed(CLOCK_MONOTONIC));
  return NULL;
}

static void *end_with_lock(void *robust) { return (void *)(long)pthread_mutex_lock(robust); }

static void locks(void) {
  CHECK(pthread_mutex_lock(&mutex) || pthread_rwlock_wrlock(&rwlock));
  SHOW(pthread_mutex_lock(&mutex));
  SHOW(pthread_rwlock_rdlock(&rwlock));
  CHECK(pthread_join(start(time_out_on_locks, 0), NULL) || pthread_mutex_unlock(&mutex));
  pthread_mutex_t robust;
  pthread_mutexattr_t attributes;
  CHECK(pthread_mutexattr_init(&attributes) || pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
  CHECK(pthread_mutex_init(&robust, &attributes) || pthread_join(start(end_with_lock, (long)&robust), NULL));
  SHOW(pthread_mutex_lock(&robust));
  CHECK(pthread_mutex_consistent(&robust) || pthread_mutex_unlock(&robust));
}

static void timeouts(void) {
  pthread_cond_t monotonic;
  pthread_condattr_t attributes;
  CHECK(pthread_condattr_init(&attributes) || pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
  CHECK(pthread_cond_init(&monotonic, &attributes) || pthread_mutex_lock(&mutex));
  SHOW(pthread_cond_timedwait(&monotonic, &mutex, soon(CLOCK_MONOTONIC)));
  SHOW(has_passed(CLOCK_MONOTONIC));
  SHOW(pthread_cond_timedwait(&condition, &mutex, soon(CLOCK_REALTIME)));
  SHOW(has_passed(CLOCK_REALTIME));
  SHOW(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){.tv_sec = -5}));
  SHOW(pthread_mutex_unlock(&mutex));
  SHOW_ERRNO(sem_timedwait(&semaphore, soon(CLOCK_REALTIME)));
  SHOW_ERRNO(nanosleep(&(struct timespec){.tv_nsec = 1000000000}, NULL));
  int word = 1;
  SHOW_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL));
  SHOW_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT, 1, &(struct timespec){.tv_nsec = 1000}));
  SHOW(syscall(SYS_futex, &word, FUTEX_WAKE, 1));
}

static void unlock(void *unused) { SHOW(pthread_mutex_unlock(&mutex)); }

static void *wait_for_ever(void *way) {
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(unlock, NULL);
  sem_post(&started);
  for (;;) way ? sem_wait(&semaphore) : pthread_cond_wait(&condition, &mutex);
  pthread_cleanup_pop(0);
}

static void cancellations(void) {
  for (long way = 0; way < 2; way++) {
    void *result;
    pthread_t thread = start(wait_for_ever, way);
    CHECK(sem_wait(&started));
    SHOW(pthread_timedjoin_np(thread, NULL, soon(CLOCK_REALTIME)));
    CHECK(pthread_cancel(thread) || pthread_join(thread, &result));
    SHOW(result == PTHREAD_CANCELED);
  }
  SHOW(pthread_join(pthread_self(), NULL));
}

static void *wait_while_cancelled(void *unused) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  sem_post(&started);
  SHOW_ERRNO(usleep(20000));
  SHOW_ERRNO(sem_wait(&semaphore));
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
  return NULL;
}

static void *lock_asynchronously(void *unused) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  sem_post(&started);
  return (void *)(long)pthread_mutex_lock(&mutex);
}

static void other_cancel_states(void) {
  void *result;
  pthread_t thread = start(wait_while_cancelled, 0);
  CHECK(sem_wait(&started) || usleep(1000) || pthread_cancel(thread) || usleep(30000) || pthread_cancel(thread));
  CHECK(sem_post(&semaphore) || pthread_join(thread, NULL) || pthread_mutex_lock(&mutex));
  thread = start(lock_asynchronously, 0);
  CHECK(sem_wait(&started) || usleep(1000) || pthread_cancel(thread) || pthread_join(thread, &result));
  SHOW(result == PTHREAD_CANCELED);
  CHECK(pthread_mutex_unlock(&mutex));
}

static pthread_rwlock_t for_writers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void *write_once(void *unused) { return pthread_rwlock_wrlock(&for_writers), (void *)(long)pthread_rwlock_unlock(&for_writers); }

static void *read_until_refused(void *unused) {
  while (!pthread_rwlock_timedrdlock(&for_writers, soon(CLOCK_REALTIME))) pthread_rwlock_unlock(&for_writers), usleep(100);
  return NULL;
}

static void writers_first(void) {
  CHECK(pthread_rwlock_rdlock(&for_writers));
  pthread_t writer = start(write_once, 0);
  CHECK(pthread_join(start(read_until_refused, 0), NULL) || pthread_rwlock_unlock(&for_writers));
  SHOW(pthread_join(writer, NULL));
}

static void do_nothing(int number) {}

static void interruptions(void) {
  struct timespec left;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
  ualarm(20000, 20000);
  SHOW_ERRNO(nanosleep(&(struct timespec){.tv_sec = 1000}, &left));
  SHOW(left.tv_sec / 100);
  SHOW_ERRNO(sem_wait(&semaphore));
  ualarm(0, 0);
  signal(SIGALRM, SIG_IGN);
}

static pthread_barrier_t barrier;
static _Atomic int serials;

static void *meet(void *unused) {
  for (int round = 0; round < 5; round++) serials += pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD;
  return NULL;
}

static void barriers(void) {
  CHECK(pthread_barrier_init(&barrier, NULL, 2));
  pthread_t thread = start(meet, 0);
  meet(NULL);
  CHECK(pthread_join(thread, NULL) || pthread_barrier_destroy(&barrier));
  SHOW(serials);
}

static cpu_set_t cores;
static _Atomic int strays;

// Each thread must find its own affinity and the other's as they were, right after every hand-over.
static void *take_turns(void *other) {
  for (int round = 0; round < 50; round++) {
    pthread_barrier_wait(&barrier);
    cpu_set_t own, others;
    CHECK(sched_getaffinity(0, sizeof own, &own) || pthread_getaffinity_np((pthread_t)other, sizeof others, &others));
    strays += !CPU_EQUAL(&own, &cores) + !CPU_EQUAL(&others, &cores);
  }
  pthread_barrier_wait(&barrier);
  return NULL;
}

static void affinities(void) {
  CHECK(sched_getaffinity(0, sizeof cores, &cores) || pthread_barrier_init(&barrier, NULL, 2));
  pthread_t thread = start(take_turns, (long)pthread_self());
  take_turns((void *)thread);
  CHECK(pthread_join(thread, NULL) || pthread_barrier_destroy(&barrier));
  SHOW(strays);
}

static void other_process(void) {
  struct { pthread_mutex_t mutex; pthread_cond_t changed; pthread_barrier_t barrier; int turn; } *shared;
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_mutexattr_t for_mutex;
  pthread_condattr_t for_condition;
  pthread_barrierattr_t for_barrier;
  CHECK(pthread_mutexattr_init(&for_mutex) || pthread_mutexattr_setpshared(&for_mutex, 1));
  CHECK(pthread_condattr_init(&for_condition) || pthread_condattr_setpshared(&for_condition, 1));
  CHECK(pthread_barrierattr_init(&for_barrier) || pthread_barrierattr_setpshared(&for_barrier, 1));
  CHECK(pthread_mutex_init(&shared->mutex, &for_mutex) || pthread_cond_init(&shared->changed, &for_condition));
  CHECK(pthread_barrier_init(&shared->barrier, &for_barrier, 2));
  bool is_child = !fork();
  pthread_barrier_wait(&shared->barrier);
  for (int round = 0; round < 10; round++) {
    pthread_mutex_lock(&shared->mutex);
    while (shared->turn % 2 != is_child) pthread_cond_wait(&shared->changed, &shared->mutex);
    shared->turn++;
    pthread_cond_signal(&shared->changed);
    usleep(100);
    pthread_mutex_unlock(&shared->mutex);
  }
  if (is_child) _exit(0);
  wait(NULL);
  SHOW(shared->turn);
}

int main(void) {
  CHECK(hsa_init() || sem_init(&semaphore, 0, 0) || sem_init(&started, 0, 0));
  affinities(), locks(), timeouts(), cancellations(), other_cancel_states(), writers_first(), barriers(), interruptions();
  other_process();
  return 0;
}
