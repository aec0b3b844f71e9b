// The ways in which programs share and reuse completion signals. See workload.h for the conventions.
#include "workload.h"
#include <hsa/amd_hsa_signal.h>

static struct stream stream;
static struct buffers buffers;

static void begin(uint32_t slots) {
  start();
  stream = new_stream(slots);
  buffers = new_buffers();
}

static void end(void) {
  free_buffers(buffers);
  destroy_stream(stream);
  stop();
}

// A dispatch, a copy to the device or a copy within the host, by turns.
static void submit_any(int turn, hsa_signal_t done) {
  if (turn % 3 == 0) dispatch(stream, add_one, done);
  if (turn % 3 == 1) copy_in(buffers, done);
  if (turn % 3 == 2) copy(buffers.result, cpu, buffers.source, cpu, NO_SIGNAL, done);
}

// The signal counts the work in flight: it is raised before each piece. Each kind of work comes first once.
static void counter(void) {
  begin(64);
  hsa_signal_t pending = new_signal(0);
  for (int round = 0; round < 9; round++) {
    for (int i = 0; i < 7; i++) {
      hsa_signal_add_screlease(pending, 1);
      submit_any(round + i * (round / 3), pending);
    }
    wait_for(pending, 0);
  }
  CHECK(hsa_signal_destroy(pending));
  end();
}

// The signal starts at the number of all work, and the program waits for each piece before the next.
static void countdown(void) {
  begin(64);
  hsa_signal_t left = new_signal(30);
  for (int i = 30; i--;) {
    submit_any(i / 2, left);
    wait_for(left, i);
  }
  CHECK(hsa_signal_destroy(left));
  end();
}

// The signal is never raised, so it falls below 0.
static void negative(void) {
  begin(64);
  hsa_signal_t done = new_signal(1);
  for (int i = 0; i < 12; i++) submit_any(i / 2, done);
  wait_for(done, -11);
  CHECK(hsa_signal_destroy(done));
  end();
}

// Each way to set a signal back to 1, after a dispatch and after a copy. The last does without the API.
static void resets(void) {
  begin(64);
  hsa_signal_t done = new_signal(1);
  for (int way = 0; way < 9; way++)
    for (int kind = 0; kind < 2; kind++) {
      submit_any(kind, done);
      wait_for(done, 0);
      if (way == 0) hsa_signal_store_relaxed(done, 1);
      if (way == 1) hsa_signal_silent_store_screlease(done, 1);
      if (way == 2) hsa_signal_add_relaxed(done, 1);
      if (way == 3) hsa_signal_subtract_scacq_screl(done, -1);
      if (way == 4) hsa_signal_exchange_screlease(done, 1);
      if (way == 5) hsa_signal_cas_scacquire(done, 0, 1);
      if (way == 6) hsa_signal_or_relaxed(done, 1);
      if (way == 7) hsa_signal_xor_screlease(done, 1);
      if (way == 8) __atomic_store_n(&((amd_signal_t *)done.handle)->value, 1, __ATOMIC_RELEASE);
    }
  CHECK(hsa_signal_destroy(done));
  end();
}

// The program gives the signal its value only after it has submitted the work, which a gate holds.
static void set_late(void) {
  begin(64);
  hsa_signal_t gate = new_signal(1), computed = new_signal(0), copied = new_signal(0);
  barrier(stream, gate, NO_SIGNAL);
  dispatch(stream, add_one, computed);
  copy(buffers.device, gpu, buffers.source, cpu, gate, copied);
  hsa_signal_store_screlease(computed, 1);
  hsa_signal_store_screlease(copied, 1);
  hsa_signal_store_screlease(gate, 0);
  wait_and_destroy(computed);
  wait_and_destroy(copied);
  CHECK(hsa_signal_destroy(gate));
  end();
}

// Once a later packet of the queue has ended, the earlier ones' shared signal is 0 without a wait.
static void implied(void) {
  begin(64);
  for (int round = 0; round < 100; round++) {
    hsa_signal_t shared = new_signal(3), last = new_signal(1);
    for (int i = 0; i < 3; i++) dispatch(stream, add_one, shared);
    dispatch(stream, add_one, last);
    while (hsa_signal_load_scacquire(last)) sched_yield();
    REQUIRE(!hsa_signal_load_scacquire(shared), "a later packet's signal fell first");
    CHECK(hsa_signal_destroy(shared));
    CHECK(hsa_signal_destroy(last));
  }
  end();
}

// The same holds for copies that one engine does.
static void implied_copies(void) {
  begin(64);
  for (int round = 0; round < 50; round++) {
    hsa_signal_t shared = new_signal(2), last = new_signal(1);
    for (int i = 0; i < 3; i++) copy_in(buffers, i < 2 ? shared : last);
    while (hsa_signal_load_scacquire(last)) sched_yield();
    REQUIRE(!hsa_signal_load_scacquire(shared), "a later copy's signal fell first");
    CHECK(hsa_signal_destroy(shared));
    CHECK(hsa_signal_destroy(last));
  }
  end();
}

// A held dispatch shares its signal with a profiled copy that ends first, and then a held copy with a dispatch.
static void overtaken(void) {
  begin(64);
  CHECK(hsa_amd_profiling_async_copy_enable(true));
  hsa_signal_t gate = new_signal(1), left = new_signal(2), other = new_signal(1);
  barrier(stream, gate, NO_SIGNAL);
  dispatch(stream, add_one, left);
  copy(buffers.result, cpu, buffers.source, cpu, NO_SIGNAL, left);
  wait_for(left, 1);
  hsa_signal_add_relaxed(left, 0); // a tracer looks at the signal here
  hsa_signal_store_screlease(gate, 0);
  wait_and_destroy(left);

  hsa_signal_store_screlease(gate, 1);
  copy(buffers.device, gpu, buffers.source, cpu, gate, other);
  dispatch(stream, add_one, other);
  wait_for(other, 0);
  hsa_signal_add_relaxed(other, 0);
  hsa_signal_store_screlease(gate, 0);
  wait_for(other, -1);
  CHECK(hsa_signal_destroy(other));
  CHECK(hsa_signal_destroy(gate));
  end();
}

// 80 copies within the host wait for one gate, and share a signal.
static void host_crowd(void) {
  begin(64);
  hsa_signal_t gate = new_signal(1), left = new_signal(80);
  for (int i = 0; i < 80; i++) copy(buffers.result, cpu, buffers.source, cpu, gate, left);
  hsa_signal_store_screlease(gate, 0);
  wait_and_destroy(left);
  CHECK(hsa_signal_destroy(gate));
  end();
}

// Work on several engines shares a signal, and is let go in the reverse of its order.
static void reversed(void) {
  begin(64);
  struct buffers other = new_buffers();
  hsa_signal_t left = new_signal(5), gates[5];
  for (int i = 0; i < 5; i++) gates[i] = new_signal(1);
  copy(buffers.device, gpu, buffers.source, cpu, gates[0], left);
  copy(other.result, cpu, other.device, gpu, gates[1], left);
  copy(buffers.result, cpu, buffers.source, cpu, gates[2], left);
  copy(other.source, cpu, buffers.source, cpu, gates[3], left);
  barrier(stream, gates[4], NO_SIGNAL);
  dispatch(stream, add_one, left);
  for (int i = 5; i--;) {
    hsa_signal_store_screlease(gates[i], 0);
    wait_for(left, i);
  }
  for (int i = 0; i < 5; i++) CHECK(hsa_signal_destroy(gates[i]));
  CHECK(hsa_signal_destroy(left));
  free_buffers(other);
  end();
}

// 3,000 dispatches wait behind a gate with one signal, twice.
static void crowd(void) {
  begin(4096);
  for (int round = 0; round < 2; round++) {
    hsa_signal_t gate = new_signal(1), left = new_signal(3000), last = new_signal(1);
    barrier(stream, gate, NO_SIGNAL);
    for (int i = 0; i < 3000; i++) dispatch(stream, add_one, left);
    dispatch(stream, add_one, last);
    hsa_signal_store_screlease(gate, 0);
    wait_and_destroy(last);
    REQUIRE(!hsa_signal_load_scacquire(left), "a later packet's signal fell first");
    CHECK(hsa_signal_destroy(left));
    CHECK(hsa_signal_destroy(gate));
  }
  end();
}

// A signal that packets share has the times of the last of them, and then those of the next to use it.
static void shared_times(void) {
  begin(64);
  CHECK(hsa_amd_profiling_set_profiler_enabled(stream.queue, 1));
  hsa_signal_t done = new_signal(0);
  hsa_amd_profiling_dispatch_time_t times;
  for (int count = 3; count > 0; count--) {
    hsa_signal_store_screlease(done, count);
    for (int i = 0; i < count; i++) dispatch(stream, add_one, done);
    wait_for(done, 0);
    CHECK(hsa_amd_profiling_get_dispatch_time(gpu, done, &times));
    printf("%lu %lu\n", times.start, times.end);
  }
  CHECK(hsa_signal_destroy(done));
  end();
}

// A program that has not asked for copies' times gets none.
static void unprofiled(void) {
  begin(64);
  hsa_signal_t done = new_signal(1);
  hsa_amd_profiling_async_copy_time_t times;
  copy_in(buffers, done);
  wait_for(done, 0);
  REQUIRE(hsa_amd_profiling_get_async_copy_time(done, &times) == HSA_STATUS_ERROR, "the copy has times");
  CHECK(hsa_signal_destroy(done));
  end();
}

// Each of 70 queues holds a dispatch, and all have one signal.
static void many_queues(void) {
  enum { QUEUES = 70 };
  start();
  struct stream streams[QUEUES];
  hsa_signal_t gate = new_signal(1), left = new_signal(QUEUES);
  for (int i = 0; i < QUEUES; i++) {
    barrier(streams[i] = new_stream(64), gate, NO_SIGNAL);
    dispatch(streams[i], add_one, left);
  }
  hsa_signal_store_screlease(gate, 0);
  wait_and_destroy(left);
  CHECK(hsa_signal_destroy(gate));
  for (int i = 0; i < QUEUES; i++) destroy_stream(streams[i]);
  stop();
}

// Keeps the handler thread in HSA calls, but for a moment now and then, until `gate` is open.
static bool keep_busy(hsa_signal_value_t value, void *gate) {
  usleep(2000);
  CHECK(hsa_signal_destroy(new_signal(1)));
  if (hsa_signal_load_scacquire(*(hsa_signal_t *)gate)) return true;
  hsa_signal_store_screlease(*(hsa_signal_t *)gate, -1);
  return false;
}

// Destroys a queue whose three dispatches share a signal and will never run, while a handler is at work.
static void abandoned(void) {
  begin(64);
  struct stream doomed = new_stream(64);
  hsa_signal_t gate = new_signal(1), left = new_signal(3), always = new_signal(0);
  barrier(doomed, gate, NO_SIGNAL);
  for (int i = 0; i < 3; i++) dispatch(doomed, add_one, left);
  CHECK(hsa_amd_signal_async_handler(always, HSA_SIGNAL_CONDITION_EQ, 0, keep_busy, &gate));
  destroy_stream(doomed);
  hsa_signal_store_screlease(gate, 0);
  wait_for(gate, -1);
  dispatch_and_wait(stream, add_one, 2);
  REQUIRE(hsa_signal_load_scacquire(left) == 3, "work that never ran has counted its signal down");
  end();
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {
      {"counter", counter},
      {"countdown", countdown},
      {"negative", negative},
      {"resets", resets},
      {"set-late", set_late},
      {"implied", implied},
      {"implied-copies", implied_copies},
      {"overtaken", overtaken},
      {"host-crowd", host_crowd},
      {"reversed", reversed},
      {"crowd", crowd},
      {"shared-times", shared_times},
      {"unprofiled", unprofiled},
      {"many-queues", many_queues},
      {"abandoned", abandoned},
  };
  return run_workload(workloads, COUNT(workloads), argc, argv);
}
