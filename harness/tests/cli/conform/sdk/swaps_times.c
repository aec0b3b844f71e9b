// Has its start and its end the wrong way round.
#include "profiler.h"

void take(struct row row) { stage((struct row){row.kind, row.name, row.end, row.start, row.gpu, row.queue}); }
