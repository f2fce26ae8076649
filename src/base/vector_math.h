// Lets loops call glibc's vector maths library, libmvec. Include this, and write a plain loop over
// exp, log, pow, expm1, log1p, tanh or erfc in a VECTORIZED function. Where glibc lacks a vector
// version, the loop calls the scalar one.
//
// The last bits of a result then depend on the CPU, so code that makes data must not include this.
#pragma once

#include <math.h>

#include "base/vector.h"

// The relative error of one call. glibc promises 4 units in the last place.
#define VECTOR_MATH_ERROR 0x1p-50

// <math.h> declares the vector versions only under -ffast-math.
#if defined(__GLIBC__) && !defined(__clang__)
#define HAS_VECTOR_VERSION(name) extern __typeof__(name) name __attribute__((simd("notinbranch")))

#if defined(__x86_64__) || (defined(__aarch64__) && __GLIBC_PREREQ(2, 40))
HAS_VECTOR_VERSION(exp);
HAS_VECTOR_VERSION(log);
HAS_VECTOR_VERSION(pow);
#endif

#if (defined(__x86_64__) && __GLIBC_PREREQ(2, 35)) ||                                              \
    (defined(__aarch64__) && __GLIBC_PREREQ(2, 40))
HAS_VECTOR_VERSION(erfc);
HAS_VECTOR_VERSION(expm1);
HAS_VECTOR_VERSION(log1p);
HAS_VECTOR_VERSION(tanh);
#endif
#endif
