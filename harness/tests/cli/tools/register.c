// A rocprofiler-register that says what it is told, and finds no tool.
#include "hsa.h"

int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version, struct table **tables,
                                           uint64_t count, uint64_t *id) {
  printf("register gets %lu %s table of %u, major version %u\n", count, name, version, tables[0]->version.major);
  *id = 0;
  return 1;
}
