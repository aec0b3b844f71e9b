// Events, which wake threads that wait for signals.
#include "stand-in.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define LONGEST_SLEEP_MS 100

struct event events[MAX_EVENTS];

// A signal handler may jump out of a wait in the real driver, which a condition variable would not survive.
static u32 changes, sleepers;

void announce_event_change(void) {
  changes++;
  if (sleepers) syscall(SYS_futex, &changes, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

// Lets go of the lock meanwhile. Gives whether the deadline has passed.
static int await_change(const struct timespec *deadline) {
  u32 seen = changes;
  sleepers++;
  pthread_mutex_unlock(&lock);
  int failed = syscall(SYS_futex, &changes, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline, NULL, FUTEX_BITSET_MATCH_ANY);
  int late = failed && errno == ETIMEDOUT;
  pthread_mutex_lock(&lock);
  sleepers--;
  return late;
}

void set_event(u32 id) {
  pthread_mutex_lock(&lock);
  if (id < MAX_EVENTS && events[id].used) {
    events[id].signaled = !events[id].autoreset || !events[id].waiters;
    events[id].age++;
    announce_event_change();
  }
  pthread_mutex_unlock(&lock);
}

int wait_events(struct kfd_ioctl_wait_events_args *args) {
  struct kfd_event_data *waits = (void *)args->events_ptr;
  u32 n = args->num_events, hit;
  u64 age[n + 1];
  char fired[n + 1];
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  // Without an event's age, ROCr loses a wake-up that another thread takes between its look at a signal and its
  // sleep, as hsa_queue_destroy and the handler thread do. It looks again after a timeout, so none is long.
  u64 has_ages = n && *(u64 *)waits;
  u64 timeout_ms = has_ages || args->timeout < LONGEST_SLEEP_MS ? args->timeout : LONGEST_SLEEP_MS;
  u64 ns = deadline.tv_nsec + timeout_ms * 1000000;
  deadline.tv_sec += ns / 1000000000;
  deadline.tv_nsec = ns % 1000000000;
  for (u32 i = 0; i < n; i++)
    if (waits[i].event_id >= MAX_EVENTS || !events[waits[i].event_id].used) return EINVAL;
#define EVENT events[waits[i].event_id]
#define LAST_AGE (*(u64 *)&waits[i])
  for (u32 i = 0; i < n; i++) {
    fired[i] = EVENT.signaled || (!EVENT.type && LAST_AGE && LAST_AGE != EVENT.age);
    EVENT.signaled &= !EVENT.autoreset;
    age[i] = EVENT.age;
    EVENT.waiters++;
  }
  for (int late = 0;; late = await_change(&deadline)) {
    hit = 0;
    for (u32 i = 0; i < n; i++) hit += fired[i] |= age[i] != EVENT.age;
    if ((hit = args->wait_for_all ? hit == n : hit > 0) || late || !args->timeout) break;
  }
  for (u32 i = 0; i < n; i++) {
    EVENT.waiters--;
    if (hit && fired[i] && !EVENT.type && LAST_AGE) LAST_AGE = EVENT.age;
  }
  args->wait_result = hit ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  return 0;
}
