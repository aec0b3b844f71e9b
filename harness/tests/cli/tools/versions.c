// A tool that prints the version of each table, and how many of its slots hold a function.
#include "hsa.h"

static void print(struct table *table) {
  unsigned filled = 0;
  for (size_t i = 0; sizeof *table + i * sizeof(void *) < table->version.size; i++) filled += !!table->slots[i];
  printf("%u.%u, %u bytes, %u filled\n", table->version.major, table->version.step, table->version.size, filled);
}

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  printf("version %lu\n", version);
  print(root);
  for (size_t i = 0; sizeof *root + i * sizeof(void *) < root->version.size; i++) print(root->slots[i]);
  return true;
}
