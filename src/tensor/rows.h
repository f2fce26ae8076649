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

// Writes any number of neighbours, rounded to the tensor's type by way of f32 or directly. May
// round `values` in place.
void rows_store_run(struct tensor *tensor, int64_t start, int64_t count, double *values);

// Rounds `values` in place to the tensor's type.
void rows_store(const struct rows *rows, struct tensor *tensor, int64_t row, double *values);

// `scratch` has room for two rows.
typedef void row_visitor(const void *context, int64_t row, double *scratch);

// Calls `visit` once for each row, on any thread.
void rows_visit(const struct rows *rows, row_visitor *visit, const void *context);

// The memory that rows_visit takes.
double rows_scratch_bytes(const struct rows *rows);

// Asks for the start of a run that lies too far off for the processor to see it coming.
void rows_prefetch(const struct tensor *tensor, int64_t start, int64_t count);

// Up to RUN_LENGTH rows that follow one another in the tensor, or that lie side by side in it.
// Moving those together uses whole cache lines and vectors.
struct row_block {
    int64_t first, count;
    int64_t pitch; // from one row to the next in an array; their length if their stride is 1
};

void rows_load_block(const struct rows *rows, const struct tensor *tensor, struct row_block block,
                     double *values);

// May round `values` in place to the tensor's type.
void rows_store_block(const struct rows *rows, struct tensor *tensor, struct row_block block,
                      double *values);

// `scratch` has room for two such arrays and one more row.
typedef void block_visitor(const void *context, struct row_block block, double *scratch);

// Calls `visit` for blocks that hold each row once, on any thread.
void rows_visit_blocks(const struct rows *rows, block_visitor *visit, const void *context);

// The memory that rows_visit_blocks takes.
double rows_block_bytes(const struct rows *rows);
