// fragments COUNT PATTERN: leaves holes between so many allocations, and prints how many mappings the process has.
#include <pthread.h>

#include "kernel.h"

int hsa_amd_memory_lock(void *host, size_t size, handle *agents, int count, void **pointer);

static char *allocate(size_t size) {
  char *block;
  CHECK(hsa_memory_allocate(region, size, &block));
  return block;
}

static void *nothing(void *unused) { return NULL; }

int main(int argument_count, char **arguments) {
  int count = atoi(arguments[1]);
  const char *pattern = arguments[2];
  char **blocks = malloc(count * sizeof *blocks);
  CHECK(hsa_init());
  handle gpu = find_gpu();
  CHECK(hsa_agent_iterate_regions(gpu, note_region, NULL));
  for (int i = 0; i < count; i++) {
    if (i % 2 && !strcmp(pattern, "locks")) CHECK(hsa_amd_memory_lock(&blocks[i], 8, &gpu, 1, (void **)&blocks[i]));
    else blocks[i] = allocate(64);
    if (i % 2 && !strcmp(pattern, "at-once")) CHECK(hsa_memory_free(blocks[i]));
  }
  for (int i = 1; i < count && !strcmp(pattern, "later"); i += 2) CHECK(hsa_memory_free(blocks[i]));

  for (int i = 0; i < count; i += 1000) CHECK((*blocks[i])++);
  for (int i = 0; i < count; i++) CHECK(blocks[i] < blocks[0] + i * 65536L || blocks[i] >= blocks[0] + i * 65536L + 4096);
  CHECK(*allocate(16384));
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL));
  // The memory checker still knows what has been freed.
  if (strcmp(pattern, "locks")) CHECK(!hsa_memory_free(blocks[count - 1]));

  int mappings = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int letter; (letter = getc(maps)) != EOF;) mappings += letter == '\n';
  printf("%d\n", mappings);
  return 0;
}
