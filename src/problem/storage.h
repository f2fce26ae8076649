// Tensors that are more than their elements in some order: sparse ones (--encoding), and weights
// with compensation (--oflag).
#pragma once

#include <stdint.h>

enum encoding_kind {
    ENCODING_DENSE,
    ENCODING_CSR,
    ENCODING_COO,
    ENCODING_PACKED,
    ENCODING_GROUPED
};

struct encoding {
    enum encoding_kind kind;
    float sparsity; // the share of the elements that are not stored
};

// How many of a tensor's `count` elements are stored.
int64_t encoding_entries(struct encoding encoding, int64_t count);

// Sums of int8 weights, with which a kernel corrects for an s8 src or for src's zero point. They
// follow the weights in their buffer, in this order.
enum compensation_kind { COMPENSATION_S8S8, COMPENSATION_ZERO_POINT, COMPENSATION_COUNT };

struct compensation {
    int is_present;
    int mask; // the dimensions that are not summed
};

// As --oflag spells it, which is also the name of its tensor.
const char *compensation_name(enum compensation_kind kind);
