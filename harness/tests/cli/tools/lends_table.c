// A tool that only keeps the API table, for a program that wants the functions that no export has.
#include "hsa.h"

struct table *lent_table;

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  lent_table = root;
  return true;
}
