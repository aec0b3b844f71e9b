// Four threads race through one kind of object, and the order in which they got through is printed.
#include "common.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <threads.h>

enum { THREADS = 4, ROUNDS = 12 };

static char order[THREADS * ROUNDS + 1];
static _Atomic int length;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t barrier;
static sem_t semaphore;
static _Atomic int word;
static bool is_taken;

// The baton can pass in the middle, so a lock that let two threads in would show.
static void note_alone(char who) {
  static _Atomic int inside;
  CHECK(inside++ != 0);
  device_time();
  order[length++] = who;
  inside--;
}

static void by_mutex(char who) { pthread_mutex_lock(&mutex), note_alone(who), pthread_mutex_unlock(&mutex); }
static void by_spin_lock(char who) { pthread_spin_lock(&spin_lock), note_alone(who), pthread_spin_unlock(&spin_lock); }
static void by_semaphore(char who) { sem_wait(&semaphore), note_alone(who), sem_post(&semaphore); }
static void by_barrier(char who) { pthread_barrier_wait(&barrier), order[length++] = who; }
static void by_yield(char who) { sched_yield(), order[length++] = who; }
static void by_sleep(char who) { usleep(100), order[length++] = who; }

static void by_rwlock(char who) {
  pthread_rwlock_rdlock(&rwlock), device_time(), pthread_rwlock_unlock(&rwlock);
  pthread_rwlock_wrlock(&rwlock), note_alone(who), pthread_rwlock_unlock(&rwlock);
}

static void by_condition(char who) {
  pthread_mutex_lock(&mutex);
  while (is_taken) pthread_cond_wait(&freed, &mutex);
  is_taken = true;
  pthread_mutex_unlock(&mutex);
  note_alone(who);
  pthread_mutex_lock(&mutex);
  is_taken = false;
  pthread_cond_signal(&freed);
  pthread_mutex_unlock(&mutex);
}

static void by_futex(char who) {
  while (__atomic_exchange_n(&word, 1, __ATOMIC_SEQ_CST)) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, NULL);
  note_alone(who);
  word = 0;
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

static mtx_t c11_mutex;
static void by_c11_mutex(char who) { mtx_lock(&c11_mutex), note_alone(who), mtx_unlock(&c11_mutex); }

static void by_work(char who) {
  static _Thread_local struct queue *queue;
  await(submit(queue = queue ? queue : new_queue()));
  order[length++] = who;
}

static void (*pass)(char);

static void initialise(void) { CHECK(hsa_init()); }

// The threads race for the first HSA call too.
static void *race(void *who) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialise);
  for (int round = 0; round < ROUNDS; round++) pass((long)who);
  return NULL;
}

static int race_as_c11(void *who) { return race(who), -7; }

int main(int count, char **words) {
  if (count != 2) return 2;
  CASE("mutex") pass = by_mutex;
  CASE("rwlock") pass = by_rwlock;
  CASE("spin-lock") pass = by_spin_lock;
  CASE("condition") pass = by_condition;
  CASE("semaphore") pass = by_semaphore;
  CASE("barrier") pass = by_barrier;
  CASE("futex") pass = by_futex;
  CASE("yield") pass = by_yield;
  CASE("sleep") pass = by_sleep;
  CASE("c11") pass = by_c11_mutex, mtx_init(&c11_mutex, mtx_plain);
  CASE("work") pass = by_work;
  else return 2;
  CHECK(pthread_spin_init(&spin_lock, 0) || pthread_barrier_init(&barrier, NULL, THREADS) || sem_init(&semaphore, 0, 1));
  pthread_t threads[THREADS];
  bool is_c11 = pass == by_c11_mutex;
  for (long i = 0; i < THREADS; i++)
    CHECK(is_c11 ? thrd_create(&threads[i], race_as_c11, (void *)('a' + i)) : !(threads[i] = start(race, 'a' + i)));
  for (int i = 0, result; i < THREADS; i++)
    CHECK(is_c11 ? thrd_join(threads[i], &result) || result != -7 : pthread_join(threads[i], NULL));
  CHECK(length != THREADS * ROUNDS);
  printf("%s at %lu\n", order, device_time());
  return 0;
}
