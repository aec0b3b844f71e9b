// Prints how many agents the runtime has. It declares what it uses, so it builds without ROCm's headers.
#include <stdint.h>
#include <stdio.h>

int hsa_init(void);
int hsa_shut_down(void);
int hsa_iterate_agents(int (*visit)(uint64_t agent, void *data), void *data);

static int count(uint64_t agent, void *total) {
  (void)agent;
  ++*(int *)total;
  return 0;
}

int main(void) {
  int total = 0;
  if (hsa_init() || hsa_iterate_agents(count, &total) || hsa_shut_down()) return 1;
  printf("%d agents\n", total);
  return 0;
}
