// The parameters of a reorder.
#pragma once

#include "problem/op.h"

struct reorder_params {
    int runtime_mask; // the dimensions that the library learns only at execution
};

static inline const struct reorder_params *reorder_params(const struct problem *problem) {
    return PARAMS_OF(problem, reorder_params);
}

bool reorder_from_node(struct node_problem *work, struct error *error);
