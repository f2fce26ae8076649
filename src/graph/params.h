// The parameters of a --graph case: a chain on the window, or what rewrites a file.
#pragma once

#include "problem/op.h"

#define DEFAULT_CHAIN "avgpool"

struct graph_params {
    char chain[PATH_SIZE];
    const char *types, *input_shapes, *op_attributes, *op_kinds, *tensor_properties;
    int is_channels_last;
    int expected_partitions; // 0 for any number
    int fuses;
};

static inline const struct graph_params *graph_params(const struct problem *problem) {
    return PARAMS_OF(problem, graph_params);
}
