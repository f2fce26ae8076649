#include "backend/onednn/limits/companions.h"

#include <stdlib.h>

#include "base/memory.h"

static bool is_op(const struct refusal *refusal, const char *name) {
    return strcmp(refusal->problem->op->name, name) == 0;
}

// Whether a tensor has this plain order without gaps, or may be given it. Sizes of 1 make several
// orders the same, but not for every kernel.
static bool may_be_row_major(const struct argument *argument) {
    return argument_is_free(argument) ||
           (!argument->strides.rank && text_starts_with("abcdefghijkl", argument->tag.text));
}

// Offers the library a copy of the case that `strip` has changed.
static bool control_is_refused(const struct refusal *refusal, void (*strip)(struct problem *),
                               const char *reason) {
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    strip(control);
    const bool is_refused = limits_control_is_refused(refusal, control, reason);
    free(control);
    return is_refused;
}

// Of the CPU's matmuls, only the reference kernel for floats has dropout, stochastic rounding and
// computed scales.
static bool reference_matmul_fits(const struct refusal *refusal, const char *feature) {
    const struct problem *problem = refusal->problem;
    if (refusal->device->has_gpu_kernels || !is_op(refusal, "matmul"))
        return true;
    if (dtype_is_integer(refusal->src))
        return UNSUPPORTED(refusal, "a CPU matmul takes %s only with floating-point src", feature);
    if (problem->accumulation > ACCUMULATE_ANY)
        return UNSUPPORTED(refusal, "a CPU matmul takes %s only without an accumulator's type",
                           feature);
    return true;
}

static bool dropout_fits(const struct refusal *refusal) {
    const struct signature *signature = refusal->signature;
    const struct argument *dst = signature_output(signature);
    const struct argument *mask = signature_get(signature, PORT_DROPOUT_MASK, 0);
    if (!is_op(refusal, "matmul") && !((is_op(refusal, "eltwise") || is_op(refusal, "softmax")) &&
                                       problem_is_forward(refusal->problem)))
        return UNSUPPORTED(refusal, "only matmul and forward eltwise and softmax take dropout");
    const bool follows_src = argument_is_free(dst) && !is_op(refusal, "matmul");
    if (!may_be_row_major(follows_src ? &signature->at[0] : dst) || dst->runtime_mask ||
        (mask && !may_be_row_major(mask)) || dst->shape.rank < 2 || dst->shape.rank > 5)
        return UNSUPPORTED(refusal, "dropout needs dst and its mask in row-major order, with 2 to "
                                    "5 dimensions that are known at creation");
    if (shape_count(&dst->shape) == 0)
        return UNSUPPORTED(refusal, "dropout takes no empty dst");
    return reference_matmul_fits(refusal, "dropout");
}

static void strip_rounding(struct problem *problem) {
    problem->rounding = (struct rounding){0};
}

static bool rounding_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (refusal->device->has_gpu_kernels)
        return control_is_refused(refusal, strip_rounding,
                                  "no GPU kernel takes this case with stochastic rounding");
    if (!(is_op(refusal, "matmul") || is_op(refusal, "conv")) || !problem_is_forward(problem))
        return UNSUPPORTED(refusal,
                           "on a CPU, only matmul and forward convolution round stochastically");
    if (is_op(refusal, "conv") &&
        (dtype_is_integer(refusal->src) || post_ops_find(&problem->post_ops, ALG_DEPTHWISE) >= 0))
        return UNSUPPORTED(refusal, "a CPU convolution rounds stochastically only with "
                                    "floating-point src, and without a dw post-op");
    return reference_matmul_fits(refusal, "stochastic rounding");
}

static bool dynamic_scales_fit(const struct refusal *refusal, enum quantized tensor) {
    const struct quantization_entry *entry = &refusal->problem->scales.of[tensor];
    const bool is_mx = entry->mask.policy == POLICY_MX;
    if (!is_op(refusal, "matmul"))
        return UNSUPPORTED(refusal, "only matmul takes mx and dynamic_fp scales");
    if (tensor == QUANTIZED_DST && (entry->dtype != (is_mx ? DTYPE_E8M0 : DTYPE_F8_E4M3) ||
                                    entry->groups[0] != 1 || entry->groups[1] != (is_mx ? 32 : 16)))
        return UNSUPPORTED(refusal, "dst's scales are computed as mx:e8m0:1x32 or as "
                                    "dynamic_fp:f8_e4m3:1x16");
    if (tensor == QUANTIZED_DST && !is_in(refusal->dst, FP8 | FP4) && !is_in(refusal->wei, NARROW))
        return UNSUPPORTED(refusal, "computed scales need dst or weights of 8 or 4 bits");
    return reference_matmul_fits(refusal, "mx and dynamic_fp scales");
}

// The size of the smallest group of scales or zero points along K, or 0 if there are none.
static int64_t least_group(const struct problem *problem) {
    int64_t least = 0;
    for (int i = 0; i < 4; i++) {
        const struct quantization *set = i / 2 ? &problem->scales : &problem->zero_points;
        const int64_t size = set->of[i % 2 ? QUANTIZED_SRC : QUANTIZED_WEI].groups[i % 2];
        least = size && (!least || size < least) ? size : least;
    }
    return least;
}

static bool reductions_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct argument *sums = signature_get(refusal->signature, PORT_REDUCTIONS, QUANTIZED_SRC);
    struct quantization others = problem->reductions;
    others.of[QUANTIZED_SRC] = (struct quantization_entry){0};
    if (!is_op(refusal, "matmul") || !sums || !quantization_is_empty(&others) ||
        !dtype_is_int8(refusal->src) || !quantization_has(&problem->zero_points, QUANTIZED_WEI))
        return UNSUPPORTED(refusal, "precomputed reductions are for the int8 src of a matmul "
                                    "whose weights have zero points");
    const int64_t *groups = sums->quantization.groups;
    if (sums->dtype != DTYPE_S32 || sums->mask != (1 << sums->shape.rank) - 1 || groups[0] != 1)
        return UNSUPPORTED(refusal, "precomputed reductions are s32, per_tensor, and in groups "
                                    "along K");
    if (groups[1] != least_group(problem))
        return UNSUPPORTED(refusal, "the groups of precomputed reductions must be the smallest "
                                    "groups of scales and zero points along K");
    return true;
}

static bool packed_weights_fit(const struct refusal *refusal) {
    if (!strstr(refusal->device->isa_name, "amx"))
        return outcome_skip(refusal->outcome, SKIP_DATA_TYPE,
                            "oneDNN has no kernels for packed sparse weights on %s; they need AMX",
                            refusal->device->isa_name);
    if (refusal->wei != DTYPE_S8 || !dtype_is_int8(refusal->src) ||
        refusal->problem->shapes[0].rank > 3)
        return UNSUPPORTED(refusal, "packed sparse weights are s8, with int8 src and at most one "
                                    "batch dimension");
    return true;
}

static bool encodings_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct encoding *encodings = problem->encodings;
    const struct argument *dense =
        signature_get(refusal->signature, encodings[MAIN_SRC].kind ? PORT_WEI : PORT_SRC, 0);
    if (dense->encoding.kind || encodings[MAIN_SRC].kind == ENCODING_PACKED)
        return UNSUPPORTED(refusal, "only one input can be sparse, and only the weights packed");
    if (encodings[MAIN_WEI].kind == ENCODING_PACKED)
        return packed_weights_fit(refusal);
    if (refusal->src != refusal->wei || refusal->src != refusal->dst ||
        !is_in(refusal->src, TYPE(F32) | TYPE(F16)))
        return UNSUPPORTED(refusal, "a csr or coo matmul is all f32 or all f16");
    if (dense->shape.rank != 2 || dense->runtime_mask || !may_be_row_major(dense) ||
        !may_be_row_major(signature_output(refusal->signature)))
        return UNSUPPORTED(refusal, "a csr or coo matmul has no batch, and its dense tensors are "
                                    "row-major and known at creation");
    if (refusal->bias || problem->post_ops.count || problem_is_quantized(problem) ||
        problem->fpmath.mode || problem->fpmath.applies_to_integers || problem->accumulation ||
        problem->dropout.probability > 0 || problem->rounding.stochastic)
        return UNSUPPORTED(refusal, "a csr or coo matmul takes no bias and no attributes");
    return true;
}

static void strip_compensation(struct problem *problem) {
    memset(problem->compensations, 0, sizeof problem->compensations);
}

// Which layouts a reorder with compensation takes is a long list, different for each mask.
static bool compensation_fits(const struct refusal *refusal) {
    return control_is_refused(refusal, strip_compensation,
                              "no reorder adds this compensation with these layouts, types and "
                              "attributes");
}

bool limits_companions_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    for (enum quantized tensor = 0; tensor < QUANTIZED_COUNT; tensor++) {
        if (mask_is_dynamic(problem->scales.of[tensor].mask) &&
            !dynamic_scales_fit(refusal, tensor))
            return false;
    }
    return (!problem_is_sparse(problem) || encodings_fit(refusal)) &&
           (problem->dropout.probability == 0 || dropout_fits(refusal)) &&
           (!problem->rounding.stochastic || rounding_fits(refusal)) &&
           (quantization_is_empty(&problem->reductions) || reductions_fit(refusal)) &&
           (!problem_has_compensation(problem) || compensation_fits(refusal));
}
