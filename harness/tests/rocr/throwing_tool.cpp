// Throws from its wrapper of hsa_queue_create.
#include <stdexcept>

struct Table {
  char version[16];
  void *slots[8];
};

static int create_queue() { throw std::out_of_range("no such agent"); }

extern "C" bool OnLoad(Table *root) {
  static_cast<Table *>(root->slots[0])->slots[7] = reinterpret_cast<void *>(create_queue);
  return true;
}
