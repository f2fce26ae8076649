// What convolution, deconvolution and inner product share: tensors and passes in all directions.
#pragma once

#include "log/translation.h"
#include "problem/op.h"
#include "ref/product.h"
#include "ref/references.h"

// For an op's list of ports.
// clang-format off
#define SLIDING_PORTS \
    {PORT_SRC, "the input"}, {PORT_WEI, "the weights"}, {PORT_BIAS, "the bias", PORT_IS_BROADCAST}, \
    {PORT_DST, "the result"}, {PORT_DIFF_DST, "the gradient of dst"}, \
    {PORT_DIFF_SRC, "the gradient of src"}, {PORT_DIFF_WEI, "the gradient of the weights"}, \
    {PORT_DIFF_BIAS, "the gradient of the bias"}
// clang-format on

// Lists src, weights, dst and bias, or their gradients, as the problem's direction has them, and
// then the attributes.
bool sliding_declare(const struct problem *problem, struct signature *signature,
                     struct error *error);

double sliding_operations(const struct problem *problem);
struct summation sliding_summation(const struct problem *problem);
void sliding_name_axes(const struct argument *output, const char *names[MAX_RANK]);

// Describes one output as a contraction.
struct product sliding_product(const struct operands *operands, const char *output);

// Adds the reference of each output. `adapt` may change its contraction first, or be NULL.
bool sliding_reference(const struct operands *operands, struct references *references,
                       void (*adapt)(const struct operands *operands, struct product *product));

// Reads a logged call's tensors, descriptor, direction and bias.
bool sliding_from_log(struct translation *work);
