// A library with the exports of HIP 6, but a list of functions that no release has.
#include <stdlib.h>

int hsa_init(void);

const char *hipApiName(unsigned id) { return id == 1 ? "hipGetDevice" : "unknown"; }
const char *hipGetErrorName(int error) { return error ? "hipErrorUnknown" : "hipSuccess"; }
int hipPeekAtLastError(void) { return 0; }
void hipRegisterTracerCallback(void *callback) { abort(); }
int hipGetDevice(int *device) { return hsa_init() || hsa_init(); }
