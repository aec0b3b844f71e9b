// What a runtime answers to the calls of virtual memory management.
#include "probe.h"

#include <stddef.h>

// The headers of ROCm 5 lack all this, and ROCr 6.0 lacks the last function.
typedef struct {
  int permission;
  hsa_agent_t agent;
} grant;
hsa_status_t hsa_amd_vmem_address_reserve(void *out, size_t, uint64_t address, uint64_t flags);
hsa_status_t hsa_amd_vmem_address_free(void *, size_t);
hsa_status_t hsa_amd_vmem_handle_create(hsa_amd_memory_pool_t, size_t, int type, uint64_t flags, uint64_t *out);
hsa_status_t hsa_amd_vmem_handle_release(uint64_t);
hsa_status_t hsa_amd_vmem_map(void *, size_t, size_t offset, uint64_t handle, uint64_t flags);
hsa_status_t hsa_amd_vmem_unmap(void *, size_t);
hsa_status_t hsa_amd_vmem_set_access(void *, size_t, const grant *, size_t count);
hsa_status_t hsa_amd_vmem_get_access(void *, uint32_t *out, hsa_agent_t);
hsa_status_t hsa_amd_vmem_retain_alloc_handle(uint64_t *out, void *);
hsa_status_t hsa_amd_vmem_get_alloc_properties_from_handle(uint64_t, hsa_amd_memory_pool_t *, uint32_t *type);
__attribute__((weak)) hsa_status_t hsa_amd_vmem_address_reserve_align(void *out, size_t, uint64_t address,
                                                                      uint64_t alignment, uint64_t flags);

enum { NONE, READ, WRITE, BOTH, NO_REGISTER = 1, PAGE = 4096, M = 2 << 20 };

static char *reserve(size_t size) {
  char *start = 0;
  if (hsa_amd_vmem_address_reserve(&start, size, 0, 0)) printf(" NORESERVE");
  return start;
}

static uint64_t create(size_t size) {
  uint64_t handle = 0;
  if (hsa_amd_vmem_handle_create(vram_pool, size, 0, 0, &handle)) printf(" NOCREATE");
  return handle;
}

// Four parts, of which the first two are mapped.
static uint64_t first, second;
static char *half_mapped(void) {
  char *start = reserve(4 * M);
  if (hsa_amd_vmem_map(start, M, 0, first = create(M), 0) || hsa_amd_vmem_map(start + M, M, 0, second = create(M), 0))
    printf(" NOMAP");
  return start;
}

static hsa_status_t allow(void *start, size_t size, hsa_agent_t agent, int permission) {
  return hsa_amd_vmem_set_access(start, size, &(grant){permission, agent}, 1);
}

static void show_access(void *address, hsa_agent_t agent) {
  word = 9;
  show_status(hsa_amd_vmem_get_access(address, &word, agent));
  printf("/%u", word);
}

static ptrdiff_t offset_of(char *address, char *base) { return address ? address - base : -1; }

static void show_info(char *address, char *base) {
  union {
    hsa_amd_pointer_info_t info;
    unsigned char bytes[56];
  } out = {.bytes = {56}};
  hsa_amd_pointer_info_t *info = &out.info;
  uint32_t count = 0;
  hsa_agent_t *agents;
  show_status(hsa_amd_pointer_info(address, info, malloc, &count, &agents));
  printf(" type%d", info->type);
  if (!info->type) return;
  printf(" size%zu agentbase%td hostbase%td", info->sizeInBytes, offset_of(info->agentBaseAddress, base),
         offset_of(info->hostBaseAddress, base));
  printf(" owner=%s flags%u registered%d agents%u;",
         info->agentOwner.handle == gpu.handle ? "gpu" : info->agentOwner.handle ? "cpu" : "none", info->global_flags,
         out.bytes[52], count);
}

int main(int argc, char **argv) {
  start_probe(argc, argv);
  GPU_CASE("supported") {
    show_status(hsa_system_get_info(0x205, &supported));
    show_number(supported);
  }
  GPU_CASE("reserve.sizes") {
    show_status(hsa_amd_vmem_address_reserve(&pointer, 0, 0, 0));
    show_status(hsa_amd_vmem_address_reserve(&pointer, 100, 0, 0));
    show_status(hsa_amd_vmem_address_reserve(&pointer, PAGE, 0, 0));
    show_status(hsa_amd_vmem_address_reserve(&pointer, 1ull << 40, 0, 0));
    show_status(hsa_amd_vmem_address_reserve(&pointer, 1ull << 60, 0, 0));
  }
  GPU_CASE("reserve.at_an_address") {
    char *start = reserve(4 * M);
    show_status(hsa_amd_vmem_address_reserve(&pointer, M, (uint64_t)start, 0));
    show_number(pointer == start);
    show_status(hsa_amd_vmem_address_free(start, 4 * M));
    show_status(hsa_amd_vmem_address_reserve(&pointer, M, (uint64_t)start + M, 0));
    show_number(pointer == start + M);
    show_status(hsa_amd_vmem_address_reserve(&pointer, M, (uint64_t)start + 2 * M, 0));
    show_number(pointer == start + 2 * M);
    show_status(hsa_amd_vmem_address_reserve(&pointer, M, 0x123400000000, 0));
    show_number(pointer == (void *)0x123400000000);
  }
  GPU_CASE("reserve.aligned") {
    if (!hsa_amd_vmem_address_reserve_align) _exit(0);
    show_status(hsa_amd_vmem_address_reserve_align(&pointer, PAGE, 0, 1 << 30, 0));
    show_number((uint64_t)pointer % (1 << 30));
    show_status(hsa_amd_vmem_address_reserve_align(&pointer, PAGE, 0, 0, 0));
    show_status(hsa_amd_vmem_address_reserve_align(&pointer, PAGE, 0, 16, 0));
    show_status(hsa_amd_vmem_address_reserve_align(&pointer, PAGE, 0, 3 * PAGE, 0));
  }
  GPU_CASE("reserve.unregistered") {
    show_status(hsa_amd_vmem_address_reserve(&pointer, M, 0, NO_REGISTER));
    show_number(++*(volatile char *)pointer);
    show_info(pointer, pointer);
    show_status(hsa_amd_vmem_address_free(pointer, M));
    show_status(hsa_amd_vmem_address_reserve(&pointer, 100, 0, NO_REGISTER));
    show_status(hsa_amd_vmem_address_reserve_align(&pointer, M, 0, 16, NO_REGISTER));
  }
  GPU_CASE("free") {
    char *start = half_mapped(), *empty = reserve(2 * M);
    show_status(hsa_amd_vmem_address_free(0, M));
    show_status(hsa_amd_vmem_address_free(empty, 0));
    show_status(hsa_amd_vmem_address_free(empty, M));
    show_status(hsa_amd_vmem_address_free(empty + M, M));
    show_status(hsa_amd_vmem_address_free(start, 4 * M));
    show_status(hsa_amd_memory_pool_free(start));
    show_status(hsa_amd_vmem_address_free(empty, 2 * M));
    show_status(hsa_amd_vmem_address_free(empty, 2 * M));
  }
  GPU_CASE("create") {
    show_status(hsa_amd_vmem_handle_create(vram_pool, 0, 0, 0, &wide));
    show_status(hsa_amd_vmem_handle_create(vram_pool, 100, 0, 0, &wide));
    show_status(hsa_amd_vmem_handle_create(vram_pool, PAGE, 0, 0, &wide));
    show_status(hsa_amd_vmem_handle_create(vram_pool, M, 2, 0, &wide));
    show_status(hsa_amd_vmem_handle_create(vram_pool, M, 0, 77, &wide));
    show_status(hsa_amd_vmem_handle_create(vram_pool, 1ull << 50, 0, 0, &wide));
    show_status(hsa_amd_vmem_handle_create(no_pool, M, 0, 0, &wide));
    show_status(hsa_amd_vmem_handle_create(lds_pool, PAGE, 0, 0, &wide));
  }
  GPU_CASE("create.in_system_memory") {
    show_status(hsa_amd_vmem_handle_create(system_pool, M, 0, 0, &wide));
    if (wide) show_status(hsa_amd_vmem_map(reserve(M), M, 0, wide, 0));
  }
  GPU_CASE("properties") {
    hsa_amd_memory_pool_t pool;
    for (int type = 0; type < 2; type++) {
      hsa_amd_vmem_handle_create(vram_pool, M, type, 0, &wide);
      show_status(hsa_amd_vmem_get_alloc_properties_from_handle(wide, &pool, &word));
      printf("/%d/%u", pool.handle == vram_pool.handle, word);
    }
    show_status(hsa_amd_vmem_get_alloc_properties_from_handle(wide, 0, &word));
    show_status(hsa_amd_vmem_get_alloc_properties_from_handle(wide, &pool, 0));
    show_status(hsa_amd_vmem_get_alloc_properties_from_handle(0, &pool, &word));
  }
  GPU_CASE("map") {
    char *start = half_mapped();
    show_status(hsa_amd_vmem_map(0, M, 0, first, 0));
    show_status(hsa_amd_vmem_map(start + 2 * M, 0, 0, first, 0));
    show_status(hsa_amd_vmem_map(start + 2 * M, M, 0, 0, 0));
    show_status(hsa_amd_vmem_map(start + 2 * M - PAGE, M, 0, first, 0));
    show_status(hsa_amd_vmem_map(start + 3 * M + PAGE, M, 0, first, 0));
    show_status(hsa_amd_vmem_map(allocate(vram_pool, M), M, 0, first, 0));
    show_status(hsa_amd_vmem_map(start + 2 * M, 2 * M, 0, first, 0));
    show_status(hsa_amd_vmem_map(start + 3 * M, PAGE, 0, first, 77));
    show_status(hsa_amd_vmem_map(start + 2 * M + PAGE, PAGE, 0, first, 0));
  }
  GPU_CASE("map.unaligned") {
    char *start = half_mapped();
    show_status(hsa_amd_vmem_map(start + 2 * M + 8, PAGE, 0, first, 0));
    show_status(allow(start + 2 * M + 8, PAGE, gpu, BOTH));
    show_status(allow(start + 2 * M + 8, PAGE, cpu, BOTH));
    show_status(hsa_amd_vmem_map(start + 3 * M, 100, 0, first, 0));
    show_status(allow(start + 3 * M, 100, gpu, BOTH));
  }
  GPU_CASE("map.twice_and_at_an_offset") {
    char *start = half_mapped();
    show_status(hsa_amd_vmem_map(start + 2 * M, M, 0, first, 0));
    show_status(hsa_amd_vmem_map(start + 3 * M, PAGE, PAGE, first, 0));
    for (int part = 0; part < 4; part++) show_status(allow(start + part * M, part < 3 ? M : PAGE, cpu, BOTH));
    start[0] = 5, start[PAGE] = 6;
    for (int part = 1; part < 4; part++) show_number(((volatile char *)start)[part * M]);
  }
  GPU_CASE("map.keeps_contents") {
    char *start = half_mapped();
    allow(start, M, cpu, BOTH);
    start[M - 1] = 5;
    show_status(hsa_amd_vmem_unmap(start, M));
    show_status(hsa_amd_vmem_map(start + 3 * M, M, 0, first, 0));
    show_status(hsa_amd_vmem_handle_release(first));
    show_status(allow(start + 3 * M, M, cpu, READ));
    show_number(start[4 * M - 1]);
  }
  GPU_CASE("unmap") {
    char *start = half_mapped();
    show_status(hsa_amd_vmem_unmap(0, M));
    show_status(hsa_amd_vmem_unmap(start, 0));
    show_status(hsa_amd_vmem_unmap(start + PAGE, PAGE));
    show_status(hsa_amd_vmem_unmap(start, PAGE));
    show_status(hsa_amd_vmem_unmap(start, 3 * M));
    show_status(hsa_amd_vmem_unmap(start, 2 * M));
    show_status(hsa_amd_vmem_unmap(start, M));
  }
  GPU_CASE("release_and_retain") {
    char *start = half_mapped();
    show_status(hsa_amd_vmem_handle_release(0));
    show_status(hsa_amd_vmem_retain_alloc_handle(&wide, 0));
    show_status(hsa_amd_vmem_retain_alloc_handle(&wide, start + PAGE));
    show_status(hsa_amd_vmem_retain_alloc_handle(&wide, start + 2 * M));
    show_status(hsa_amd_vmem_retain_alloc_handle(&wide, start + M));
    show_number(wide == second);
    for (int i = 0; i < 3; i++) show_status(hsa_amd_vmem_handle_release(second));
    show_status(hsa_amd_vmem_map(start + 2 * M, M, 0, second, 0));
    show_status(hsa_amd_vmem_unmap(start + M, M));
    show_status(hsa_amd_vmem_unmap(start + 2 * M, M));
    show_status(hsa_amd_vmem_map(start + 2 * M, M, 0, second, 0));
  }
  GPU_CASE("access.set") {
    char *start = half_mapped();
    show_status(allow(0, M, gpu, BOTH));
    show_status(allow(start, 0, gpu, BOTH));
    show_status(hsa_amd_vmem_set_access(start, M, 0, 1));
    show_status(hsa_amd_vmem_set_access(start, M, &(grant){BOTH, gpu}, 0));
    show_status(allow(start, M, no_agent, BOTH));
    show_status(allow(start, 5 * M, gpu, BOTH));
    show_status(allow(start, 3 * M, gpu, BOTH));
    show_status(allow(start + PAGE, PAGE, gpu, BOTH));
    show_access(start, gpu);
    show_status(allow(start, M + PAGE, gpu, READ));
    show_access(start + 2 * M - 1, gpu);
    for (int permission = 0; permission < 5; permission++) allow(start, M, gpu, permission), show_access(start, gpu);
  }
  GPU_CASE("access.of_agents_left_out") {
    char *start = half_mapped();
    allow(start, M, gpu, BOTH);
    allow(start, M, cpu, BOTH);
    show_access(start, gpu);
  }
  GPU_CASE("access.get") {
    char *start = half_mapped();
    allow(start, 2 * M, gpu, BOTH);
    allow(start, M, cpu, READ);
    show_access(0, gpu);
    show_status(hsa_amd_vmem_get_access(start, 0, gpu));
    show_access(start, no_agent);
    show_access(start, cpu);
    show_access(start + 2 * M, gpu);
    show_access(start + 2 * M + 1, gpu);
  }
  GPU_CASE("access.by_allow_access") {
    char *start = half_mapped();
    show_status(hsa_amd_agents_allow_access(1, &gpu, 0, start + PAGE));
    show_access(start, gpu);
    show_access(start + M, gpu);
    show_status(hsa_amd_agents_allow_access(1, &gpu, 0, start + 3 * M));
  }
  GPU_CASE("host.reads_reserved") show_number(*(volatile char *)reserve(M));
  GPU_CASE("host.reads_without_access") {
    char *start = half_mapped();
    allow(start, M, gpu, BOTH);
    show_number(*(volatile char *)start);
  }
  GPU_CASE("host.writes_read_only") {
    char *start = half_mapped();
    allow(start, M, cpu, READ);
    show_number(*(volatile char *)start);
    *(volatile char *)start = 1;
  }
  GPU_CASE("host.reads_unmapped") {
    char *start = half_mapped();
    allow(start, M, cpu, BOTH);
    hsa_amd_vmem_unmap(start, M);
    show_number(*(volatile char *)start);
  }
  GPU_CASE("info.reserved") {
    char *start = half_mapped();
    show_info(start + 3 * M, start);
  }
  GPU_CASE("info.mapped") {
    char *start = half_mapped();
    show_info(start + M + 8, start);
    allow(start, 2 * M, gpu, BOTH);
    show_info(start + M + 8, start);
    allow(start, 2 * M, cpu, BOTH);
    show_info(start + M + 8, start);
    allow(start, 2 * M, gpu, NONE);
    show_info(start, start);
  }
  GPU_CASE("other_functions") {
    char *start = half_mapped();
    show_status(hsa_amd_register_deallocation_callback(start, (void *)abort, 0));
    show_status(hsa_amd_pointer_info_set_userdata(start, buffer));
    for (int part = 0; part < 2; part++)
      hsa_amd_vmem_set_access(start + part * M, M, (grant[]){{BOTH, gpu}, {BOTH, cpu}}, 2);
    show_status(hsa_amd_memory_fill(start + PAGE, 0x01020304, M / 4));
    printf("/%x", *(uint32_t *)(start + M));
    show_status(hsa_amd_memory_fill(start, 0, M / 4 + 1));
    show_status(hsa_amd_memory_lock(start, PAGE, 0, 0, &pointer));
  }
}
