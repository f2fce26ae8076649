// The gradient of a tensor of weights is kept as the factors of its products, and computed as it is
// judged. That needs no memory for the results, and little time where only a sample is judged.
#pragma once

#include "ops/rnn/matrix.h"
#include "ref/reference.h"

// The columns of one layer's weights from `first_column` on.
struct gradient_part {
    struct product product;
    int64_t first_column;
    bool shares_right; // another part frees that factor
};

enum { PARTS_OF_LAYER = 2 }; // a GRU's candidate has a product of its own

struct weight_gradients {
    int64_t places, rows, columns; // a place is a layer of one direction
    double old_value;
    struct gradient_part *parts; // for each place; those that are not set have no columns
};

// Starts the reference of such a tensor, which then owns the factors that it is given.
struct weight_gradients *weight_gradients_start(struct reference *reference,
                                                const struct tensor *output, double old_value);

void weight_gradients_set(struct weight_gradients *gradients, int64_t place,
                          struct gradient_part part);
