// Gives each dispatch a second row of work-items.
#include "wrapper.h"

enum { GRID_SIZE_Y = 16 };

void pass_on(struct packet *packets, uint64_t count, writer *write) {
  for (uint64_t i = 0; i < count; i++) {
    if (is_dispatch(&packets[i])) ((uint8_t *)&packets[i])[GRID_SIZE_Y] = 2;
  }
  write(packets, count);
}
