// Remembers kernels' names by their addresses, also after their code object is gone.
#include "profiler.h"

const char *name_of(const symbol *kernel) {
  static struct known {
    uint64_t address;
    const char *name;
  } all[256];
  struct known *known = all;
  while (known->name && known->address != kernel->kernel_object) known++;
  if (!known->name) *known = (struct known){kernel->kernel_object, strdup(kernel->kernel_name)};
  return known->name;
}
