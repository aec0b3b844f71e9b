// Insists on the root table of ROCm 6.0. With $POLITE it declines the others, and otherwise it gives up.
#include "../../../tools/hsa.h"

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  bool fits = root->version.major == 2;
  CHECK(!fits && !getenv("POLITE"));
  return fits;
}
