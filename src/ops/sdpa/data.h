// The parts of attention's test data that are written a row at a time. A rule's `offset` is the
// turn of its tensor's last row, and the turns count backwards from there.
#pragma once

#include "data/row_fill.h"
#include "ops/sdpa/sdpa.h"

// A row of queries goes through this many kinds, and a mask's rows through fewer.
enum { QUERY_KINDS = 7, MASK_KINDS = 5 };

// The element that is the same in all keys, so that a query can shift its scores. -1 for none.
static inline int64_t data_constant_element(const struct row_fill *fill, int64_t head_size) {
    return head_size < 2 ? -1 : fill->pass == PASS_MIRRORED ? head_size - 1 : 0;
}

// The rule's `unit` is the root mean square of the keys' elements.
void data_write_query(const struct row_fill *fill, int64_t row, double *values);

void data_write_mask(const struct row_fill *fill, int64_t row, double *values);
