// The parts of attention's test data that are written a row at a time.
#pragma once

#include "data/row_fill.h"
#include "ops/sdpa/sdpa.h"

// A row of queries goes through this many kinds, and a mask's rows through fewer.
enum { QUERY_KINDS = 7, MASK_KINDS = 5, AMPLE_MASK_ROWS = 2 * MASK_KINDS };

// The rows take turns backwards from the last, whose turn is the rule's `offset`.
static inline int64_t data_turn(const struct row_fill *fill, int64_t row) {
    return fill->rows.count - 1 - row + fill->rule->offset;
}

// The element that is the same in all keys, so that a query can shift its scores. -1 for none. Its
// column of diff_query is 0, so a backward case has one only where scores are shifted.
static inline int64_t data_constant_element(const struct row_fill *fill, int64_t head_size) {
    if (head_size < 2)
        return -1;
    return fill->pass == PASS_MIRRORED                  ? head_size - 1
           : problem_is_forward(fill->operands.problem) ? 0
                                                        : -1;
}

// The rule's `unit` is the root mean square of the keys' elements.
void data_write_query(const struct row_fill *fill, int64_t row, double *values);

void data_write_mask(const struct row_fill *fill, int64_t row, double *values);
