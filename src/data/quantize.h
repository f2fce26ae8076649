// Quantisation by least and greatest values: real = (stored - zero point) * scale.
#pragma once

#include "tensor/tensor.h"

// The shapes of the scales and the zero points divide that of the tensor, and each value serves one
// block of it.
struct quantizer {
    struct shape shape;
    enum dtype dtype;
    double lowest, highest, step;      // of the stored values
    struct tensor *scale, *zero_point; // each may be NULL
};

// One that uses the whole range of the stored tensor's type.
struct quantizer quantizer_for(const struct tensor *stored, struct tensor *scale,
                               struct tensor *zero_point);

bool quantizer_divides(const struct shape *blocks, const struct shape *shape);

// Sets scales and zero points so that each block of `real`, and zero, just fit. Without a zero
// point for each scale, the range is symmetric.
void quantizer_calibrate(const struct quantizer *quantizer, const struct tensor *real);

// Rounds to the nearest stored value, ties to even.
void quantizer_store(const struct quantizer *quantizer, const struct tensor *real,
                     struct tensor *stored);

// Turns up to RUN_LENGTH consecutive stored values into real ones.
void quantizer_restore(const struct quantizer *quantizer, int64_t start, int64_t count,
                       double *values);
