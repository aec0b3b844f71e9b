#pragma once
#include <hip/hip_runtime.h>

// Multiplies `count` values in device memory by `factor`.
hipError_t scale(float *values, int count, float factor, hipStream_t stream = nullptr);
