// A CBLAS that is opened at run time, and the functions of it that the kernels call.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BLAS_ROW_MAJOR = 101, BLAS_AS_IS = 111, BLAS_TRANSPOSED = 112, BLAS_FIXED_OFFSET = 173 };

// Each size takes a whole register or stack slot, so these suit libraries with sizes of 32 bits and
// of 64.
#define GEMM_START int order, int a_form, int b_form
#define GEMM_SIZES int64_t m, int64_t n, int64_t k
typedef void float_gemm(GEMM_START, GEMM_SIZES, float alpha, const void *a, int64_t lda,
                        const void *b, int64_t ldb, float beta, void *c, int64_t ldc);
typedef void double_gemm(GEMM_START, GEMM_SIZES, double alpha, const void *a, int64_t lda,
                         const void *b, int64_t ldb, double beta, void *c, int64_t ldc);
typedef void int8_gemm(GEMM_START, int offset_form, GEMM_SIZES, float alpha, const void *a,
                       int64_t lda, int8_t a_offset, const void *b, int64_t ldb, int8_t b_offset,
                       float beta, void *c, int64_t ldc, const int32_t *c_offset);

// Each function but sgemm is NULL if the library lacks it.
struct blas_library {
    const char *vendor; // "openblas", "mkl", "blis" or "cblas"
    char description[96];
    char error[512];
    float_gemm *sgemm, *bf16_gemm;
    double_gemm *dgemm;
    int8_gemm *int8_gemm;
    void (*set_threads)(int64_t threads);
    bool serves_reference; // it may be the very OpenBLAS that dnnprobe calls on one thread
};

// `name` is a path, a name for the loader, a vendor, or "" for the OpenBLAS that dnnprobe was built
// with.
bool blas_library_open(const char *name, struct blas_library *library);
