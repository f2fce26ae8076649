// What convolution, deconvolution and inner product share: tensors and passes in all directions.
#pragma once

#include "problem/op.h"
#include "ref/product.h"

// Lists src, weights, dst and bias, or their gradients, as the problem's direction has them, and
// then the attributes.
bool sliding_declare(const struct problem *problem, struct signature *signature,
                     struct error *error);

double sliding_operations(const struct problem *problem);
struct summation sliding_summation(const struct problem *problem);
void sliding_name_axes(const struct argument *output, const char *names[MAX_RANK]);

// Describes one output as a contraction.
struct product sliding_product(const struct operands *operands, enum role output);
