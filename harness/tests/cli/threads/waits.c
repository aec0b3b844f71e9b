// Programs that wait for time, for memory or for something outside. Each prints the virtual time that it took.
#include "common.h"

#include <poll.h>
#include <sys/wait.h>

int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *),
                                 void *data);

enum { HOUR = 3600 };

static struct queue *queue;
static volatile bool flag;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int channel[2];

static bool raise_flag(int64_t value, void *unused) {
  pthread_mutex_lock(&mutex);
  flag = true;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return false;
}

static bool write_byte(int64_t value, void *unused) { return write(channel[1], "", 1) != 1; }

static void after_work(bool (*handler)(int64_t, void *)) {
  CHECK(hsa_amd_signal_async_handler(submit(queue), LESS_THAN, 1, handler, NULL));
}

static void *raise_flag_after(void *micros) { return usleep((long)micros), (void *)(long)raise_flag(0, NULL); }

static bool await_flag(long millis) {
  struct timespec deadline = in_millis(CLOCK_REALTIME, millis);
  pthread_mutex_lock(&mutex);
  while (!flag && !pthread_cond_timedwait(&changed, &mutex, &deadline)) continue;
  pthread_mutex_unlock(&mutex);
  return flag;
}

static bool is_flag_up(void) {
  pthread_mutex_lock(&mutex);
  bool is_up = flag;
  pthread_mutex_unlock(&mutex);
  return is_up;
}

// ---- time

static void pace(void) {
  struct timespec next = in_millis(CLOCK_MONOTONIC, 0);
  for (int round = 0; round < 5; round++) {
    next.tv_sec++;
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL));
  }
}

static void watch_clock(void) {
  time_t start = time(NULL);
  for (int64_t end = micros(CLOCK_MONOTONIC) + 60000000; micros(CLOCK_MONOTONIC) < end;) continue;
  CHECK(time(NULL) - start < 60);
}

static void *note_times(void *unused) {
  for (int round = 0; round < 50000; round++) micros(CLOCK_MONOTONIC);
  return (void *)(long)raise_flag(0, NULL);
}

static void *give_up(void *done) {
  handle never = new_signal();
  for (int round = 0; round < 2000; round++) hsa_signal_wait_scacquire(never, LESS_THAN, 1, 1000000000, 0);
  hsa_signal_store_screlease((handle)done, 0);
  return NULL;
}

static void outlast_retries(void) {
  handle done = new_signal();
  start(give_up, done);
  await(done);
}

// ---- memory

static void spin_on_each_packet(void) {
  for (int round = 0; round < 10; round++)
    for (handle done = submit(queue); peek(done);) continue;
}

static void *answer(void *turn) {
  for (int round = 0, own = gettid() == getpid(); round < 5; round++) {
    while (*(volatile int *)turn % 2 != own) continue;
    ++*(volatile int *)turn;
  }
  return NULL;
}

static void take_turns(void) {
  static int turn;
  pthread_t thread = start(answer, (long)&turn);
  answer(&turn);
  CHECK(pthread_join(thread, NULL));
}

// ---- what escapes

static void *compute(void *unused) {
  for (volatile double x = 1, y = 2; !flag; y += 2) x += 1 / y;
  return NULL;
}

static void work_beside(void *(*body)(void *)) {
  pthread_t threads[] = {start(body, 0), start(body, 0)};
  for (int round = 0; round < 3; round++) await(submit(queue)), usleep(10);
  flag = true;
  CHECK(write(channel[1], "12", 2) != 2 || pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL));
}

static void *read_byte(void *unused) { return (void *)read(channel[0], &(char){0}, 1); }

static void count_until_done(void) {
  handle done = submit(queue);
  for (volatile uint64_t rounds = 0; peek(done); rounds++) continue;
}

// A child takes the host's time, so the parent's sleeps must too.
static void outlast_child(void) {
  if (!fork()) execlp("sleep", "sleep", "0.1", NULL);
  for (int round = 0; waitpid(-1, NULL, WNOHANG) == 0; round++) CHECK(round == 3000 || usleep(10000));
}

// So does a file that another process is to make, and input.
static void await_outside(bool is_file) {
  struct pollfd input = {0, POLLIN};
  puts("waiting"), fflush(stdout);
  for (int round = 0; is_file ? access("file", F_OK) : !poll(&input, 1, 0); round++) CHECK(round == 3000 || usleep(10000));
}

int main(int count, char **words) {
  CHECK(count != 2 || hsa_init() || pipe(channel));
  queue = new_queue();
  uint64_t before = device_time();
  if (!strcmp(words[1], "sleep")) sleep(HOUR);
  CASE("empty-poll") poll(NULL, 0, HOUR * 1000);
  CASE("timeout") CHECK(await_flag(HOUR * 1000));
  CASE("pace") pace();
  CASE("clock") watch_clock();
  CASE("retries") outlast_retries();
  CASE("noting-times") { start(note_times, 0); CHECK(!await_flag(1000)); }
  CASE("in-time") { after_work(raise_flag); CHECK(!await_flag(1)); }
  CASE("spin") spin_on_each_packet();
  CASE("spin-for-handler") for (after_work(raise_flag); !flag;) continue;
  CASE("spin-for-sleeper") for (start(raise_flag_after, 1000); !flag;) continue;
  CASE("spin-in-turn") take_turns();
  CASE("yield-for-sleeper") for (start(raise_flag_after, 1000); !flag;) sched_yield();
  CASE("lock-for-handler") for (after_work(raise_flag); !is_flag_up();) continue;
  CASE("lock-for-sleeper") for (start(raise_flag_after, 1000); !is_flag_up();) continue;
  CASE("ask-for-sleeper") for (start(raise_flag_after, 1000); !flag;) hsa_system_get_info(SYSTEM_VERSION_MAJOR, &(uint16_t){0});
  CASE("compute") work_beside(compute);
  CASE("read") work_beside(read_byte);
  CASE("read-from-handler") after_work(write_byte), read_byte(NULL);
  CASE("count") count_until_done();
  CASE("file") await_outside(true);
  CASE("input") await_outside(false);
  CASE("child") outlast_child();
  else return 2;
  printf("%lu\n", device_time() - before);
  return 0;
}
