// The headers that the bindings cover.
#include "hsa_api_trace.h"
#include "amd_hsa_signal.h"
#include "hsa_ven_amd_loader.h"
