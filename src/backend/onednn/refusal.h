// A case that oneDNN refused, and what the rules that explain refusals have in common.
#pragma once

#include "backend/onednn/device.h"

// Each rule is true if the case is within it. Otherwise it fills the outcome.
struct refusal {
    const struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    enum dtype src, wei, dst, bias;
    struct outcome *outcome;
};

#define UNSUPPORTED(refusal, ...) outcome_skip((refusal)->outcome, SKIP_UNSUPPORTED, __VA_ARGS__)
#define INVALID(refusal, ...) outcome_skip((refusal)->outcome, SKIP_INVALID, __VA_ARGS__)

// A set of data types.
#define TYPE(name) (1U << DTYPE_##name)
#define INT8 (TYPE(S8) | TYPE(U8))
#define INT4 (TYPE(S4) | TYPE(U4))
#define FP8 (TYPE(F8_E5M2) | TYPE(F8_E4M3))
#define FP4 (TYPE(F4_E2M1) | TYPE(F4_E3M0))

static inline bool is_in(enum dtype dtype, unsigned set) {
    return set >> dtype & 1;
}

// The mask of a scale or zero point, or -1 if there is none.
static inline int mask_of(const struct refusal *refusal, enum role role, enum quantized tensor) {
    const struct argument *argument = signature_get(refusal->signature, role, (int)tensor);
    return argument ? argument->mask : -1;
}

bool limits_eltwise_is_valid(const struct refusal *refusal, enum algorithm algorithm, float alpha,
                             float beta);

bool limits_conv_fits(const struct refusal *refusal);
bool limits_deconv_fits(const struct refusal *refusal);
bool limits_ip_fits(const struct refusal *refusal);
bool limits_matmul_fits(const struct refusal *refusal);
bool limits_pool_fits(const struct refusal *refusal);
bool limits_eltwise_fits(const struct refusal *refusal);
bool limits_binary_fits(const struct refusal *refusal);
bool limits_reorder_fits(const struct refusal *refusal);
