// A matmul or an inner product as a batch of GEMMs.
#pragma once

#include <dnnprobe/plugin.h>
#include <stdbool.h>

// The matrices of a tensor. Its last two axes, or its first and all others, make one.
struct matrices {
    const struct dnnprobe_tensor *tensor; // NULL for a bias that the case lacks
    int64_t rows, columns, row_stride, column_stride;
};

// c = alpha * a b + bias + beta * c
struct product {
    struct matrices a, b, c, bias;
    int batch_rank;
    int64_t batches;
    float beta;
    const struct dnnprobe_tensor *scales[2]; // whose product is alpha; each may be NULL
    const struct dnnprobe_tensor *diff_bias; // the sums of the rows of `summed`; or NULL
    struct matrices summed;
};

// Returns NULL, or why a GEMM cannot compute the case.
const char *product_describe(const struct dnnprobe_call *call, struct product *product);

// Whether a GEMM must take the matrices as transposed, and the leading dimension that they then
// have.
bool product_is_transposed(const struct matrices *matrices);
int64_t product_leading_dimension(const struct matrices *matrices);

// The first element of one matrix of the batch.
void *product_matrix(const struct product *product, const struct matrices *matrices, int64_t batch);
