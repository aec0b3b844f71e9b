// Closes its file without asking the SDK for the records that it still holds.
#include "profiler.h"

void drain(rocprofiler_buffer_id_t buffer) {}
