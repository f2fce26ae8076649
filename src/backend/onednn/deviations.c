#include "backend/onednn/deviations.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/graph_deviations.h"
#include "op/op.h"

// The newest version in which these were seen. A failure in a later one deserves a fresh look.
enum { LAST_MINOR_SEEN = 13 };

struct suspect {
    const struct symptoms *symptoms;
    const struct problem *problem;
    struct signature signature;
};

static bool diagnosed(const struct suspect *suspect, const char *diagnosis) {
    return strcmp(suspect->symptoms->diagnosis, diagnosis) == 0;
}

static bool has_post_op(const struct suspect *suspect, bool (*is_of_kind)(enum algorithm)) {
    const struct post_ops *post_ops = &suspect->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        if (is_of_kind(post_ops->at[i].algorithm))
            return true;
    }
    return false;
}

static bool has_operand(enum algorithm algorithm) {
    return algorithm_is_binary(algorithm) || algorithm == ALG_PRELU;
}

static bool spoils_zeros(enum algorithm algorithm) {
    return algorithm_is_comparison(algorithm) || algorithm == ALG_DIV;
}

static bool is_row_major(const struct argument *argument) {
    return text_starts_with("abcdefghijkl", argument->tag.text);
}

static bool is_permuted(const struct argument *argument) {
    return !tag_is_any(&argument->tag) && !is_row_major(argument);
}

static const struct argument *dst_of(const struct suspect *suspect) {
    return signature_output(&suspect->signature);
}

static bool is_strided(const struct suspect *suspect) {
    const struct window_axis *axes = suspect->problem->window.axes;
    return axes[0].stride > 1 || axes[1].stride > 1 || axes[2].stride > 1;
}

static bool gemm_comparison_tail(const struct suspect *suspect) {
    return dtype_is_int8(suspect->problem->dtypes[MAIN_SRC]) &&
           has_post_op(suspect, algorithm_is_comparison) &&
           quantization_has(&suspect->problem->zero_points, QUANTIZED_DST);
}

static bool dst_scale_mask(const struct suspect *suspect) {
    const struct argument *scale = signature_get(&suspect->signature, ROLE_SCALE, QUANTIZED_DST);
    return scale && scale->mask > 0;
}

static bool gemm_single_column(const struct suspect *suspect) {
    const struct argument *dst = dst_of(suspect);
    return dtype_is_int8(suspect->problem->dtypes[MAIN_SRC]) &&
           dst->shape.dims[dst->shape.rank - 1] == 1 && (dst->strides.rank || is_permuted(dst));
}

static bool brg_permuted_dst(const struct suspect *suspect) {
    return dst_of(suspect)->shape.rank > 2 && is_permuted(dst_of(suspect)) &&
           has_post_op(suspect, has_operand);
}

static bool brg_permuted_operand(const struct suspect *suspect) {
    for (int i = 0; i < suspect->signature.count; i++) {
        const struct argument *operand = &suspect->signature.at[i];
        if (operand->role == ROLE_OPERAND && is_permuted(operand) &&
            __builtin_popcount((unsigned)operand->mask) > 1 &&
            suspect->problem->post_ops.at[operand->index].algorithm != ALG_PRELU)
            return true;
    }
    return false;
}

static bool gemm_conv_channels_first(const struct suspect *suspect) {
    return suspect->problem->window.input_channels == 1 && is_row_major(dst_of(suspect));
}

static bool binary_dirties_padding(const struct suspect *suspect) {
    return diagnosed(suspect, "dirty-padding") &&
           (has_post_op(suspect, spoils_zeros) || spoils_zeros(suspect->problem->algorithm));
}

static bool bf16_comparison_not_generated(const struct suspect *suspect) {
    return strstr(suspect->symptoms->reason, "runtime_error") &&
           has_post_op(suspect, algorithm_is_comparison);
}

static bool pool_gradient_summed_narrow(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    bool windows_overlap = false;
    for (int i = 0; i < SPATIAL_AXES; i++)
        windows_overlap |= problem->window.axes[i].kernel > problem->window.axes[i].stride;
    return !problem_is_forward(problem) && windows_overlap &&
           dtype_info(problem->dtypes[MAIN_SRC])->bits == 16;
}

static bool strided_1x1_weights_gradient(const struct suspect *suspect) {
    const enum direction direction = suspect->problem->direction;
    return is_strided(suspect) && (direction == BWD_W || direction == BWD_WB);
}

static bool select_negative_condition(const struct suspect *suspect) {
    return post_ops_find(&suspect->problem->post_ops, ALG_SELECT) >= 0 &&
           !strstr(suspect->symptoms->kernel, "ref") &&
           (strcmp(suspect->symptoms->data, "mirrored") == 0 ||
            suspect->problem->settings.filling == FILLING_FULL);
}

static bool ip_weights_in_other_order(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return problem->direction == FWD_I && problem->window.rank > 0 &&
           !is_row_major(signature_get(&suspect->signature, ROLE_SRC, 0)) &&
           (strstr(suspect->symptoms->kernel, "matmul") ||
            text_starts_with(suspect->symptoms->kernel, "gemm:jit"));
}

static bool has_s8_src(const struct suspect *suspect) {
    return suspect->problem->dtypes[MAIN_SRC] == DTYPE_S8;
}

static bool compensates_src(const struct suspect *suspect) {
    return has_s8_src(suspect) || quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC);
}

static bool deconv_stride_past_kernel(const struct suspect *suspect) {
    bool leaves_gaps = false;
    for (int i = 0; i < SPATIAL_AXES; i++)
        leaves_gaps |=
            suspect->problem->window.axes[i].stride > suspect->problem->window.axes[i].kernel;
    return leaves_gaps && has_s8_src(suspect);
}

static bool binary_blocked_int8_post_op(const struct suspect *suspect) {
    return suspect->symptoms->status == STATUS_CRASHED && suspect->problem->post_ops.count &&
           dtype_is_int8(dst_of(suspect)->dtype) &&
           strpbrk(suspect->problem->tags[MAIN_SRC].text, "0123456789");
}

static bool second_prelu_mask(const struct suspect *suspect) {
    int first_mask = -1;
    for (int i = 0; i < suspect->signature.count; i++) {
        const struct argument *slopes = &suspect->signature.at[i];
        if (slopes->role != ROLE_OPERAND ||
            suspect->problem->post_ops.at[slopes->index].algorithm != ALG_PRELU)
            continue;
        if (first_mask >= 0 && slopes->mask != first_mask)
            return !strstr(suspect->symptoms->kernel, "avx");
        first_mask = slopes->mask;
    }
    return false;
}

static bool gemm_ip_drops_prelu(const struct suspect *suspect) {
    return suspect->problem->dtypes[MAIN_SRC] == DTYPE_BF16 &&
           dst_of(suspect)->dtype == DTYPE_F32 &&
           post_ops_find(&suspect->problem->post_ops, ALG_PRELU) >= 0;
}

static bool binary_mixed_layouts_and_sizes(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return dtype_is_int8(problem->dtypes[MAIN_SRC]) && !dtype_is_int8(problem->dtypes[MAIN_WEI]) &&
           strcmp(problem->tags[MAIN_SRC].text, problem->tags[MAIN_WEI].text) != 0 &&
           shape_equal(&problem->shapes[0], &problem->shapes[1]);
}

static bool binary_scalar_post_op_mask(const struct suspect *suspect) {
    return shape_count(&suspect->problem->shapes[1]) == 1 && has_post_op(suspect, has_operand);
}

static bool reorder_sum_after_dst_scale(const struct suspect *suspect) {
    return suspect->problem->post_ops.count &&
           quantization_has(&suspect->problem->scales, QUANTIZED_DST);
}

static bool bf16_odd_channels_leak_nan(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const int64_t groups = problem->window.groups ? problem->window.groups : 1;
    return problem->settings.filling == FILLING_NAN && problem->dtypes[MAIN_SRC] == DTYPE_BF16 &&
           problem->window.input_channels / groups % 2;
}

static bool binary_int8_dst_layout(const struct suspect *suspect) {
    const struct argument *src = signature_get(&suspect->signature, ROLE_SRC, 0);
    const struct argument *dst = signature_output(&suspect->signature);
    return dtype_is_int8(dst->dtype) && !tag_is_any(&dst->tag) &&
           strcmp(src->tag.text, dst->tag.text) != 0;
}

static bool pinned_halved_weights(const struct suspect *suspect) {
    return suspect->problem->prepack == PREPACK_PIN &&
           (has_s8_src(suspect) || suspect->problem->settings.load_packed[0]);
}

// The threads may collide alike in two runs, or only in the one with another old dst, so the race
// is not always diagnosed as one.
static bool strided_1x1_int8_race(const struct suspect *suspect) {
    return is_strided(suspect) && suspect->symptoms->device->threads > 1 &&
           (diagnosed(suspect, "nondeterministic") || diagnosed(suspect, "old-dst-read") ||
            diagnosed(suspect, ""));
}

static bool has_odd_input_channels(const struct suspect *suspect) {
    return suspect->problem->window.input_channels % 2;
}

static bool pool_row_major_operand(const struct suspect *suspect) {
    for (int i = 0; i < suspect->signature.count; i++) {
        const struct argument *operand = &suspect->signature.at[i];
        if (operand->role == ROLE_OPERAND && is_row_major(operand) &&
            shape_equal(&operand->shape, &dst_of(suspect)->shape))
            return is_row_major(signature_get(&suspect->signature, ROLE_SRC, 0));
    }
    return false;
}

static bool avx2_vnni_operand_tail(const struct suspect *suspect) {
    const char *kernel = suspect->symptoms->kernel;
    if (!strstr(kernel, "brg") || strstr(kernel, "avx2_vnni_2") ||
        text_starts_with(suspect->symptoms->device->isa, "avx2"))
        return false;
    for (int i = 0; i < suspect->signature.count; i++) {
        if (suspect->signature.at[i].role == ROLE_OPERAND && suspect->signature.at[i].mask)
            return true;
    }
    return false;
}

static const struct deviation {
    const char *name;
    const char *op;     // NULL for any
    const char *kernel; // part of its name
    bool may_crash;
    bool (*fits)(const struct suspect *suspect);
} deviations[] = {
    {"matmul-dst-scale-mask", "matmul", "", false, dst_scale_mask},
    {"gemm-comparison-tail", "matmul", "gemm:jit", false, gemm_comparison_tail},
    {"gemm-single-column", "matmul", "gemm:jit", false, gemm_single_column},
    {"brg-permuted-dst", "matmul", "brg_matmul", true, brg_permuted_dst},
    {"brg-permuted-operand", "matmul", "brg_matmul", false, brg_permuted_operand},
    {"gemm-conv-channels-first", "conv", "gemm_s8", false, gemm_conv_channels_first},
    {"binary-dirties-padding", NULL, "jit", false, binary_dirties_padding},
    {"bf16-comparison-not-generated", "conv", "bf16", false, bf16_comparison_not_generated},
    {"pool-gradient-summed-narrow", "pool", "jit", false, pool_gradient_summed_narrow},
    {"strided-1x1-weights-gradient", "conv", "jit_1x1:avx2", true, strided_1x1_weights_gradient},
    {"select-negative-condition", NULL, "", false, select_negative_condition},
    {"ip-weights-in-other-order", "ip", "", false, ip_weights_in_other_order},
    {"brg-strided-deconv-s8", "deconv", "brgconv_strided", false, compensates_src},
    {"deconv-stride-past-kernel", "deconv", "jit_", true, deconv_stride_past_kernel},
    {"second-prelu-mask", NULL, "", false, second_prelu_mask},
    {"gemm-ip-drops-prelu", "ip", "gemm", false, gemm_ip_drops_prelu},
    {"binary-mixed-layouts-and-sizes", "binary", "jit", true, binary_mixed_layouts_and_sizes},
    {"binary-blocked-int8-post-op", "binary", "jit", true, binary_blocked_int8_post_op},
    {"binary-scalar-post-op-mask", "binary", "jit", false, binary_scalar_post_op_mask},
    {"reorder-sum-after-dst-scale", "reorder", "simple", false, reorder_sum_after_dst_scale},
    {"binary-int8-dst-layout", "binary", "jit", true, binary_int8_dst_layout},
    {"strided-1x1-int8-race", "conv", "jit_uni_int8_1x1", false, strided_1x1_int8_race},
    {"pinned-halved-weights", NULL, "ref", false, pinned_halved_weights},
    {"bf16-odd-channels-leak-nan", "conv", "bf16", false, bf16_odd_channels_leak_nan},
    {"bf16-1x1-odd-channels", "conv", "jit_bf16_1x1", false, has_odd_input_channels},
    {"pool-row-major-operand", "pool", "jit:avx512", false, pool_row_major_operand},
    {"avx2-vnni-operand-tail", NULL, "avx2_vnni", false, avx2_vnni_operand_tail},
};

const char *deviations_find(const struct symptoms *symptoms) {
    const char *minor = strchr(symptoms->device->library_version, '.');
    if (!minor || strtol(minor + 1, NULL, 10) > LAST_MINOR_SEEN)
        return NULL;
    if (problem_is_graph(symptoms->problem))
        return graph_deviations_find(symptoms);
    struct suspect suspect = {symptoms, symptoms->problem};
    struct error ignored;
    op_declare(symptoms->problem, &suspect.signature, &ignored);
    const bool crashed = symptoms->status == STATUS_CRASHED || symptoms->status == STATUS_TIMEOUT;
    for (int i = 0; i < COUNT_OF(deviations); i++) {
        const struct deviation *deviation = &deviations[i];
        if ((!deviation->op || strcmp(deviation->op, symptoms->problem->driver->name) == 0) &&
            strstr(symptoms->kernel, deviation->kernel) &&
            (crashed ? deviation->may_crash : symptoms->status == STATUS_FAILED) &&
            deviation->fits(&suspect))
            return deviation->name;
    }
    return NULL;
}
