#include "ref/blas.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

static bool find(void *handle, const char *name, void *function) {
    void *address = dlsym(handle, name);
    memcpy(function, &address, sizeof address);
    return address;
}

// OpenBLAS goes by the processor's model, and gives one that it does not know kernels of half the
// width.
static void ask_for_widest_kernels(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
#endif
}

const struct blas *blas_load(void) {
    // A process has one copy of a library, so there is nothing to pass around.
    static struct blas blas;
    static enum { UNTRIED, LOADED, MISSING } state;
    if (state == UNTRIED) {
        void (*set_threads)(int) = NULL;
        setenv("OPENBLAS_NUM_THREADS", "1", 1);
        ask_for_widest_kernels();
        void *handle = dlopen(OPENBLAS_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
        if (!handle)
            handle = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
        state = handle && find(handle, "cblas_dgemm", (void *)&blas.dgemm) &&
                        find(handle, "cblas_sgemm", (void *)&blas.sgemm)
                    ? LOADED
                    : MISSING;
        if (state == MISSING)
            fprintf(stderr, "dnnprobe: warning: the reference is slow without OpenBLAS: %s\n",
                    dlerror());
        else if (find(handle, "openblas_set_num_threads", (void *)&set_threads))
            set_threads(1);
    }
    return state == LOADED ? &blas : NULL;
}
