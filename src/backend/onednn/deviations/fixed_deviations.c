#include "backend/onednn/deviations/fixed_deviations.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "base/memory.h"
#include "ops/eltwise.h"
#include "ops/norm/norm.h"
#include "ops/pool/pool.h"

static bool reason_has(const struct suspect *suspect, const char *part) {
    return strstr(suspect->symptoms->reason, part);
}

static bool runs_avx512_code(const struct suspect *suspect) {
    return symptoms_isa_has_avx512(suspect->symptoms) &&
           !text_starts_with(suspect->symptoms->kernel, "ref");
}

static bool is_gelu_erf(enum algorithm algorithm) {
    return algorithm == ALG_GELU_ERF;
}

// What follows a post-op may magnify its error.
static bool gelu_erf_imprecise(const struct suspect *suspect) {
    const double most_error = 2e-4;
    return runs_avx512_code(suspect) &&
           (suspect_has_post_op(suspect, is_gelu_erf) ||
            (suspect_is_op(suspect, "eltwise") && problem_is_forward(suspect->problem) &&
             is_gelu_erf(eltwise_params(suspect->problem)->algorithm) &&
             symptoms_errors_are_within(suspect->symptoms, most_error, suspect->dst->dtype)));
}

static bool elu_gradient_near_zero(const struct suspect *suspect) {
    const struct eltwise_params *params = eltwise_params(suspect->problem);
    return !problem_is_forward(suspect->problem) && params->algorithm == ALG_ELU &&
           params->alpha != 1 && strcmp(suspect->symptoms->data, "edges") == 0;
}

static bool softmax_rounds_twice(const struct suspect *suspect) {
    const enum dtype dtype = suspect->dst->dtype;
    return problem_is_forward(suspect->problem) && (dtype == DTYPE_BF16 || dtype == DTYPE_F16) &&
           (suspect->problem->post_ops.count ||
            symptoms_errors_are_within(suspect->symptoms, 0, dtype));
}

static bool softmax_ignores_scales(const struct suspect *suspect) {
    return !suspect_kernel_has(suspect, "avx512") &&
           !quantization_is_empty(&suspect->problem->scales);
}

static bool has_no_layout(const struct suspect *suspect) {
    return reason_has(suspect, "no layout for dst");
}

// Operands of other types go through a register, as all do before AVX-512.
static bool compares_with_f32(const struct suspect *suspect, const char *name) {
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *operand = &suspect->signature->at[i];
        if (argument_is(operand, PORT_OPERAND) && suspect_is_compared(suspect, operand) &&
            operand->dtype == DTYPE_F32 && (!name || strcmp(operand->name, name) == 0))
            return runs_avx512_code(suspect);
    }
    return false;
}

// The strided brg kernel overlooks the error, and then calls the code that was not generated.
static bool comparison_tail_not_generated(const struct suspect *suspect) {
    return compares_with_f32(suspect, NULL) &&
           (suspect->symptoms->status == STATUS_CRASHED ? suspect_kernel_has(suspect, "strided")
                                                        : reason_has(suspect, "runtime_error"));
}

static bool comparison_tail_over_read(const struct suspect *suspect) {
    const struct symptoms *symptoms = suspect->symptoms;
    return symptoms->wrong_count == 0 && symptoms->tensor &&
           compares_with_f32(suspect, symptoms->tensor);
}

static bool binary_single_image_stride(const struct suspect *suspect) {
    const struct argument *second = signature_get(suspect->signature, PORT_SRC1, 0);
    return shape_equal(&suspect->src->shape, &second->shape) && second->shape.dims[0] == 1 &&
           (suspect->src->strides.rank || second->strides.rank);
}

static bool resampling_operand_in_memory_order(const struct suspect *suspect) {
    return !suspect_has_tag(suspect->src, "abx") && suspect_has_operand(suspect, NULL);
}

static bool rnn_math_mode_changes_type(const struct suspect *suspect) {
    return suspect->problem->fpmath.mode != FPMATH_STRICT &&
           (suspect->signature->at[0].dtype != DTYPE_F32 || suspect_kernel_has(suspect, "vnni") ||
            suspect_kernel_has(suspect, "16"));
}

static int scale_mask_of(const struct suspect *suspect, enum quantized tensor) {
    const struct argument *scale = signature_get(suspect->signature, PORT_SCALE, (int)tensor);
    return scale ? scale->mask : 0;
}

static bool reorder_scale_masks_differ(const struct suspect *suspect) {
    const int src = scale_mask_of(suspect, QUANTIZED_SRC);
    const int dst = scale_mask_of(suspect, QUANTIZED_DST);
    return src && dst && src != dst && reason_has(suspect, REFUSED_EXECUTION);
}

static bool reorder_empty_dst_scale(const struct suspect *suspect) {
    return shape_count(&suspect->dst->shape) == 0 && reason_has(suspect, "SIGFPE") &&
           (scale_mask_of(suspect, QUANTIZED_SRC) || scale_mask_of(suspect, QUANTIZED_DST));
}

static bool reorder_refuses_zero_points_late(const struct suspect *suspect) {
    bool varies = false;
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *argument = &suspect->signature->at[i];
        varies |= argument_is(argument, PORT_ZERO_POINT) && shape_count(&argument->shape) != 1;
    }
    return varies && reason_has(suspect, REFUSED_EXECUTION);
}

static bool repeats_eltwise_post_op(const struct suspect *suspect) {
    const struct post_ops *post_ops = &suspect->problem->post_ops;
    for (const struct post_op *at = post_ops->at; at < post_ops->at + post_ops->count; at++) {
        const struct post_op *first = &post_ops->at[post_ops_find(post_ops, at->algorithm)];
        if (first->alpha != at->alpha || first->beta != at->beta)
            return !text_starts_with(suspect->symptoms->kernel, "ref");
    }
    return false;
}

static bool has_stride_past_kernel(const struct suspect *suspect) {
    const struct window_axis *axes = suspect->problem->window.axes;
    return dtype_is_int8(suspect->problem->dtypes[MAIN_SRC]) &&
           (axes[0].stride > axes[0].kernel || axes[1].stride > axes[1].kernel);
}

static bool has_src_zero_point_mask(const struct suspect *suspect) {
    const struct argument *zero_point =
        signature_get(suspect->signature, PORT_ZERO_POINT, QUANTIZED_SRC);
    return zero_point && zero_point->mask;
}

static bool is_16_bit_gradient(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) && dtype_info(suspect->dst->dtype)->bits == 16;
}

static bool has_sum(const struct suspect *suspect) {
    return post_ops_find(&suspect->problem->post_ops, ALG_SUM) >= 0;
}

static bool is_average(const struct suspect *suspect) {
    return pool_params(suspect->problem)->algorithm != POOLING_MAX;
}

static bool has_4_bit_float_dst(const struct suspect *suspect) {
    return suspect->dst->dtype == DTYPE_F4_E2M1 || suspect->dst->dtype == DTYPE_F4_E3M0;
}

static bool gnorm_gradient_of_channels(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const int64_t *sizes = suspect->src->shape.dims;
    return !problem_is_forward(problem) && !norm_has(problem, NORM_GIVEN_STATISTICS) &&
           (sizes[0] > 1 || sizes[1] > problem->window.groups) && suspect->symptoms->tensor &&
           strcmp(suspect->symptoms->tensor, PORT_DIFF_SRC) == 0;
}

static const struct deviation deviations[] = {
    {"repeated-post-op", NULL, "", ANY_VALUES, repeats_eltwise_post_op, 0, 1},
    {"deconv-stride-past-kernel", "deconv", "jit_", MISREAD " crash", has_stride_past_kernel, 0, 1},
    {"deconv-zero-point-mask", "deconv", "", ANY_VALUES, has_src_zero_point_mask, 0, 1},
    {"pool-gradient-summed-in-bf16", "pool", "ref", "wrong rounding-mode", is_16_bit_gradient, 0,
     2},
    {"resampling-sum-misread", "resampling", "ref", ANY_VALUES, has_sum, 0, 3},
    {"sse41-needs-alignment", "pool", "sse41", "needs-alignment", is_average, 0, 8},
    {"reorder-to-f4-not-saturated", "reorder", "simple", "conversion-overflow infinity-lost",
     has_4_bit_float_dst, 7, 11},
    {"bnorm-s8-without-layout", "bnorm", "bnorm_s8", "other", has_no_layout, 0, 1},
    {"elu-gradient-near-zero", "eltwise", "jit", "wrong", elu_gradient_near_zero, 0, 1},
    {"gelu-erf-imprecise", NULL, "", "wrong", gelu_erf_imprecise, 0, 2},
    {"resampling-operand-in-memory-order", "resampling", "simple", MISREAD_OPERAND,
     resampling_operand_in_memory_order, 0, 3},
    {"reorder-scale-masks-differ", "reorder", "simple", "other", reorder_scale_masks_differ, 0, 3},
    {"rnn-math-mode-changes-type", "rnn", "brgemm", ANY_DAMAGE, rnn_math_mode_changes_type, 0, 4},
    {"softmax-ignores-scales", "softmax", "jit", "wrong hypothesis", softmax_ignores_scales, 0, 4},
    {"softmax-rounds-twice", "softmax", "", "wrong rounding-mode", softmax_rounds_twice, 0, 5},
    {"comparison-tail-not-generated", NULL, "", "error crash", comparison_tail_not_generated, 0, 9},
    {"binary-single-image-stride", "binary", "jit", ANY_VALUES, binary_single_image_stride, 0, 9},
    {"reorder-empty-with-scales", "reorder", "simple", "crash", reorder_empty_dst_scale, 0, 10},
    {"reorder-zero-point-mask", "reorder", "", "other", reorder_refuses_zero_points_late, 0, 10},
    {"gnorm-gradient-of-channels", "gnorm", "ref", "wrong hypothesis", gnorm_gradient_of_channels,
     3, 10},
    {"comparison-tail-over-read", NULL, "", "over-read", comparison_tail_over_read, 9, 13},
};

const char *fixed_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
