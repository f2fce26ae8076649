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
void bounded_set(struct bounded *value, int64_t index, struct uncertain x);

// The same two for up to RUN_LENGTH elements that lie `stride` apart.
void bounded_load(const struct bounded *value, int64_t start, int64_t stride, int64_t count,
                  struct uncertain_run *run);
void bounded_store(struct bounded *value, int64_t start, int64_t stride, int64_t count,
                   const struct uncertain_run *run);

// Changes every element, a run at a time, on all threads.
typedef void bounded_change(const void *context, int64_t start, int64_t count,
                            struct uncertain_run *run);
void bounded_update(struct bounded *value, bounded_change *change, const void *context);

bool bounded_is_exact(const struct bounded *value);

// Lowers each radius to DEVIATIONS deviations, where that is less.
void bounded_narrow(struct bounded *value);

// Makes it what a later op may read from a tensor of this type. A fused kernel may skip the
// rounding to a narrow float, but not that to an integer.
void bounded_round(struct bounded *value, enum dtype dtype);

// Allows a rounding that may happen at any scale, and so loses up to `relative` of each value, and
// `least` more.
void bounded_loosen(struct bounded *value, double relative, double least);
