// `late_hip LIBRARY` initialises HSA, and only then loads HIP and makes one call.
#include <dlfcn.h>

int main(int count, char **arguments) {
    void *hsa = dlopen("libhsa-runtime64.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (count != 2 || !hsa || ((int (*)(void))dlsym(hsa, "hsa_init"))()) return 2;
    void *hip = dlopen(arguments[1], RTLD_NOW);
    int device;
    return hip ? ((int (*)(int *))dlsym(hip, "hipGetDevice"))(&device) : 3;
}
