// Vector code that is chosen at run time, so that the binary runs on any x86-64.
#pragma once

#include <stdint.h>

// Compiles a function for AVX-512, AVX2 and the baseline. All versions give the same bits,
// because the build forbids contracting into fused multiply-adds. Sanitized loops stay scalar.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

// Loops work on runs of at most this many f64 values, which stay in the first-level cache.
enum { RUN_LENGTH = 512 };

// Below this many elements, waking threads costs more than it saves.
enum { PARALLEL_THRESHOLD = 16384 };

// Unlike fmin and fmax these are single instructions. They give `b` if either is NaN.
static inline double lesser(double a, double b) {
    return a < b ? a : b;
}

static inline double greater(double a, double b) {
    return a > b ? a : b;
}

static inline double clamp(double value, double low, double high) {
    return lesser(high, greater(low, value));
}

void vector_fill(double *values, int64_t count, double value);
void vector_add(double *values, int64_t count, double addend);
