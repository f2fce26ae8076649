// The names of element-wise and binary functions. What they compute is in ref/.
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum algorithm {
    ALG_UNDEF,
    // Element-wise. A name that ends in _DST differs only in what its backward pass reads.
    ALG_ABS,
    ALG_CLIP,
    ALG_CLIP_V2,
    ALG_CLIP_V2_DST,
    ALG_ELU,
    ALG_ELU_DST,
    ALG_EXP,
    ALG_EXP_DST,
    ALG_GELU_ERF,
    ALG_GELU_TANH,
    ALG_HARDSIGMOID,
    ALG_HARDSWISH,
    ALG_LINEAR,
    ALG_LOG,
    ALG_LOGISTIC,
    ALG_LOGISTIC_DST,
    ALG_MISH,
    ALG_POW,
    ALG_RELU,
    ALG_RELU_DST,
    ALG_ROUND,
    ALG_SOFT_RELU,
    ALG_SQRT,
    ALG_SQRT_DST,
    ALG_SQUARE,
    ALG_SWISH,
    ALG_TANH,
    ALG_TANH_DST,
    // Binary.
    ALG_ADD,
    ALG_SUB,
    ALG_MUL,
    ALG_DIV,
    ALG_MAX,
    ALG_MIN,
    ALG_EQ,
    ALG_NE,
    ALG_GE,
    ALG_GT,
    ALG_LE,
    ALG_LT,
    ALG_SELECT,
    // Post-ops only.
    ALG_PRELU,
    ALG_SUM,
    ALG_DEPTHWISE,
    ALG_COUNT
};

const char *algorithm_name(enum algorithm algorithm);

// Also takes the names that oneDNN logs, such as eltwise_relu and binary_add.
bool algorithm_parse(const char *kind, const char *text, enum algorithm *algorithm,
                     struct error *error);

// The algorithm without its _DST suffix.
enum algorithm algorithm_forward(enum algorithm algorithm);

static inline bool algorithm_is_eltwise(enum algorithm algorithm) {
    return algorithm >= ALG_ABS && algorithm <= ALG_TANH_DST;
}

static inline bool algorithm_is_binary(enum algorithm algorithm) {
    return algorithm >= ALG_ADD && algorithm <= ALG_SELECT;
}

static inline bool algorithm_is_comparison(enum algorithm algorithm) {
    return algorithm >= ALG_EQ && algorithm <= ALG_LT;
}
