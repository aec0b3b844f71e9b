// Throws through an iterate callback: on the main thread, and on many with small stacks. Prints how many mappings are new.
#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

extern "C" int hsa_init(), hsa_shut_down(), hsa_iterate_agents(int (*visit)(uint64_t agent, void *data), void *data);

static void *throw_and_catch(void *) {
  try {
    hsa_iterate_agents([](uint64_t, void *) -> int { throw 7; }, nullptr);
  } catch (int) {
    return nullptr;
  }
  abort();
}

static int mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count++;
  return count;
}

int main() {
  if (hsa_init()) abort();
  throw_and_catch(nullptr);
  int before = mappings();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16384);
  for (int i = 0; i < 200; i++) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, throw_and_catch, nullptr) || pthread_join(thread, nullptr)) abort();
  }
  printf("%d\n", mappings() - before);
  return hsa_shut_down();
}
