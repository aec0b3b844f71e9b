// The few libdrm functions that ROCr calls.
#include "stand-in.h"

int drmOpenRender(int minor) {
  LOG("drm drmOpenRender\n");
  return open_device();
}

int drmClose(int fd) { return close(fd); }

int amdgpu_device_initialize(int fd, u32 *ma, u32 *mi, void **h) {
  LOG("drm device_initialize\n");
  *ma = 3;
  *mi = 57;
  *h = &memory_fd;
  return 0;
}

int amdgpu_device_deinitialize(void *h) { return 0; }

int amdgpu_device_get_fd(void *h) {
  LOG("drm get_fd\n");
  return open_device();
}

const char *amdgpu_get_marketing_name(void *h) {
  LOG("drm marketing_name\n");
  return "kfdshim GPU";
}

struct gpu_info {
  u32 asic_id, chip_rev, chip_external_rev, family_id;
  u64 ids_flags, max_engine_clk, max_memory_clk;
  u32 skip[8], gpu_counter_freq;
};

int amdgpu_query_gpu_info(void *h, struct gpu_info *i) {
  LOG("drm query_gpu_info\n");
  *i = (struct gpu_info){.family_id = 141, .gpu_counter_freq = 100000};
  return 0;
}

// Virtual memory management. A buffer is known by its offset in the memfd, which an exported descriptor holds as its
// file position. The GPU's page tables are not modelled, so only the host can reach what is mapped.
struct buffer_import {
  void *buffer;
  u64 size;
};

int amdgpu_bo_import(void *h, int type, u32 fd, struct buffer_import *imported) {
  off_t offset = lseek(fd, 0, SEEK_CUR);
  *imported = (struct buffer_import){.buffer = (void *)offset};
  return offset < 0 ? -EBADF : 0;
}

int amdgpu_bo_export(void *buffer, int type, u32 *page) {
  *page = (u64)buffer >> 12;
  return 0;
}

int amdgpu_bo_free(void *buffer) { return 0; }

int amdgpu_bo_va_op(void *buffer, u64 offset, u64 size, u64 address, u64 flags, u32 operation) {
  return (offset | address) & 4095 ? -EINVAL : 0;
}

// ROCr's only command asks where the host can map a buffer.
int drmCommandWriteRead(int fd, unsigned long command, void *data, unsigned long size) {
  *(u64 *)data = (u64)*(u32 *)data << 12;
  return 0;
}
