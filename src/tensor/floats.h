// Elements as f32, of which a vector holds twice as many as of f64. For passes over whole tensors.
#pragma once

#include "tensor/tensor.h"

// Reads up to RUN_LENGTH adjacent elements. Only those of f64 and s32 may change on the way.
void floats_load(const struct tensor *tensor, int64_t start, int64_t count, float *values);

// Writes up to RUN_LENGTH finite values, rounded as by dtype_store. For an integer type they must
// be whole, and within its range.
void floats_store(struct tensor *tensor, int64_t start, int64_t count, const float *values);
