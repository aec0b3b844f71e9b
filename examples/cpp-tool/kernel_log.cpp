// An HSA tool that appends a row to kernels.csv, in the working folder, for each kernel that finishes.
//
// Each dispatch completes a signal of the tool's, from which its times are read. A barrier behind it completes
// the program's signal, so the program never waits for the tool.

// Without this, the header looks for its neighbours in a folder that no package installs.
#define AMD_INTERNAL_BUILD
#include <hsa_api_trace.h>

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

using Times = hsa_amd_profiling_dispatch_time_t;

struct Queue {
  hsa_agent_t agent;
  uint64_t id;
};

struct Dispatch {
  std::string name;
  Queue queue;
  hsa_signal_t done;
  std::shared_ptr<Times> times;
};

// What the tool knows from one hsa_init to the last hsa_shut_down.
struct Session {
  CoreApiTable core;
  AmdExtTable amd;
  std::FILE *file;
  uint64_t ticks_per_second = 0;
  pid_t owner = getpid();

  std::mutex mutex;
  std::list<Queue> queues;
  std::list<Dispatch> running;
  std::unordered_map<uint64_t, std::string> kernel_names;
  // For each of the program's signals, the times of the last kernel that completed it.
  std::unordered_map<uint64_t, std::shared_ptr<Times>> program_times;
};

// A plain pointer, so that no destructor runs before the program's last call.
Session *session;

void require(hsa_status_t status, const char *what) {
  if (status == HSA_STATUS_SUCCESS) return;
  std::fprintf(stderr, "kernel_log: cannot %s: status %#x\n", what, status);
  std::abort();
}

uint64_t nanoseconds(uint64_t ticks) {
  return static_cast<unsigned __int128>(ticks) * 1'000'000'000 / session->ticks_per_second;
}

// Writes the rows of the kernels that have finished.
void collect() {
  // A forked child has a copy of its parent's kernels.
  if (!session || session->owner != getpid()) return;
  std::lock_guard lock(session->mutex);
  session->running.remove_if([](const Dispatch &dispatch) {
    if (session->core.hsa_signal_load_scacquire_fn(dispatch.done) != 0) return false;
    const auto &[name, queue, done, times] = dispatch;
    require(session->amd.hsa_amd_profiling_get_dispatch_time_fn(queue.agent, done, times.get()), "read times");
    std::fprintf(session->file, "kernel,\"%s\",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", name.c_str(),
                 nanoseconds(times->start), nanoseconds(times->end), queue.agent.handle, queue.id);
    std::fflush(session->file);
    session->core.hsa_signal_destroy_fn(done);
    return true;
  });
}

union Packet {
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
};

Packet barrier_that_completes(hsa_signal_t signal) {
  Packet packet;
  packet.barrier = {};
  packet.barrier.header = HSA_PACKET_TYPE_BARRIER_AND << HSA_PACKET_HEADER_TYPE | 1 << HSA_PACKET_HEADER_BARRIER |
                          HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  packet.barrier.completion_signal = signal;
  return packet;
}

// Appends the packets that take the place of one of the program's.
void rewrite(Packet packet, const Queue &queue, std::vector<Packet> &out) {
  std::lock_guard lock(session->mutex);
  const hsa_signal_t programs = packet.dispatch.completion_signal;
  if (static_cast<uint8_t>(packet.dispatch.header) != HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    session->program_times.erase(programs.handle);
    out.push_back(packet);
    return;
  }
  hsa_signal_t &done = packet.dispatch.completion_signal;
  require(session->core.hsa_signal_create_fn(1, 0, nullptr, &done), "create a signal");
  auto times = std::make_shared<Times>();
  session->running.push_back({session->kernel_names[packet.dispatch.kernel_object], queue, done, times});
  out.push_back(packet);
  if (programs.handle != 0) {
    session->program_times[programs.handle] = times;
    out.push_back(barrier_that_completes(programs));
  }
}

void intercept(const void *packets, uint64_t count, uint64_t, void *queue,
               hsa_amd_queue_intercept_packet_writer write) {
  collect();
  std::vector<Packet> out;
  for (uint64_t i = 0; i < count; i++) {
    rewrite(static_cast<const Packet *>(packets)[i], *static_cast<Queue *>(queue), out);
  }
  // Before ROCm 6.0, a second call of the writer crashes.
  write(out.data(), out.size());
}

hsa_status_t queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                          uint32_t private_size, uint32_t group_size, hsa_queue_t **queue) {
  const AmdExtTable &amd = session->amd;
  hsa_status_t status =
      amd.hsa_amd_queue_intercept_create_fn(agent, size, type, on_error, data, private_size, group_size, queue);
  if (status != HSA_STATUS_SUCCESS) return status;
  require(amd.hsa_amd_profiling_set_profiler_enabled_fn(*queue, 1), "turn on profiling");
  std::lock_guard lock(session->mutex);
  Queue &known = session->queues.emplace_back(Queue{agent, (*queue)->id});
  return amd.hsa_amd_queue_intercept_register_fn(*queue, intercept, &known);
}

// A program cannot dispatch a kernel without asking for its address, so this is where names are learnt.
hsa_status_t symbol_get_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute, void *value) {
  auto get_info = session->core.hsa_executable_symbol_get_info_fn;
  hsa_status_t status = get_info(symbol, attribute, value);
  if (status != HSA_STATUS_SUCCESS || attribute != HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) return status;
  uint32_t length = 0;
  require(get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length), "measure a name");
  std::string name(length, '\0');
  require(get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data()), "read a name");
  std::lock_guard lock(session->mutex);
  session->kernel_names[*static_cast<uint64_t *>(value)] = name;
  return status;
}

// The program's own signal holds the times of the barrier, and the program wants those of its kernel.
hsa_status_t get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal, Times *times) {
  hsa_status_t status = session->amd.hsa_amd_profiling_get_dispatch_time_fn(agent, signal, times);
  collect();
  std::lock_guard lock(session->mutex);
  auto kernels = session->program_times.find(signal.handle);
  if (status == HSA_STATUS_SUCCESS && kernels != session->program_times.end()) *times = *kernels->second;
  return status;
}

hsa_status_t signal_destroy(hsa_signal_t signal) {
  {
    std::lock_guard lock(session->mutex);
    session->program_times.erase(signal.handle);
  }
  return session->core.hsa_signal_destroy_fn(signal);
}

hsa_status_t shut_down() {
  collect();
  return session->core.hsa_shut_down_fn();
}

// Slots have moved between releases, so the table must be of the headers' major version, and no shorter.
bool matches_headers(const HsaApiTable &table) {
  const ApiTableVersion &core = table.core_->version, &amd = table.amd_ext_->version;
  return core.major_id == HSA_CORE_API_TABLE_MAJOR_VERSION && core.minor_id >= sizeof(CoreApiTable) &&
         amd.major_id == HSA_AMD_EXT_API_TABLE_MAJOR_VERSION && amd.minor_id >= sizeof(AmdExtTable);
}

} // namespace

extern "C" bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  if (!matches_headers(*table)) {
    std::fputs("kernel_log: built with the headers of another ROCm release\n", stderr);
    return false;
  }
  std::FILE *file = std::fopen("kernels.csv", "ae");
  if (!file) {
    std::perror("kernel_log: kernels.csv");
    return false;
  }
  session = new Session;
  session->core = *table->core_;
  session->amd = *table->amd_ext_;
  session->file = file;
  require(session->core.hsa_system_get_info_fn(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &session->ticks_per_second),
          "read the clock's frequency");

  table->core_->hsa_queue_create_fn = queue_create;
  table->core_->hsa_executable_symbol_get_info_fn = symbol_get_info;
  table->core_->hsa_signal_destroy_fn = signal_destroy;
  table->core_->hsa_shut_down_fn = shut_down;
  table->amd_ext_->hsa_amd_profiling_get_dispatch_time_fn = get_dispatch_time;
  // Most programs exit without shutting down.
  std::atexit(collect);
  return true;
}

extern "C" void OnUnload() {
  if (!session) return;
  std::fclose(session->file);
  delete session;
  session = nullptr;
}
