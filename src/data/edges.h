// The data of the edges pass: chosen points in one input, and neutral values in all that would move
// them on their way to a function or a conversion.
#pragma once

#include "data/edge_points.h"

// For an input of which `slots` elements reach the output.
void edges_choose_input(const struct datagen *datagen, struct fill_rule *input, int64_t slots,
                        struct edge_request request);

// For an op that turns each element of `input` into an output. `repeat` neighbours get the same
// point, so that a window sees only one.
void edges_choose_elementwise(const struct datagen *datagen, struct fill_rule *input,
                              int64_t repeat, struct edge_request request);

// For the second input of a binary operation: mostly ordinary values, and some special ones.
void edges_choose_second_input(const struct datagen *datagen, struct fill_rule *rule,
                               enum algorithm algorithm);

// For an op that has a `summation`: each sum gets one weight that is not zero.
void edges_choose_products(const struct datagen *datagen);
