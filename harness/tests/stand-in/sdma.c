// A copy engine.
#include "stand-in.h"

#define ADDRESS(i) ((void *)(words[i] | (u64)words[i + 1] << 32))

// One side of a sub-window copy, in bytes.
struct window {
  char *origin;
  u64 pitch, slice;
};

// Five words give an address, an offset from it, and the pitches less one, all in elements.
static struct window read_window(const u32 *words, int element_shift) {
  u64 pitch = (u64)((words[3] >> 13) + 1) << element_shift;
  u64 slice = (u64)((words[4] & 0xfffffff) + 1) << element_shift;
  u64 x = words[2] & 0x3fff, y = words[2] >> 16 & 0x3fff, z = words[3] & 0x7ff;
  char *base = host_address((u64)ADDRESS(0));
  return (struct window){base + (x << element_shift) + y * pitch + z * slice, pitch, slice};
}

static void copy_window(const u32 *words) {
  int element_shift = words[0] >> 29;
  struct window from = read_window(words + 1, element_shift), to = read_window(words + 6, element_shift);
  u64 width = (u64)((words[11] & 0x3fff) + 1) << element_shift;
  u64 height = (words[11] >> 16 & 0x3fff) + 1, depth = (words[12] & 0x7ff) + 1;
  for (u64 z = 0; z < depth; z++)
    for (u64 y = 0; y < height; y++)
      memmove(to.origin + y * to.pitch + z * to.slice, from.origin + y * from.pitch + z * from.slice, width);
}

void *run_sdma_queue(void *arg) {
  struct queue *q = arg;
  u64 *read_offset = (u64 *)q->a.read_pointer_address, *write_offset = (u64 *)q->a.write_pointer_address;
  for (;;) {
    while (LOAD(write_offset) == *read_offset)
      if (nap_or_stop(q)) return 0;
    u32 *words = (u32 *)(q->a.ring_base_address + *read_offset % q->a.ring_size), length;
    if (*words) LOG("sdma op %d\n", *words & 255);
    switch (*words & 0xffff) {
    case 0: // no-op
      length = 1 + (*words >> 16 & 0x3fff);
      break;
    case 1: // linear copy
      length = 7;
      memmove(host_address((u64)ADDRESS(5)), host_address((u64)ADDRESS(3)), (words[1] & 0x3fffffff) + 1);
      break;
    case 0x401: // sub-window copy
      length = 13;
      copy_window(words);
      break;
    case 5: // fence
      length = 4;
      STORE((u32 *)ADDRESS(1), words[3]);
      break;
    case 6: // trap
      length = 2;
      set_event(words[1]);
      break;
    case 8: // poll memory
      length = 6;
      while (*words >> 31 && (LOAD((u32 *)ADDRESS(1)) & words[4]) != words[3])
        if (nap_or_stop(q)) return 0;
      break;
    case 10: // atomic add
      length = 8;
      __atomic_fetch_add((u64 *)ADDRESS(1), (u64)ADDRESS(3), __ATOMIC_ACQ_REL);
      break;
    case 11: // constant fill
      length = 5;
      for (u32 i = 0; i <= (words[4] & 0x3fffff) / 4; i++) ((u32 *)ADDRESS(1))[i] = words[3];
      break;
    case 0x20d: // timestamp
      length = 3;
      *(u64 *)ADDRESS(1) = gpu_clock();
      break;
    case 0x111: // cache flush
      length = 5;
      break;
    default:
      fprintf(stderr, "kfdshim: unknown SDMA packet %#x\n", *words);
      abort();
    }
    STORE(read_offset, *read_offset + length * 4);
  }
}
