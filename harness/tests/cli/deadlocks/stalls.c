// Programs that wait in every way, some of them for ever. The argument names one.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../tools/hsa.h"

int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *),
                                 void *data);
int64_t hsa_signal_load_scacquire(handle signal);
int hsa_amd_memory_async_copy(void *to, handle to_agent, const void *from, handle from_agent, size_t size,
                              uint32_t count, const handle *after, handle completion);
int hsa_amd_agent_iterate_memory_pools(handle agent, int (*visit)(handle pool, void *data), void *data);
int hsa_amd_vmem_address_reserve(void **start, size_t size, uint64_t address, uint64_t flags);
int hsa_amd_vmem_handle_create(handle pool, size_t size, int type, uint64_t flags, handle *memory);
int hsa_amd_vmem_map(void *start, size_t size, size_t offset, handle memory, uint64_t flags);

enum { SYSTEM_TIMESTAMP = 2, AGENT_DISPATCH = 4, LONGER_THAN_PATIENCE = 2 };

static handle done, gate;
static struct queue *queue;

static handle new_signal(void) {
  handle signal;
  CHECK(hsa_signal_create(1, 0, NULL, &signal));
  return signal;
}

static uint64_t write_packet(struct queue *queue, uint16_t header, handle after, handle completion) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  queue->ring[index % queue->size] = (struct packet){header, .dependencies = {after}, .completion = completion};
  return index;
}

static void submit(struct queue *queue, handle after, handle completion) {
  hsa_signal_store_screlease(queue->doorbell, write_packet(queue, BARRIER_AND, after, completion));
}

static void await(handle signal, uint64_t timeout) {
  while (hsa_signal_wait_scacquire(signal, LESS_THAN, 1, timeout, 0)) continue;
}

// Reads the value in `amd_signal_t`, with no call.
static int64_t peek(handle signal) { return ((volatile int64_t *)signal)[1]; }

static uint64_t now(void) {
  uint64_t time;
  CHECK(hsa_system_get_info(SYSTEM_TIMESTAMP, &time));
  return time;
}

static pthread_t start(void *(*body)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, NULL));
  return thread;
}

static void wait_until_done(void) { await(done, UINT64_MAX); }

static void *wait_behind_gate(void *unused) {
  submit(queue, gate, 0);
  submit(queue, 0, done);
  wait_until_done();
  return NULL;
}

static void *open_gate(void) {
  hsa_signal_store_screlease(gate, 0);
  return NULL;
}

// ---- deadlocks

static void *retry(void *unused) {
  await(gate, 20000000);
  return NULL;
}

static void *submit_and_retry(void *unused) {
  submit(new_queue(), 0, 0);
  return retry(NULL);
}

static int note_cpu(handle agent, void *cpu) {
  if (!*(handle *)cpu) *(handle *)cpu = agent;
  return 0;
}

static void cycle(void) {
  static char from[64], to[64];
  handle cpu = 0;
  CHECK(hsa_iterate_agents(note_cpu, &cpu));
  CHECK(hsa_amd_memory_async_copy(to, cpu, from, cpu, sizeof to, 1, &done, gate));
  wait_behind_gate(NULL);
}

static void destroy_in_flight(void) {
  handle early = new_signal();
  submit(queue, gate, early);
  CHECK(hsa_signal_destroy(early));
  wait_behind_gate(NULL);
}

// Only an intercept queue lets a program get this far ahead of its device.
static void overflow(void) {
  for (int i = 0; i <= 100; i++) submit(queue, i == 0 ? gate : 0, i == 100 ? done : 0);
  wait_until_done();
}

static void ignore_error(int status, struct queue *queue, void *data) {}

static void queue_error(void) {
  CHECK(hsa_queue_create(find_gpu(), 64, 0, ignore_error, NULL, UINT32_MAX, UINT32_MAX, &queue));
  write_packet(queue, AGENT_DISPATCH, 0, 0);
  submit(queue, 0, done);
  wait_until_done();
}

static bool finish(int64_t value, void *unused) {
  hsa_signal_store_screlease(done, 0);
  return false;
}

static void finish_in_handler(bool (*handler)(int64_t, void *), handle after) {
  handle completion = new_signal();
  CHECK(hsa_amd_signal_async_handler(completion, LESS_THAN, 1, handler, NULL));
  submit(queue, after, completion);
}

// ---- long waits that end

static void *sleep_then_open(void *unused) {
  sleep(3);
  return open_gate();
}

static void *read_then_open(void *unused) {
  getchar();
  return open_gate();
}

static void *reap_then_open(void *unused) {
  if (!fork()) sleep(LONGER_THAN_PATIENCE), _exit(0);
  wait(NULL);
  return open_gate();
}

static void *time_out_then_open(void *unused) {
  hsa_signal_wait_scacquire(gate, LESS_THAN, 1, LONGER_THAN_PATIENCE * 1000000000ull, 0);
  return open_gate();
}

static void *share_then_open(void *unused) {
  sem_t *semaphore = mmap(NULL, sizeof *semaphore, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sem_init(semaphore, 1, 0);
  if (!fork()) sleep(LONGER_THAN_PATIENCE), sem_post(semaphore), _exit(0);
  sem_wait(semaphore);
  return open_gate();
}

static void poke_gate(int number) { ((volatile int64_t *)gate)[1] = 0; }

static void set_timer(void) {
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer));
  CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = LONGER_THAN_PATIENCE}, NULL));
}

static void be_signalled(void) {
  pid_t parent = getpid();
  if (fork()) return;
  sleep(LONGER_THAN_PATIENCE);
  if (getppid() == parent) kill(parent, SIGALRM);
  _exit(0);
}

// ---- waits outside HSA

#define TIMED(call)                                                                                          \
  do {                                                                                                       \
    uint64_t before = now();                                                                                 \
    call;                                                                                                    \
    printf("%lu ", now() - before);                                                                          \
  } while (0)

static void *sleep_briefly(void *unused) {
  usleep(1000);
  return NULL;
}

static void sleeps(void) {
  TIMED(usleep(2000));
  TIMED(nanosleep(&(struct timespec){.tv_nsec = 3000}, NULL));
  TIMED(clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 4000}, NULL));
  TIMED(sleep(1));
  TIMED(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){.tv_nsec = 1}, NULL));
  TIMED(nanosleep(&(struct timespec){.tv_nsec = -1}, NULL));
  TIMED(pthread_join(start(sleep_briefly), NULL));
}

static void *submit_and_doze(void *unused) {
  submit(queue, 0, done);
  for (;;) usleep(1000);
}

static void cancel_sleeper(void) {
  pthread_t thread = start(submit_and_doze);
  wait_until_done();
  CHECK(pthread_cancel(thread) || pthread_join(thread, NULL));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static bool finish_under_lock(int64_t value, void *unused) {
  pthread_mutex_lock(&mutex);
  finish(value, NULL);
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return false;
}

static void wait_on_condition(void (*under_lock)(void)) {
  pthread_mutex_lock(&mutex);
  finish_in_handler(finish_under_lock, 0);
  if (under_lock) under_lock();
  while (peek(done)) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
}

static void await_a_later_packet(void) {
  submit(queue, 0, gate);
  await(gate, UINT64_MAX);
}

// ---- deadlocks outside HSA

static pthread_mutex_t other_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t meeting;

static void *lock_both(void *first) {
  pthread_mutex_lock(first ? &mutex : &other_mutex);
  pthread_barrier_wait(&meeting);
  pthread_mutex_lock(first ? &other_mutex : &mutex);
  return NULL;
}

static void *lock_and_end(void *unused) { return (void *)(long)pthread_mutex_lock(&mutex); }

static void *meet(void *unused) { return (void *)(long)pthread_barrier_wait(&meeting); }

#define CASE(name) else if (!strcmp(words[1], name))

// Each stops at the first pool that gives a handle.
static int create_in_pool(handle pool, void *memory) { return !hsa_amd_vmem_handle_create(pool, 4096, 0, 0, memory); }
static int create_on_agent(handle agent, void *memory) {
  return hsa_amd_agent_iterate_memory_pools(agent, create_in_pool, memory);
}

static void map_memory(void) {
  void *start;
  handle memory = 0;
  hsa_iterate_agents(create_on_agent, &memory);
  if (hsa_amd_vmem_address_reserve(&start, 4096, 0, 0) || hsa_amd_vmem_map(start, 4096, 0, memory, 0)) exit(1);
}

int main(int count, char **words) {
  CHECK(count != 2 || hsa_init());
  gate = new_signal(), done = new_signal(), queue = new_queue();
  signal(SIGALRM, poke_gate);
  pthread_barrier_init(&meeting, NULL, 2);
  printf("started ");
  if (!strcmp(words[1], "gate")) wait_behind_gate(NULL);
  CASE("joined") pthread_join(start(wait_behind_gate), NULL);
  CASE("retrying") start(retry), wait_behind_gate(NULL);
  CASE("retrying-mover") start(submit_and_retry), wait_behind_gate(NULL);
  CASE("cycle") cycle();
  CASE("unrung") write_packet(queue, BARRIER_AND, 0, done), wait_until_done();
  CASE("queue-error") queue_error();
  CASE("handler") finish_in_handler(finish, gate), wait_until_done();
  CASE("too-few") hsa_signal_store_screlease(done, 2), submit(queue, 0, done), wait_until_done();
  CASE("destroyed") destroy_in_flight();
  CASE("overflow") overflow();
  CASE("sleeper") start(sleep_then_open), wait_behind_gate(NULL);
  CASE("reader") start(read_then_open), wait_behind_gate(NULL);
  CASE("parent") start(reap_then_open), wait_behind_gate(NULL);
  CASE("timeout") start(time_out_then_open), wait_behind_gate(NULL);
  CASE("shared") start(share_then_open), wait_behind_gate(NULL);
  CASE("alarm") alarm(LONGER_THAN_PATIENCE), wait_behind_gate(NULL);
  CASE("timer") set_timer(), wait_behind_gate(NULL);
  CASE("signalled") be_signalled(), wait_behind_gate(NULL);
  CASE("sleeps") sleeps();
  CASE("look-once") submit(queue, 0, done), usleep(200000);
  CASE("cancel") cancel_sleeper();
  CASE("lock") wait_on_condition(await_a_later_packet);
  CASE("condition") wait_on_condition(NULL);
  CASE("two-locks") start(lock_both), lock_both(&mutex);
  CASE("abandoned-lock") pthread_join(start(lock_and_end), NULL), pthread_mutex_lock(&mutex);
  CASE("condition-and-barrier") start(meet), pthread_mutex_lock(&mutex), pthread_cond_wait(&changed, &mutex);
  CASE("all-ended") pthread_exit(NULL);
  CASE("poll") for (submit(queue, gate, done); hsa_signal_load_scacquire(done);) continue;
  CASE("poll-beside-mapping") for (map_memory(), submit(queue, gate, done); hsa_signal_load_scacquire(done);) continue;
  CASE("spin") for (submit(queue, gate, done); peek(done);) continue;
  CASE("all-timed") submit(queue, gate, done), await(done, 1000000);
  else return 2;
  printf("%s at %lu\n", peek(done) ? "pending" : "done", now());
  return 0;
}
