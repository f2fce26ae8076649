// A GEMM of 16-bit integers, which BLAS lacks. It is twice as fast as one in f32, and its sums stay
// exact for 128 times as long.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Matrices are dense and row-major. No sum may pass 32 bits, and no value may be -32768.
struct integer_gemm {
    int64_t rows, columns, depth;
    const int16_t *left;  // followed by one more element, which may have any value
    const int16_t *right; // depth by columns, unless it is transposed
    bool is_transposed;
    bool adds; // to what the product holds
    int32_t *product;
    double *right_squares; // of each column; always added to
};

enum { INTEGER_GEMM_DEPTH = 256 }; // at most

typedef void integer_gemm_function(const struct integer_gemm *gemm);

// NULL unless the processor has AVX-512 with VNNI.
integer_gemm_function *integer_gemm_find(void);
