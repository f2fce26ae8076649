// The products of OpenBLAS that the fast reference uses. It is loaded on first use, with one
// thread: linked in, it would start spinning threads in every process, beside those of the library
// under test.
#pragma once

#include <cblas.h>

struct blas {
    __typeof__(cblas_dgemm) *dgemm;
    __typeof__(cblas_sgemm) *sgemm;
};

// NULL if it cannot be loaded, which is said once on standard error. Call it outside parallel code.
const struct blas *blas_load(void);
