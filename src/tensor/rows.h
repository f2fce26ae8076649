// A tensor as rows along one axis, for ops that normalise or reduce each row.
#pragma once

#include "tensor/tensor.h"

struct rows {
    int64_t count, length;
    int64_t stride; // between the elements of a row
};

// An axis equal to the rank makes each element a row of its own.
struct rows rows_along(const struct shape *shape, int axis);

// The index in the tensor of a row's first element.
static inline int64_t rows_start(const struct rows *rows, int64_t row) {
    return row / rows->stride * rows->length * rows->stride + row % rows->stride;
}

// The row that holds the element with this index.
static inline int64_t rows_find(const struct rows *rows, int64_t index) {
    return index / (rows->length * rows->stride) * rows->stride + index % rows->stride;
}

void rows_load(const struct rows *rows, const struct tensor *tensor, int64_t row, double *values);

// Rounds `values` in place to the tensor's type.
void rows_store(const struct rows *rows, struct tensor *tensor, int64_t row, double *values);

// `scratch` has room for two rows.
typedef void row_visitor(const void *context, int64_t row, double *scratch);

// Calls `visit` once for each row, on any thread.
void rows_visit(const struct rows *rows, row_visitor *visit, const void *context);

// The memory that rows_visit takes.
double rows_scratch_bytes(const struct rows *rows);
