// Workloads whose device work is easy to trace wrongly.
#include "workload.h"
#include <dlfcn.h>

// Debian 12's headers predate this function, and so does its runtime.
typedef hsa_status_t copy_on_engine(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                                    size_t size, uint32_t count, const hsa_signal_t *after, hsa_signal_t done,
                                    uint32_t engine, bool force);

// Runs one kernel on each visible GPU, and prints that GPU's node and UUID.
static hsa_status_t visit_gpu(hsa_agent_t agent, void *unused) {
  hsa_device_type_t type;
  uint32_t node;
  char uuid[64] = {0};
  CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type != HSA_DEVICE_TYPE_GPU) return HSA_STATUS_SUCCESS;
  CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_NODE, &node));
  CHECK(hsa_agent_get_info(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_UUID, uuid));
  printf("%u %s\n", node, uuid);
  gpu = agent;
  struct module module = load_module("kernel");
  struct stream stream = new_stream(64);
  dispatch_and_wait(stream, find_kernel(module, "add_one.kd"), 1);
  destroy_stream(stream);
  unload_module(module);
  return HSA_STATUS_SUCCESS;
}

static void each_gpu(void) {
  start();
  CHECK(hsa_iterate_agents(visit_gpu, NULL));
  stop();
}

// Three doorbells, of which a tool turns the first into as many kernels as the argument says. It waits for
// those, since ROCr 6.3 overwrites packets if a doorbell is rung while its first overflow is pending.
static void expanded(void) {
  start();
  struct stream stream = new_stream(64);
  hsa_signal_t done = new_signal(atoi(arguments[0]));
  dispatch(stream, add_one, done);
  wait_and_destroy(done);
  dispatch_and_wait(stream, add_one, 2);
  destroy_stream(stream);
  stop();
}

static void out_of_order(void) {
  start();
  struct stream stream = new_stream(64);
  hsa_signal_t done = new_signal(2);
  uint64_t first = reserve(stream, 2);
  write_dispatch(stream, first + 1, add_one, done);
  ring_doorbell(stream, first + 1);
  write_dispatch(stream, first, add_one, done);
  ring_doorbell(stream, first);
  wait_and_destroy(done);
  destroy_stream(stream);
  stop();
}

// Loads two modules by turns, and prints each kernel's object. No dispatch has a signal, so none need have
// been collected when its kernel is replaced.
static void reload(void) {
  static const char *const stems[] = {"kernel", "twin"}, *const symbols[] = {"add_one.kd", "_Z4twini.kd"};
  start();
  struct stream stream = new_stream(64);
  for (int i = 0; i < 8; i++) {
    struct module module = load_module(stems[i % 2]);
    struct kernel kernel = find_kernel(module, symbols[i % 2]);
    hsa_signal_t done = new_signal(1);
    printf("%#lx\n", (unsigned long)kernel.object);
    dispatch(stream, kernel, NO_SIGNAL);
    barrier(stream, NO_SIGNAL, done);
    wait_and_destroy(done);
    unload_module(module);
  }
  destroy_stream(stream);
  stop();
}

static hsa_status_t allocate_and_stop(hsa_agent_t agent, void *block) {
  CHECK(hsa_amd_memory_pool_allocate(device_pool, 12345, 0, block));
  return HSA_STATUS_INFO_BREAK;
}

static void nested_allocation(void) {
  void *block;
  start();
  REQUIRE(hsa_iterate_agents(allocate_and_stop, &block) == HSA_STATUS_INFO_BREAK, "there is no agent");
  CHECK(hsa_amd_memory_pool_free(block));
  stop();
}

// To the device and between host buffers, by turns and on one signal.
static void host_copies(void) {
  start();
  struct buffers buffers = new_buffers();
  hsa_signal_t done = new_signal(1);
  for (int i = 0; i < 3; i++) {
    refill(buffers, i);
    copy_in(buffers, done);
    wait_for(done, 0);
    hsa_signal_store_screlease(done, 1);
    copy(buffers.result, cpu, buffers.source, cpu, NO_SIGNAL, done);
    wait_for(done, 0);
    hsa_signal_store_screlease(done, 1);
    check_result(buffers);
  }
  stop();
}

static void on_engine(void) {
  start();
  copy_on_engine *copy_on = dlsym(RTLD_DEFAULT, "hsa_amd_memory_async_copy_on_engine");
  REQUIRE(copy_on, "the runtime cannot copy on a chosen engine");
  struct buffers buffers = new_buffers();
  hsa_signal_t in = new_signal(1), out = new_signal(1);
  CHECK(copy_on(buffers.device, gpu, buffers.source, cpu, BUFFER_SIZE, 0, NULL, in, 1, true));
  CHECK(copy_on(buffers.result, cpu, buffers.device, gpu, BUFFER_SIZE, 1, &in, out, 2, true));
  copy_count += 2;
  wait_and_destroy(out);
  check_result(buffers);
  stop();
}

static void copy_box(void *to, void *from, hsa_amd_copy_direction_t direction) {
  hsa_pitched_ptr_t destination = {to, 64, 512}, source = {from, 64, 512};
  hsa_dim3_t origin = {0}, range = {16, 3, 2};
  hsa_signal_t done = new_signal(1);
  CHECK(hsa_amd_memory_async_copy_rect(&destination, &origin, &source, &origin, &range, gpu, direction, 0, NULL,
                                       done));
  copy_count++;
  wait_and_destroy(done);
}

static hsa_status_t keep_last(hsa_agent_t agent, void *last) {
  *(hsa_agent_t *)last = agent;
  return HSA_STATUS_SUCCESS;
}

// The first GPU copies a box from the host to itself, on to the last GPU, and from itself to the host.
static void boxes(void) {
  hsa_agent_t peer;
  start();
  CHECK(hsa_iterate_agents(keep_last, &peer));
  struct buffers buffers = new_buffers();
  void *remote = allocate(find_pool(peer, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED), BUFFER_SIZE);
  copy_box(buffers.device, buffers.source, hsaHostToDevice);
  copy_box(remote, buffers.device, hsaDeviceToDevice);
  copy_box(buffers.result, buffers.device, hsaDeviceToHost);
  stop();
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {
      {"each-gpu", each_gpu},
      {"expanded", expanded},
      {"out-of-order", out_of_order},
      {"reload", reload},
      {"nested-allocation", nested_allocation},
      {"host-copies", host_copies},
      {"on-engine", on_engine},
      {"boxes", boxes},
  };
  return run_workload(workloads, COUNT(workloads), argc, argv);
}
