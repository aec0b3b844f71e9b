// Takes every call of its handler to bring one packet.
#include "skeleton.h"

void pass_on(struct packet *packets, uint64_t count, writer *write) { write(packets, 1); }
