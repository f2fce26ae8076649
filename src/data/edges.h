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

// For a binary operation: each input has the points in turn, and the other mostly ordinary values.
void edges_choose_pair(const struct datagen *datagen, struct fill_rule *first,
                       struct fill_rule *second);

// For an op that has a `summation`: each sum gets one weight that is not zero.
void edges_choose_products(const struct datagen *datagen);
