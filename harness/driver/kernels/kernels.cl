// The kernels that scenarios dispatch. Run ./compile after a change.
//
// All take the same arguments, touch only the first `count` elements of each array, and read no hidden
// argument, so one with a count of 0 and null pointers is valid for any grid.

#define WORKGROUP 256
#define KERNEL __kernel __attribute__((reqd_work_group_size(WORKGROUP, 1, 1))) void
#define ARGUMENTS __global const float *input, __global float *output, uint count

// OpenCL's own functions for these need the device library.
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define GLOBAL_ID (GROUP_ID * WORKGROUP + LOCAL_ID)

static void synchronize(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

KERNEL vector_add(ARGUMENTS) {
  uint i = GLOBAL_ID;
  if (i < count) output[i] += input[i];
}

KERNEL relu_forward(ARGUMENTS) {
  uint i = GLOBAL_ID;
  if (i < count) output[i] = input[i] > 0.0f ? input[i] : 0.0f;
}

// Leaves each workgroup's sum in one element of the output.
KERNEL reduce_sum(ARGUMENTS) {
  __local float partial[WORKGROUP];
  uint i = GLOBAL_ID;
  partial[LOCAL_ID] = i < count ? input[i] : 0.0f;
  for (uint stride = WORKGROUP / 2; stride > 0; stride /= 2) {
    synchronize();
    if (LOCAL_ID < stride) partial[LOCAL_ID] += partial[LOCAL_ID + stride];
  }
  if (LOCAL_ID == 0 && i < count) output[GROUP_ID] = partial[0];
}

// The label is how C++ mangles `void blas::scale<float>(float const*, float*, unsigned int)`.
KERNEL scale(ARGUMENTS) __asm__("_ZN4blas5scaleIfEEvPKT_PS1_j");
KERNEL scale(ARGUMENTS) {
  uint i = GLOBAL_ID;
  if (i < count) output[i] = 0.5f * input[i];
}
