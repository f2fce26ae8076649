// What the adapters of the normalisations share.
#pragma once

#include "backend/onednn/ops/adapter.h"
#include "ops/norm/norm.h"

unsigned normalization_flags(const struct problem *problem);
int normalization_argument_id(const struct argument *argument);

static inline dnnl_prop_kind_t normalization_backward_kind(const struct problem *problem) {
    return problem->direction == BWD_D ? dnnl_backward_data : dnnl_backward;
}

// oneDNN documents that it has no such case. For bnorm and gnorm it makes a primitive all the same,
// which then wants buffers for gradients that it may not write.
static inline bool normalization_lacks_gradients(const struct problem *problem) {
    return problem->direction == BWD_D && norm_has(problem, NORM_SCALE | NORM_SHIFT);
}

// Rules that explain a refusal.
bool normalization_direction_fits(const struct refusal *refusal);
bool normalization_knows_layout(const struct refusal *refusal);
bool normalization_scales_have_int8(const struct refusal *refusal);
