#include "backend/onednn/deviations/post_op_deviations.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "backend/onednn/tag_order.h"
#include "base/memory.h"
#include "ops/eltwise.h"
#include "ops/pool/pool.h"
#include "ops/softmax/softmax.h"

static bool is_blocked_broadcast(const struct suspect *suspect, const struct argument *operand) {
    return suspect_is_blocked(operand) &&
           (suspect_is_partly_broadcast(suspect, operand) ||
            (tag_order_is_padded(operand) && !suspect_is_blocked(suspect->dst)));
}

static bool blocked_operand(const struct suspect *suspect) {
    const struct argument *second = signature_get(suspect->signature, PORT_SRC1, 0);
    return !text_starts_with(suspect->symptoms->kernel, "ref") &&
           (suspect_has_operand(suspect, is_blocked_broadcast) ||
            (second && !suspect_is_blocked(suspect->src) && suspect_is_blocked(second) &&
             suspect_is_partly_broadcast(suspect, second)));
}

static bool has_scalar_comparison(const struct suspect *suspect) {
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *operand = &suspect->signature->at[i];
        if (argument_is(operand, PORT_OPERAND) && shape_count(&operand->shape) == 1 &&
            suspect_is_compared(suspect, operand))
            return true;
    }
    return false;
}

static bool is_select(enum algorithm algorithm) {
    return algorithm == ALG_SELECT;
}

// A case that fails only on the mirrored data has met a negative condition.
static bool select_condition_misread(const struct suspect *suspect) {
    return (suspect_kernel_has(suspect, "jit") || suspect_kernel_has(suspect, "br")) &&
           strcmp(suspect->symptoms->data, "mirrored") != 0 &&
           suspect_has_post_op(suspect, is_select);
}

static bool select_without_layout(const struct suspect *suspect) {
    return strstr(suspect->symptoms->reason, "no layout") &&
           suspect_has_post_op(suspect, is_select);
}

static bool gemm_conv_scalar_comparison(const struct suspect *suspect) {
    return symptoms_isa_has_avx512(suspect->symptoms) && has_scalar_comparison(suspect);
}

// The kernel knows channels that are blocked, innermost, or between the images and the positions.
static bool has_unknown_order(const struct argument *src) {
    const struct shape strides = suspect_strides_of(src);
    return strides.rank > 1 && strides.dims[1] != 1 &&
           (strides.dims[0] < strides.dims[1] ||
            (strides.rank > 2 && strides.dims[1] < strides.dims[2]));
}

static bool binary_unknown_order(const struct suspect *suspect) {
    return has_unknown_order(suspect->src) ||
           (suspect_is_blocked(suspect->src) && !text_starts_with(suspect->src->tag.text, "aB"));
}

static bool is_per_column(UNUSED const struct suspect *suspect, const struct argument *operand) {
    return operand->shape.rank > 2 && shape_count(&operand->shape) == suspect_last_size_of(operand);
}

static bool binary_per_column_operand(const struct suspect *suspect) {
    const struct argument *second = signature_get(suspect->signature, PORT_SRC1, 0);
    return !(suspect_has_tag(suspect->src, "abx") &&
             (argument_is_free(second) || suspect_has_tag(second, "abx"))) &&
           suspect_has_operand(suspect, is_per_column);
}

static bool softmax_operand_permuted_src(const struct suspect *suspect) {
    return suspect->src && !suspect_is_blocked(suspect->src) &&
           !suspect_has_tag(suspect->src, "abx") && !suspect_has_tag(suspect->src, "axb") &&
           suspect_has_operand(suspect, suspect_is_partly_broadcast);
}

static bool eltwise_dirties_padding(const struct suspect *suspect) {
    const struct eltwise_params *params = eltwise_params(suspect->problem);
    return params->algorithm == ALG_LINEAR
               ? params->beta != 0
               : params->algorithm == ALG_CLIP && (params->alpha > 0 || params->beta < 0);
}

static bool pool_average_wraps(const struct suspect *suspect) {
    for (int i = 0; i < suspect->symptoms->wrong_count; i++) {
        const struct wrong_element *wrong = &suspect->symptoms->wrong[i];
        if (!(wrong->expected >= 127 && wrong->got <= 0))
            return false;
    }
    return suspect->problem->post_ops.count &&
           pool_params(suspect->problem)->algorithm != POOLING_MAX;
}

static bool pool_max_from_dst_type(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return problem->post_ops.count && pool_params(problem)->algorithm == POOLING_MAX &&
           dtype_info(suspect->dst->dtype)->lowest > dtype_info(problem->dtypes[MAIN_SRC])->lowest;
}

static bool has_padded_dst(const struct suspect *suspect) {
    return problem_is_forward(suspect->problem) && tag_order_is_padded(suspect->src);
}

static bool binary_strided_scalar(const struct suspect *suspect) {
    const struct argument *second = signature_get(suspect->signature, PORT_SRC1, 0);
    return strstr(suspect->symptoms->reason, "creating") && suspect->dst->shape.rank == 1 &&
           dtype_is_int8(suspect->dst->dtype) &&
           (second->strides.rank || suspect_is_blocked(second));
}

static bool operand_one_position(const struct suspect *suspect) {
    const struct argument *dst = suspect->dst;
    return suspect->problem->window.rank &&
           shape_count_between(&dst->shape, 2, dst->shape.rank) == 1 && dst->shape.rank > 2 &&
           (suspect_kernel_has(suspect, "jit_") || suspect_kernel_has(suspect, "brg") ||
            suspect_kernel_has(suspect, "jit:")) &&
           !argument_is_free(dst) && suspect_strides_of(dst).rank && !suspect_has_tag(dst, "axb") &&
           suspect_has_operand(suspect, suspect_is_partly_broadcast);
}

static bool softmax_axis_blocked_twice(const struct suspect *suspect) {
    const char *first = suspect->src ? strpbrk(suspect->src->tag.text, "0123456789") : NULL;
    const char letter = (char)('a' + softmax_params(suspect->problem)->axis);
    return first && strchr(first, letter) != strrchr(first, letter);
}

static bool clip_below_zero_wraps(const struct suspect *suspect) {
    const struct eltwise_params *params = eltwise_params(suspect->problem);
    return suspect->dst->dtype == DTYPE_U8 && params->algorithm == ALG_CLIP && params->beta < 0;
}

static const struct deviation deviations[] = {
    {"blocked-broadcast-operand", NULL, "", ANY_VALUES " crash", blocked_operand},
    {"select-condition-misread", NULL, "", ANY_DAMAGE, select_condition_misread},
    {"pool-select-without-layout", "pool", "jit", "other", select_without_layout},
    {"gemm-conv-scalar-comparison", "conv", "gemm_s8", "wrong hypothesis",
     gemm_conv_scalar_comparison},
    {"binary-unknown-order", "binary", "jit", "unwritten wrong old-dst-read", binary_unknown_order},
    {"binary-per-column-operand", "binary", "jit", MISREAD_OPERAND " crash",
     binary_per_column_operand},
    {"softmax-operand-permuted-src", "softmax", "jit", MISREAD_OPERAND " crash",
     softmax_operand_permuted_src},
    {"int-eltwise-dirties-padding", "eltwise", "jit_int", "dirty-padding", eltwise_dirties_padding},
    {"int-pool-average-wraps", "pool", "jit_int", "wrong hypothesis conversion-overflow",
     pool_average_wraps},
    {"pool-max-starts-from-dst-type", "pool", "ref", "wrong hypothesis", pool_max_from_dst_type},
    {"lnorm-leaves-padding", "lnorm", "ref", "dirty-padding", has_padded_dst},
    {"binary-strided-scalar", "binary", "", "late-crash", binary_strided_scalar},
    {"conv-operand-one-position", NULL, "", MISREAD_OPERAND, operand_one_position},
    {"softmax-axis-blocked-twice", "softmax", "jit", ANY_DAMAGE, softmax_axis_blocked_twice},
    {"u8-clip-below-zero", "eltwise", "jit_int8:avx512", "wrong hypothesis", clip_below_zero_wraps},
};

const char *post_op_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
