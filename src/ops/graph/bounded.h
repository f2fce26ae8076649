// A tensor whose elements are each known to lie within a radius.
#pragma once

#include "tensor/tensor.h"

// Each element lies within `radius` of `middle`. An infinite radius means that nothing can be said.
struct bounded {
    struct tensor middle;
    struct tensor radius; // of f32; without data if all are 0
    bool is_borrowed;     // `middle` is one of the operands
};

static inline double bounded_bytes(const struct shape *shape) {
    return (double)shape_count(shape) * (sizeof(double) + sizeof(float));
}

// This and bounded_permute are false if there is no memory.
bool bounded_create(struct bounded *value, const struct shape *shape);
void bounded_free(struct bounded *value);
void bounded_set(struct bounded *value, int64_t index, double middle, double radius);

static inline double bounded_radius(const struct bounded *value, int64_t index) {
    return value->radius.data ? (double)((const float *)value->radius.data)[index] : 0;
}

// An order lists, for each new axis, the old one.
bool bounded_permute(const struct bounded *value, const struct shape *order,
                     struct bounded *result);
