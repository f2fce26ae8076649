// Test data that an op writes itself, a row at a time, where no plain rule can describe it.
#pragma once

#include "data/datagen.h"
#include "ref/operands.h"
#include "tensor/rows.h"

struct row_fill {
    // The inputs that have plain rules are there, and so are those earlier in the signature.
    struct operands operands;
    enum pass pass;
    const struct fill_rule *rule;
    struct tensor *tensor;
    struct rows rows;
};

// Has `write` make each row along `axis`. Its values are then rounded to the tensor's type.
void row_fill_choose(const struct datagen *datagen, struct fill_rule *rule, int axis,
                     row_writer *write);

// Fills the tensor of a rule that row_fill_choose has set.
void row_fill_tensor(const struct operands *operands, enum pass pass, const struct fill_rule *rule,
                     struct tensor *tensor);

// A key for the random numbers of one row in this pass.
uint64_t row_fill_key(const struct row_fill *fill, int64_t row);
