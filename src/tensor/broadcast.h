// A small tensor seen as one of a larger shape: a bias, a scale, a binary operand.
#pragma once

#include "tensor/tensor.h"

struct broadcast {
    const struct tensor *tensor; // NULL where there is no operand
    int rank;                    // after merging neighbouring axes that behave alike
    int64_t extent[MAX_RANK];
    int64_t repeat[MAX_RANK]; // how many neighbours share one element
    int64_t stride[MAX_RANK];
};

// `view` is the tensor's shape at the rank of `over`. Each of its sizes divides the one in
// `over`: 1 broadcasts, and anything between shares an element within a group.
struct broadcast broadcast_over(const struct tensor *tensor, const struct shape *view,
                                const struct shape *over);

// Which element of the tensor serves row-major `index` of the larger shape, and its value.
int64_t broadcast_source(const struct broadcast *broadcast, int64_t index);
double broadcast_get(const struct broadcast *broadcast, int64_t index);

// The values for `count` consecutive indices.
void broadcast_load(const struct broadcast *broadcast, int64_t start, int64_t count,
                    double *values);
