// A compute queue. It runs one packet at a time, and executes only ROCr's own kernels.
#include "stand-in.h"

// Carries out ROCr's own three copy and fill kernels, told apart by their register counts.
static void run_blit_kernel(hsa_kernel_dispatch_packet_t *packet) {
  u32 *descriptor = (u32 *)packet->kernel_object;
  u64 *args = packet->kernarg_address;
  if (!descriptor || !args || descriptor[0] || descriptor[2] || descriptor[4] != 256 ||
      packet->workgroup_size_x != 64)
    return;
  u32 vgpr_blocks = descriptor[12] & 63, sgpr_blocks = descriptor[12] >> 6 & 15;
  if (vgpr_blocks == 1)
    for (u32 *d = host_address(args[0]), *e = d + (args[2] - args[0]) / 4; d < e; d++) *d = (u32)args[3];
  else
    memmove(host_address(args[1]), host_address(args[0]), args[sgpr_blocks == 3 ? 8 : 4] - args[0]);
}

void *run_aql_queue(void *arg) {
  struct queue *q = arg;
  u64 *read_index = (u64 *)q->a.read_pointer_address, *write_index = (u64 *)q->a.write_pointer_address;
  amd_queue_t *amd_queue = (void *)((char *)read_index - offsetof(amd_queue_t, read_dispatch_id));
  for (;;) {
    hsa_barrier_and_packet_t *slot = (hsa_barrier_and_packet_t *)q->a.ring_base_address +
                                     *read_index % (q->a.ring_size / 64),
                             packet;
    int type;
    while (LOAD(&q->paused) || LOAD(write_index) == *read_index ||
           (type = LOAD(&slot->header) & 255) == HSA_PACKET_TYPE_INVALID)
      if (nap_or_stop(q)) return 0;
    packet = *slot;
    u64 start = gpu_clock();
    LOG("aql type %d\n", type);
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      run_blit_kernel((void *)&packet);
      while (gpu_clock() < start + 200) continue; // every kernel takes 2 us
    }
    while (type == HSA_PACKET_TYPE_BARRIER_AND || type == HSA_PACKET_TYPE_BARRIER_OR) {
      int n = 0, satisfied = 0;
      for (int i = 0; i < 5; i++)
        if (packet.dep_signal[i].handle)
          n++, satisfied += !LOAD(&((amd_signal_t *)packet.dep_signal[i].handle)->value);
      if (satisfied == n || (satisfied && type == HSA_PACKET_TYPE_BARRIER_OR)) break;
      if (nap_or_stop(q)) return 0;
    }
    while (type == 0 && (packet.reserved0 & 255) == 2 && packet.dep_signal[0].handle) { // AMD barrier-value
      int64_t x = LOAD(&((amd_signal_t *)packet.dep_signal[0].handle)->value) & packet.dep_signal[2].handle,
              y = packet.dep_signal[1].handle;
      u32 c = packet.dep_signal[3].handle;
      if (c == 0 ? x == y : c == 1 ? x != y : c == 2 ? x < y : x >= y) break;
      if (nap_or_stop(q)) return 0;
    }
    STORE(&slot->header, HSA_PACKET_TYPE_INVALID);
    STORE(read_index, *read_index + 1);
    amd_signal_t *c = (void *)packet.completion_signal.handle;
    if (!c) continue;
    if (amd_queue->queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING)
      c->start_ts = start, c->end_ts = gpu_clock();
    u64 mailbox = c->event_mailbox_ptr;
    u32 id = c->event_id;
    __atomic_fetch_sub(&c->value, 1, __ATOMIC_ACQ_REL);
    if (mailbox) set_event(id);
  }
}
