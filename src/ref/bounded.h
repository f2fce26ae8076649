// A tensor of uncertain values.
#pragma once

#include "ref/uncertain.h"
#include "tensor/tensor.h"

// All three are of f32, unless the middle is borrowed.
struct bounded {
    struct tensor middle;
    struct tensor radius;    // without data if all values are exact
    struct tensor deviation; // without data if only the radius counts
    bool is_borrowed;        // the tensors belong to someone else
};

static inline double bounded_bytes(const struct shape *shape) {
    return (double)shape_count(shape) * 3 * sizeof(float);
}

// False if there is no memory. Release it either way.
bool bounded_create(struct bounded *value, const struct shape *shape, bool has_deviation);
void bounded_free(struct bounded *value);

// The same values in a shape with as many elements. It borrows them.
struct bounded bounded_reshaped(const struct bounded *value, const struct shape *shape);

static inline struct uncertain bounded_get(const struct bounded *value, int64_t index) {
    const float *radii = value->radius.data;
    const float *deviations = value->deviation.data ? value->deviation.data : radii;
    return (struct uncertain){tensor_get(&value->middle, index), radii ? (double)radii[index] : 0,
                              radii ? (double)deviations[index] : 0};
}

// What f32 cannot hold of the middle becomes part of the error. An infinity stays only if it is
// exact.
static inline void bounded_set(struct bounded *value, int64_t index, struct uncertain x) {
    const bool is_exact = x.radius == 0 && isinf(x.middle);
    const bool is_known = is_exact || fabs(x.middle) + x.radius < 3.4e38;
    const float middle = is_known ? (float)x.middle : 0;
    const double lost = is_exact ? 0 : fabs(x.middle - (double)middle);
    const double radius = x.radius + lost;
    const double deviation = uncertain_hypot(x.deviation, lost);
    ((float *)value->middle.data)[index] = middle;
    // Storing the radius as f32 must not make it smaller.
    ((float *)value->radius.data)[index] = !is_known ? INFINITY
                                           : (double)(float)radius == radius
                                               ? (float)radius
                                               : (float)(radius * (1 + 4 * ROUNDOFF) + 0x1p-126);
    if (value->deviation.data)
        ((float *)value->deviation.data)[index] =
            is_known && deviation < 1e38 ? (float)deviation : INFINITY;
}

bool bounded_is_exact(const struct bounded *value);

// Lowers each radius to DEVIATIONS deviations, where that is less.
void bounded_narrow(struct bounded *value);

// Makes it what a later op may read from a tensor of this type. A fused kernel may skip the
// rounding to a narrow float, but not that to an integer.
void bounded_round(struct bounded *value, enum dtype dtype);

// Allows a rounding that may happen at any scale, and so loses up to `relative` of each value, and
// `least` more.
void bounded_loosen(struct bounded *value, double relative, double least);
