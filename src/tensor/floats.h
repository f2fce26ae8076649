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

// Whether every value of the type is one of f32.
static inline bool floats_hold(enum dtype dtype) {
    return dtype != DTYPE_F64 && dtype != DTYPE_S32;
}

// Reads up to RUN_LENGTH adjacent elements. Only those of f64 and s32 may change on the way.
void floats_load(const struct tensor *tensor, int64_t start, int64_t count, float *values);

// The same, but the elements of an f32 tensor are not copied to `room`.
static inline const float *floats_view(const struct tensor *tensor, int64_t start, int64_t count,
                                       float *room) {
    if (tensor->dtype == DTYPE_F32)
        return (const float *)tensor->data + start;
    floats_load(tensor, start, count, room);
    return room;
}

// Writes up to RUN_LENGTH finite values, rounded as by dtype_store. For an integer type they must
// be whole, and within its range.
void floats_store(struct tensor *tensor, int64_t start, int64_t count, const float *values);
