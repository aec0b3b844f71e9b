// A tool that fills every slot with a function that prints the slot's place, and forwards nothing.
#include "hsa.h"

enum { SLOTS = 256 };

static struct { size_t table, index; } places[SLOTS];

static long reached(int n) {
  printf(" table %zu slot %zu", places[n].table, places[n].index);
  return 0;
}

// Each of 0x00 to 0xff.
#define DIGITS(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) \
                     F(p##8) F(p##9) F(p##a) F(p##b) F(p##c) F(p##d) F(p##e) F(p##f)
#define EACH(F) DIGITS(F, 0x0) DIGITS(F, 0x1) DIGITS(F, 0x2) DIGITS(F, 0x3) DIGITS(F, 0x4) DIGITS(F, 0x5) \
                DIGITS(F, 0x6) DIGITS(F, 0x7) DIGITS(F, 0x8) DIGITS(F, 0x9) DIGITS(F, 0xa) DIGITS(F, 0xb) \
                DIGITS(F, 0xc) DIGITS(F, 0xd) DIGITS(F, 0xe) DIGITS(F, 0xf)
#define DEFINE(n) static long stand_in_##n(void) { return reached(n); }
#define LIST(n) stand_in_##n,

EACH(DEFINE)
static long (*const stand_ins[SLOTS])(void) = {EACH(LIST)};

bool OnLoad(struct table *root, uint64_t version, uint64_t failures, const char *const *failed) {
  int used = 0;
  for (size_t t = 0; sizeof *root + t * sizeof(void *) < root->version.size; t++) {
    struct table *table = root->slots[t];
    for (size_t i = 0; sizeof *table + i * sizeof(void *) < table->version.size; i++) {
      CHECK(used == SLOTS);
      places[used].table = t;
      places[used].index = i;
      table->slots[i] = stand_ins[used++];
    }
  }
  return true;
}
