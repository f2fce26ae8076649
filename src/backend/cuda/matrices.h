// A matmul or an inner product as batches of three matrices that cuBLASLt can take.
#pragma once

#include "backend/cuda/plan.h"

// `rows` by `depth` for a factor, and rows of src by rows of the weights for the result.
struct matrix {
    int slot;
    enum dtype dtype;
    int64_t rows;
    int64_t leading, batch_stride;
    bool is_transposed; // rows are adjacent in memory, and not the elements of one
};

struct matrices {
    struct matrix factors[SIDES], result;
    int64_t batch, depth;
};

// Lays out the arguments that may have any layout, and sets the plan's route. With `pads_rows`,
// int8 src gets rows of zeros up to the multiple that its other sizes have.
struct matrices matrices_arrange(struct plan *plan, bool pads_rows);
