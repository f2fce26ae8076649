// What the formulas of the functions and of their derivatives share. Each formula is written once.
// The scalar code calls it for one input, and the fast path inlines it into a loop for each
// algorithm, where the switch is folded away and the maths calls become vector calls.
#pragma once

#include "base/vector_math.h"
#include "ref/function.h"

#define FORMULA static inline __attribute__((always_inline))

// The functions that have a derivative.
// clang-format off
#define EACH_FUNCTION(DO)                                                                     \
    DO(ALG_ABS) DO(ALG_CLIP) DO(ALG_CLIP_V2) DO(ALG_ELU) DO(ALG_EXP) DO(ALG_GELU_ERF)         \
    DO(ALG_GELU_TANH) DO(ALG_HARDSIGMOID) DO(ALG_HARDSWISH) DO(ALG_LINEAR) DO(ALG_LOG)        \
    DO(ALG_LOGISTIC) DO(ALG_MISH) DO(ALG_POW) DO(ALG_RELU) DO(ALG_SOFT_RELU) DO(ALG_SQRT)     \
    DO(ALG_SQUARE) DO(ALG_SWISH) DO(ALG_TANH)
// clang-format on

// How far a formula of vector calls may be from one of scalar calls, for each unit of its terms.
#define FORMULA_ERROR (8 * VECTOR_MATH_ERROR)

// The share of an allowance that is left to the kernel on the fast path, so that nothing passes
// there which the scalar code would fail. A function with a maths call is allowed at least 4u.
FORMULA double share_left(enum algorithm algorithm) {
    switch (algorithm) {
    case ALG_ELU:
    case ALG_EXP:
    case ALG_GELU_ERF:
    case ALG_GELU_TANH:
    case ALG_LOG:
    case ALG_LOGISTIC:
    case ALG_MISH:
    case ALG_POW:
    case ALG_SOFT_RELU:
    case ALG_SWISH:
    case ALG_TANH: return 1 - FORMULA_ERROR / (2 * ROUNDOFF);
    default: return 1;
    }
}

FORMULA double logistic(double x) {
    return 1 / (1 + exp(-x));
}

FORMULA double soft_plus(double x) {
    return greater(x, 0) + log1p(exp(-fabs(x)));
}

FORMULA double exp_allowance(double x, double f) {
    return (8 + 2 * lesser(fabs(x), 128)) * ROUNDOFF * fabs(f) + 0x1p-125;
}
