// A small rocprofiler-sdk tool that is correct, in parts. Each other file of this folder replaces a part with a faulty one.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../../../examples/sdk-tool/hsalab_sdk.h"

#define PART __attribute__((weak))
#define MUST(call) \
  if ((call) != ROCPROFILER_STATUS_SUCCESS) fprintf(stderr, "%s failed\n", #call), abort()

typedef rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t symbol;

// A copy has no GPU and no queue, which 0 stands for.
struct row {
  const char *kind, *name;
  uint64_t start, end, gpu, queue;
};

#pragma GCC visibility push(hidden)

// Whether the tool wants to run, as rocprofiler_configure and then its initialiser tell the SDK.
bool agrees(void);
int start(void);
// Gives the name to keep for a kernel that has been loaded.
const char *name_of(const symbol *kernel);
// Takes the row of a kernel or a copy that the SDK has delivered, and stages it.
void take(struct row row);
void stage(struct row row);
// At the end: has the SDK deliver what it still holds, and writes the rows that are still staged.
void drain(rocprofiler_buffer_id_t buffer);
void write_rest(void);

#pragma GCC visibility pop
