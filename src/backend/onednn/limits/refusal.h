// A case that oneDNN refused, and what the rules that explain refusals have in common.
#pragma once

#include "backend/onednn/limits/limits.h"
#include "problem/op.h"

// Each rule is true if the case is within it. Otherwise it fills the outcome.
struct refusal {
    struct device *device;
    const char *engine; // "CPU" or "GPU", for messages
    const struct problem *problem;
    const struct signature *signature;
    enum dtype src, wei, dst, bias;
    control_offer *takes_control;
    struct outcome *outcome;
};

#define UNSUPPORTED(refusal, ...) outcome_skip((refusal)->outcome, SKIP_LIBRARY_LIMIT, __VA_ARGS__)
#define INVALID(refusal, ...) outcome_skip((refusal)->outcome, SKIP_INVALID, __VA_ARGS__)

// A set of data types.
#define TYPE(name) (1U << DTYPE_##name)
#define INT8 (TYPE(S8) | TYPE(U8))
#define INT4 (TYPE(S4) | TYPE(U4))
#define FP8 (TYPE(F8_E5M2) | TYPE(F8_E4M3))
#define FP4 (TYPE(F4_E2M1) | TYPE(F4_E3M0))
#define NARROW (INT8 | INT4 | FP8 | FP4)
#define XF16 (TYPE(BF16) | TYPE(F16))
#define ANY_FLOAT (TYPE(F32) | XF16 | FP8)

static inline bool is_in(enum dtype dtype, unsigned set) {
    return set >> dtype & 1;
}

// The mask of a scale or zero point, or -1 if there is none.
static inline int mask_of(const struct refusal *refusal, const char *port, enum quantized tensor) {
    const struct argument *argument = signature_get(refusal->signature, port, (int)tensor);
    return argument ? argument->mask : -1;
}

static inline bool has_post_op(const struct refusal *refusal, enum algorithm algorithm) {
    return post_ops_find(&refusal->problem->post_ops, algorithm) >= 0;
}

// The types that go together, as sets. An op's rows end with an empty one.
struct combination {
    unsigned src, wei, dst, bias;
};

// Whether all scales are f32 and all zero points s32, without groups.
bool limits_has_plain_quantization(const struct problem *problem);

// Rules for every engine.
bool limits_types_combine(const struct refusal *refusal, const struct combination *rows);
bool limits_eltwise_is_valid(const struct refusal *refusal, enum algorithm algorithm, float alpha,
                             float beta);
bool limits_quantization_is_plain(const struct refusal *refusal);
bool limits_is_unquantized(const struct refusal *refusal);
bool limits_has_whole_bytes(const struct refusal *refusal);
bool limits_has_no_fp4(const struct refusal *refusal);
bool limits_has_no_zero_points(const struct refusal *refusal);
bool limits_types_are_among(const struct refusal *refusal, unsigned types);
bool limits_scales_are_common(const struct refusal *refusal);
bool limits_has_no_sum_or_prelu(const struct refusal *refusal);

// The types that the device computes in.
bool limits_has_no_f64(const struct refusal *refusal);
bool limits_isa_has_type(const struct refusal *refusal, enum dtype dtype);
bool limits_isa_has_post_op_types(const struct refusal *refusal);
bool limits_isa_has_all_types(const struct refusal *refusal);

// For what only some kernels take: offers the library the case without that. If it takes this
// control, the case is skipped for `reason`. If a rule skips the control, it skips the case too.
bool limits_control_is_refused(const struct refusal *refusal, const struct problem *control,
                               const char *reason);

// Rules that several ops have on a GPU.
enum { GPU_MOST_DIMENSIONS = 6 };
bool limits_gpu_rank_fits(const struct refusal *refusal);
bool limits_gpu_sum_has_no_type(const struct refusal *refusal);
bool limits_gpu_scales_are_on_device(const struct refusal *refusal);
bool limits_gpu_post_ops_fit(const struct refusal *refusal);
