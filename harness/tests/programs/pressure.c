// Workloads that press on a tracer's queues and threads. See workload.h for the conventions.
#include "tracer_threads.h"
#include "workload.h"

// Six completion signals are in flight at once, and fall in reverse.
static void many_waits(void) {
  start();
  struct stream streams[6];
  hsa_signal_t gates[6], done[6];
  for (int i = 0; i < 6; i++) streams[i] = new_stream(64);
  for (int round = 0; round < 20; round++) {
    for (int i = 0; i < 6; i++) {
      barrier(streams[i], gates[i] = new_signal(1), NO_SIGNAL);
      dispatch(streams[i], add_one, done[i] = new_signal(1));
    }
    for (int i = 6; i--;) {
      hsa_signal_store_screlease(gates[i], 0);
      wait_and_destroy(done[i]);
      CHECK(hsa_signal_destroy(gates[i]));
    }
  }
  for (int i = 0; i < 6; i++) destroy_stream(streams[i]);
  stop();
}

// Ten times 700 packets on one doorbell, most of them across the end of a ring of 1,024.
static void *submit_long_batches(void *shared) {
  struct stream stream = *(struct stream *)shared;
  for (int round = 0; round < 10; round++) {
    hsa_signal_t done = new_signal(1);
    uint64_t first = reserve(stream, 700);
    for (int i = 0; i < 700; i++) write_dispatch(stream, first + i, add_one, i == 699 ? done : NO_SIGNAL);
    ring_doorbell(stream, first + 699);
    wait_and_destroy(done);
  }
  return NULL;
}

static void on_threads(int count, void *(*body)(void *), void *argument) {
  pthread_t threads[count];
  for (int i = 0; i < count; i++)
    REQUIRE(!pthread_create(&threads[i], NULL, body, argument), "cannot start a thread");
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

// long-batch [PRODUCERS]: with several, each waits for room that the others' packets still take.
static void long_batch(void) {
  start();
  struct stream stream = new_stream(1024);
  on_threads(arguments[0] ? atoi(arguments[0]) : 1, submit_long_batches, &stream);
  destroy_stream(stream);
  stop();
}

// Behind a barrier that is still shut, the device reads no packet, so the read index must hold the program back.
static void run_ahead(void) {
  start();
  struct stream stream = new_stream(1024);
  hsa_queue_t *queue = stream.queue;
  hsa_signal_t gate = new_signal(1);
  barrier(stream, gate, NO_SIGNAL);
  int accepted = 0;
  while (accepted < 3000 &&
         hsa_queue_load_write_index_relaxed(queue) - hsa_queue_load_read_index_relaxed(queue) < 1023) {
    dispatch(stream, add_one, NO_SIGNAL);
    accepted++;
  }
  REQUIRE(accepted <= 1024, "a ring of 1024 took %d packets while it was held", accepted);
  hsa_signal_store_screlease(gate, 0);
  dispatch_and_wait(stream, add_one, 3000);
  CHECK(hsa_signal_destroy(gate));
  destroy_stream(stream);
  stop();
}

// Claims each slot by compare-and-swap, and only once it is free.
static void *produce_by_swapping(void *shared) {
  struct stream stream = *(struct stream *)shared;
  hsa_signal_t done = new_signal(1);
  for (int left = 300; left > 0;) {
    uint64_t index = hsa_queue_load_write_index_scacquire(stream.queue);
    if (index >= hsa_queue_load_read_index_scacquire(stream.queue) + stream.queue->size ||
        hsa_queue_cas_write_index_scacq_screl(stream.queue, index, index + 1) != index) {
      sched_yield();
      continue;
    }
    write_dispatch(stream, index, add_one, --left ? NO_SIGNAL : done);
    ring_doorbell(stream, index);
  }
  wait_and_destroy(done);
  return NULL;
}

// The other ways to reserve a slot: compare-and-swap by four threads, then a load and a store by one.
static void other_reservations(void) {
  start();
  struct stream stream = new_stream(64);
  on_threads(4, produce_by_swapping, &stream);
  hsa_signal_t done = new_signal(1);
  uint64_t index = hsa_queue_load_write_index_relaxed(stream.queue);
  REQUIRE(index == 1200, "1200 packets took %lu slots", index);
  write_dispatch(stream, index, add_one, done);
  hsa_queue_store_write_index_screlease(stream.queue, index + 1);
  ring_doorbell(stream, index);
  wait_and_destroy(done);
  destroy_stream(stream);
  stop();
}

// Rings before it publishes. A device keeps looking at a slot that it has been rung for.
static void late_packet(void) {
  start();
  struct stream stream = new_stream(64);
  hsa_signal_t done = new_signal(1);
  uint64_t index = reserve(stream, 1);
  ring_doorbell(stream, index);
  write_dispatch(stream, index, add_one, done);
  wait_and_destroy(done);
  destroy_stream(stream);
  stop();
}

// Rings before it moves the write index.
static void late_index(void) {
  start();
  struct stream stream = new_stream(64);
  hsa_signal_t done = new_signal(1);
  write_dispatch(stream, 0, add_one, done);
  ring_doorbell(stream, 0);
  hsa_queue_store_write_index_screlease(stream.queue, 1);
  wait_and_destroy(done);
  destroy_stream(stream);
  stop();
}

// Writes its packets on the first lap, and only their headers on three more. Every other packet has a shared signal.
static void rearmed_slots(void) {
  start();
  struct stream stream = new_stream(64);
  hsa_signal_t left = new_signal(0);
  uint32_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER | 1 << 16;
  for (int lap = 0; lap < 4; lap++) {
    hsa_signal_store_screlease(left, 32);
    for (int slot = 0; slot < 64; slot++) {
      uint64_t index = reserve(stream, 1);
      if (lap == 0) write_dispatch(stream, index, add_one, slot % 2 ? left : NO_SIGNAL);
      else __atomic_store_n((uint32_t *)stream.queue->base_address + 16 * slot, header, __ATOMIC_RELEASE);
      dispatch_count += lap > 0;
      ring_doorbell(stream, index);
    }
    wait_for(left, 0);
  }
  CHECK(hsa_signal_destroy(left));
  destroy_stream(stream);
  stop();
}

// One signal serves an ordinary queue and then two users of the cooperative one. Each dispatch has its own times.
static void cooperative(void) {
  start();
  struct stream plain = new_stream(64), streams[] = {plain, plain, plain};
  for (int i = 1; i < 3; i++)
    CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_COOPERATIVE, NULL, NULL, UINT32_MAX, UINT32_MAX,
                           &streams[i].queue));
  hsa_signal_t done = new_signal(1);
  hsa_amd_profiling_dispatch_time_t earlier = {0}, times;
  for (int i = 0; i < 3; i++) {
    CHECK(hsa_amd_profiling_set_profiler_enabled(streams[i].queue, 1));
    hsa_signal_store_screlease(done, 1);
    dispatch(streams[i], add_one, NO_SIGNAL);
    dispatch(streams[i], add_one, done);
    wait_for(done, 0);
    CHECK(hsa_amd_profiling_get_dispatch_time(gpu, done, &times));
    REQUIRE(times.start > earlier.start, "dispatch %d has the times of the one before", i);
    earlier = times;
    if (i > 0) CHECK(hsa_queue_destroy(streams[i].queue));
  }
  CHECK(hsa_signal_destroy(done));
  destroy_stream(plain);
  stop();
}

// Bound to one core before hsa_init, as an MPI rank is. A helper thread that is confined to that core would starve.
static void pinned(void) {
  cpu_set_t all, own;
  REQUIRE(!sched_getaffinity(0, sizeof all, &all), "cannot read the affinity");
  CPU_ZERO(&own);
  CPU_SET(sched_getcpu(), &own);
  REQUIRE(!sched_setaffinity(0, sizeof own, &own), "cannot bind to a core");
  start();
  struct stream stream = new_stream(64);
  dispatch_and_wait(stream, add_one, 10);
  pid_t threads[MAX_THREADS];
  int count = find_threads("hsalab", threads);
  for (int i = 0; i < count; i++)
    REQUIRE(!sched_getaffinity(threads[i], sizeof own, &own) && CPU_COUNT(&own) >= CPU_COUNT(&all),
            "thread %d is confined to the program's core", threads[i]);
  printf("free threads %d\n", count);
  destroy_stream(stream);
  stop();
}

// Data goes to the device and back in each of 20 links, and a kernel runs in between. Each piece of work waits only
// for the one before, and the host only for the last. In odd links the barrier is there before the copy that it waits
// for, and in every third the kernel and the copy back share a signal.
static void run_chain(void) {
  enum { LINKS = 20 };
  struct stream stream = new_stream(64);
  struct buffers buffers = new_buffers();
  hsa_signal_t signals[3 * LINKS], before = NO_SIGNAL;
  for (int link = 0; link < LINKS; link++) {
    hsa_signal_t in = signals[3 * link] = new_signal(1), computed = signals[3 * link + 1] = new_signal(1);
    hsa_signal_t out = signals[3 * link + 2] = new_signal(link % 3 ? 1 : 3);
    if (link % 2) barrier(stream, in, NO_SIGNAL);
    copy(buffers.device, gpu, link ? buffers.result : buffers.source, cpu, before, in);
    if (link % 2 == 0) barrier(stream, in, NO_SIGNAL);
    for (int i = 0; i < (link % 3 ? 0 : 2); i++) dispatch(stream, add_one, out);
    dispatch(stream, add_one, computed);
    copy(buffers.result, cpu, buffers.device, gpu, computed, before = out);
  }
  wait_for(before, 0);
  check_result(buffers);
  release_threads();
  for (size_t i = 0; i < COUNT(signals); i++) wait_and_destroy(signals[i]);
  free_buffers(buffers);
  destroy_stream(stream);
}

// The chain runs while the tracer's threads cannot.
static void held_threads(void) {
  start();
  printf("held threads %d\n", hold_threads("hsalab"));
  run_chain();
  stop();
}

// The same chain for the mock, whose own threads must go on.
static void chain(void) {
  start();
  run_chain();
  stop();
}

static atomic_int jobs_left = 60;

static void *take_jobs(void *unused) {
  struct stream stream = new_stream(64);
  for (int job; (job = jobs_left--) > 0;) dispatch_and_wait(stream, add_one, 1 + job % 3);
  destroy_stream(stream);
  return NULL;
}

// Four threads take jobs from one list. Which takes which depends on the schedule.
static void thread_pool(void) {
  start();
  on_threads(4, take_jobs, NULL);
  stop();
}

static int by_value(const void *left, const void *right) {
  return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

// Prints the median time from a kernel's end until the program sees its signal fall. It spins, as HIP does.
// The time from the doorbell would mostly show whether the stand-in was asleep.
static void round_trip(void) {
  start();
  struct stream stream = new_stream(64);
  hsa_signal_t done = new_signal(1);
  CHECK(hsa_amd_profiling_set_profiler_enabled(stream.queue, 1));
  static double microseconds[2000];
  for (size_t i = 0; i < COUNT(microseconds); i++) {
    struct timespec seen;
    hsa_amd_profiling_dispatch_time_t ran;
    hsa_signal_store_relaxed(done, 1);
    dispatch(stream, add_one, done);
    hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, HSA_WAIT_STATE_ACTIVE);
    clock_gettime(CLOCK_BOOTTIME, &seen); // ROCr's own clock
    CHECK(hsa_amd_profiling_get_dispatch_time(gpu, done, &ran));
    microseconds[i] = (int64_t)(seen.tv_sec * 1000000000ull + seen.tv_nsec - ran.end) / 1e3;
  }
  qsort(microseconds, COUNT(microseconds), sizeof *microseconds, by_value);
  printf("median_us %.3f\n", microseconds[COUNT(microseconds) / 2]);
  hsa_signal_destroy(done);
  destroy_stream(stream);
  stop();
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {
      {"round-trip", round_trip},
      {"many-waits", many_waits},
      {"long-batch", long_batch},
      {"run-ahead", run_ahead},
      {"other-reservations", other_reservations},
      {"late-packet", late_packet},
      {"late-index", late_index},
      {"rearmed-slots", rearmed_slots},
      {"cooperative", cooperative},
      {"pinned", pinned},
      {"held-threads", held_threads},
      {"chain", chain},
      {"thread-pool", thread_pool},
  };
  return run_workload(workloads, COUNT(workloads), argc, argv);
}
