#include "problem/mask.h"

#include <ctype.h>

#include "base/names.h"
#include "base/number.h"
#include "tensor/shape.h"

static const char *const policy_names[] = {
    [POLICY_COMMON] = "common",
    [POLICY_HOST_SCALAR] = "host_scalar",
    [POLICY_PER_OC] = "per_oc",
    [POLICY_PER_OCIC] = "per_ocic",
    [POLICY_PER_DIM_0] = "per_dim_0",
    [POLICY_PER_DIM_1] = "per_dim_1",
    [POLICY_PER_DIM_01] = "per_dim_01",
    [POLICY_PER_DIM_2] = "per_dim_2",
    [POLICY_PER_DIM_3] = "per_dim_3",
    [POLICY_PER_TENSOR] = "per_tensor",
    [POLICY_MX] = "mx",
    [POLICY_DYNAMIC_FP] = "dynamic_fp",
};

bool mask_parse(const char *text, struct mask *mask, struct error *error) {
    if (isdigit((unsigned char)*text) || *text == '-') {
        int64_t bits = 0;
        if (!number_parse_integer(text, 0, (1 << MAX_RANK) - 1, &bits, error))
            return FAIL_IN(error, "the mask");
        *mask = (struct mask){POLICY_BITS, (int)bits};
        return true;
    }
    int policy = 0;
    if (!names_parse(NAMES(policy_names), "mask policy", text, &policy, error))
        return false;
    *mask = (struct mask){(enum policy)policy, 0};
    return true;
}

void mask_print(struct text *text, struct mask mask) {
    if (mask.policy == POLICY_BITS)
        text_printf(text, "%d", mask.bits);
    else if (mask.policy != POLICY_NONE)
        text_add(text, policy_names[mask.policy]);
}

bool mask_is_single(struct mask mask) {
    return mask_bits(mask, 1, 1, 1) == 0;
}

int mask_bits(struct mask mask, int rank, int per_oc, int per_ocic) {
    switch (mask.policy) {
    case POLICY_BITS: return mask.bits;
    case POLICY_PER_OC: return per_oc;
    case POLICY_PER_OCIC: return per_ocic;
    case POLICY_PER_DIM_0: return 1;
    case POLICY_PER_DIM_1: return 2;
    case POLICY_PER_DIM_01: return 3;
    case POLICY_PER_DIM_2: return 4;
    case POLICY_PER_DIM_3: return 8;
    case POLICY_PER_TENSOR:
    case POLICY_MX:
    case POLICY_DYNAMIC_FP: return (1 << rank) - 1;
    default: return 0;
    }
}
