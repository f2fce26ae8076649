// The parameters of matrix multiplication.
#pragma once

#include "problem/op.h"

struct matmul_params {
    int runtime_masks[2]; // the dimensions of src and the weights that are known only at execution
};

static inline const struct matmul_params *matmul_params(const struct problem *problem) {
    return PARAMS_OF(problem, matmul_params);
}

bool matmul_from_node(struct node_problem *work, struct error *error);
