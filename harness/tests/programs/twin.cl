// kernel.cl under a mangled name, with registers far above what its code needs.
__global int counter = 7;

__kernel void _Z4twini(__global int *p, int n) {
  __asm volatile("" ::: "v37", "s41");
  p[0] = n + counter;
}
