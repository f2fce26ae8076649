// Along which dimensions a scale, zero point or post-op operand varies.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/text.h"

enum policy {
    POLICY_NONE, // not given
    POLICY_BITS, // given as a number
    POLICY_COMMON,
    POLICY_HOST_SCALAR,
    POLICY_PER_OC,
    POLICY_PER_OCIC,
    POLICY_PER_DIM_0,
    POLICY_PER_DIM_1,
    POLICY_PER_DIM_01,
    POLICY_PER_DIM_2,
    POLICY_PER_DIM_3,
    POLICY_PER_TENSOR,
    POLICY_MX,
    POLICY_DYNAMIC_FP,
};

struct mask {
    enum policy policy;
    int bits; // with POLICY_BITS
};

bool mask_parse(const char *text, struct mask *mask, struct error *error);
void mask_print(struct text *text, struct mask mask);

// Whether one value serves the whole tensor.
bool mask_is_single(struct mask mask);

// Whether it names a way to compute scales from the values of their tensor.
static inline bool mask_is_dynamic(struct mask mask) {
    return mask.policy == POLICY_MX || mask.policy == POLICY_DYNAMIC_FP;
}

// One bit a dimension. The meaning of per_oc and per_ocic depends on the op and the tensor.
int mask_bits(struct mask mask, int rank, int per_oc, int per_ocic);
