// A tool as people write them, against ROCm's own headers. It counts kernel dispatches and async copies.

// Without this, the header looks for its neighbours in a folder that no package installs.
#define AMD_INTERNAL_BUILD
#include <hsa_api_trace.h>

#include <atomic>
#include <cstdio>

namespace {

AmdExtTable next;
std::atomic<long> dispatches, copies;

void count_packets(const void *packets, uint64_t count, uint64_t, void *,
                   hsa_amd_queue_intercept_packet_writer write) {
  for (uint64_t i = 0; i < count; i++) {
    uint8_t type = static_cast<const hsa_kernel_dispatch_packet_t *>(packets)[i].header;
    dispatches += type == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  }
  write(packets, count);
}

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                          uint32_t private_size, uint32_t group_size, hsa_queue_t **queue) {
  hsa_status_t status =
      next.hsa_amd_queue_intercept_create_fn(agent, size, type, on_error, data, private_size, group_size, queue);
  if (status != HSA_STATUS_SUCCESS) return status;
  return next.hsa_amd_queue_intercept_register_fn(*queue, count_packets, nullptr);
}

hsa_status_t copy(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent, size_t size,
                  uint32_t count, const hsa_signal_t *after, hsa_signal_t done) {
  copies++;
  return next.hsa_amd_memory_async_copy_fn(to, to_agent, from, from_agent, size, count, after, done);
}

} // namespace

extern "C" bool OnLoad(HsaApiTable *table, uint64_t version, uint64_t, const char *const *) {
  const ApiTableVersion &amd = table->amd_ext_->version;
  if (version != HSA_API_TABLE_MAJOR_VERSION || amd.major_id != HSA_AMD_EXT_API_TABLE_MAJOR_VERSION ||
      amd.minor_id < sizeof next)
    return false;
  next = *table->amd_ext_;
  table->core_->hsa_queue_create_fn = create_queue;
  table->amd_ext_->hsa_amd_memory_async_copy_fn = copy;
  return true;
}

extern "C" void OnUnload() {
  std::fprintf(stderr, "counted dispatches=%ld copies=%ld\n", dispatches.load(), copies.load());
}
