// Reads the KFD topology in a constructor, as rocprofiler-sdk does, and compares each GPU with what HSA says of it.
#define _GNU_SOURCE
#include <dirent.h>
#include <sys/stat.h>

#include "../tools/hsa.h"

#define NODES "/sys/class/kfd/kfd/topology/nodes"

enum { CHIP_ID = 0xa000, COMPUTE_UNITS = 0xa002, NODE = 0xa004, PCI_ADDRESS = 0xa006 };

__attribute__((constructor)) static void count_nodes(void) {
  struct stat found;
  CHECK(stat(NODES, &found) || !S_ISDIR(found.st_mode));
  int nodes = 0;
  DIR *folder = opendir(NODES);
  for (struct dirent *entry; (entry = readdir(folder));) nodes += entry->d_name[0] != '.';
  printf("%d nodes\n", nodes);
}

static uint32_t attribute(handle agent, int which) {
  uint32_t value;
  CHECK(hsa_agent_get_info(agent, which, &value));
  return value;
}

static uint64_t property(handle agent, const char *wanted) {
  char path[99], key[99];
  unsigned long value;
  sprintf(path, "/sys/devices/virtual/kfd/kfd/topology/nodes/%u/properties", attribute(agent, NODE));
  for (FILE *file = fopen(path, "r"); fscanf(file, "%98s %lu", key, &value) == 2;)
    if (!strcmp(key, wanted)) return value;
  abort();
}

static int compare(handle agent, void *unused) {
  if (attribute(agent, AGENT_DEVICE) != GPU) return 0;
  CHECK(property(agent, "device_id") != attribute(agent, CHIP_ID));
  CHECK(property(agent, "location_id") != attribute(agent, PCI_ADDRESS));
  CHECK(property(agent, "simd_count") != property(agent, "simd_per_cu") * attribute(agent, COMPUTE_UNITS));
  // This is how RCCL finds a GPU's PCI device.
  char path[99];
  unsigned bus = attribute(agent, PCI_ADDRESS) >> 8;
  sprintf(path, "/sys/class/pci_bus/0000:%02x/../../0000:%02x:00.0", bus, bus);
  puts(realpath(path, NULL));
  return 0;
}

int main(void) {
  CHECK(hsa_init());
  return hsa_iterate_agents(compare, NULL);
}
