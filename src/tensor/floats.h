// Elements as f32, of which a vector holds twice as many as of f64. For passes over whole tensors.
#pragma once

#include <string.h>

#include "tensor/tensor.h"

static inline uint32_t floats_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float floats_from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Reads up to RUN_LENGTH adjacent elements. Only those of f64 and s32 may change on the way.
void floats_load(const struct tensor *tensor, int64_t start, int64_t count, float *values);

// Writes up to RUN_LENGTH finite values, rounded as by dtype_store. For an integer type they must
// be whole, and within its range.
void floats_store(struct tensor *tensor, int64_t start, int64_t count, const float *values);
