#include "backend/onednn/deviations/normalization_deviations.h"

#include <math.h>

#include "backend/onednn/tag_order.h"
#include "ops/lrn/lrn.h"
#include "ops/norm/norm.h"
#include "ops/softmax/softmax.h"

// Whether the run of elements that a softmax kernel takes in vectors ends in a partial one. The run
// is the axis if that is innermost, and otherwise all that lies inside the axis.
static bool has_partial_vector(const struct suspect *suspect) {
    const int axis = softmax_params(suspect->problem)->axis;
    const struct tag_order order = tag_order_of(&suspect->src->tag, &suspect->src->shape);
    int64_t inside = 1;
    for (int i = order.count - 1; i >= 0 && order.loops[i].axis != axis; i--)
        inside *= order.loops[i].steps;
    const int64_t length = suspect->src->shape.dims[axis];
    return length == 1 || (inside > 1 ? inside : length) % 8;
}

static bool softmax_comparison_tail(const struct suspect *suspect) {
    return suspect_has_operand(suspect, suspect_is_compared) && has_partial_vector(suspect);
}

static bool softmax_u8_padded_axis(const struct suspect *suspect) {
    for (int i = 0; i < suspect->symptoms->wrong_count; i++) {
        if (!(suspect->symptoms->wrong[i].got > suspect->symptoms->wrong[i].high))
            return false;
    }
    return suspect->dst->dtype == DTYPE_U8 && suspect->src && tag_order_is_padded(suspect->src);
}

static bool softmax_padded_axis_not_generated(const struct suspect *suspect) {
    return strstr(suspect->symptoms->reason, "runtime_error") &&
           (suspect_kernel_has(suspect, "avx512") || suspect_kernel_has(suspect, "avx10")) &&
           dtype_info(suspect->dst->dtype)->bits == 8 && suspect->src &&
           tag_order_is_padded(suspect->src);
}

static bool softmax_operand_one_position(const struct suspect *suspect) {
    const struct shape *shape = &suspect->dst->shape;
    return shape->rank > 2 && shape_count_between(shape, 2, shape->rank) == 1 &&
           softmax_params(suspect->problem)->axis == 1 &&
           suspect_has_operand(suspect, suspect_is_per_channel) &&
           text_starts_with(suspect->src->tag.text, "ab");
}

static bool operand_read_in_memory_order(const struct suspect *suspect) {
    return suspect_has_operand(suspect, NULL) &&
           (!tag_order_is_row_major(suspect->src) || tag_order_is_padded(suspect->src));
}

// The kernel's dense path is for an axis that is last, both in the shape and in memory.
static bool softmax_operand_in_memory_order(const struct suspect *suspect) {
    const struct shape *shape = &suspect->dst->shape;
    const int axis = softmax_params(suspect->problem)->axis;
    if (!operand_read_in_memory_order(suspect) ||
        shape_count_between(shape, axis + 1, shape->rank) > 1)
        return false;
    const struct tag_order order = tag_order_of(&suspect->src->tag, shape);
    return shape->dims[axis] == 1 || order.loops[order.count - 1].axis == axis;
}

static bool softmax_gradient_padding_size(const struct suspect *suspect) {
    const struct argument *result = signature_get(suspect->signature, PORT_DST, 0);
    return !problem_is_forward(suspect->problem) && tag_order_is_padded(result) &&
           dtype_size(result->dtype) != dtype_size(suspect->dst->dtype);
}

static bool varies_along_rows(UNUSED const struct suspect *suspect,
                              const struct argument *operand) {
    return suspect_last_size_of(operand) > 1;
}

// The kernel goes by the tag, even where axes of size 1 make it the same as a row-major one.
static bool lnorm_operand_along_rows(const struct suspect *suspect) {
    return !text_starts_with("abcde", suspect->src->tag.text) &&
           suspect_has_operand(suspect, varies_along_rows);
}

static bool rms_gradient_subtracts_mean(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) && norm_has(suspect->problem, NORM_RMS) &&
           !norm_has(suspect->problem, NORM_GIVEN_STATISTICS) &&
           !suspect->symptoms->has_more_wrong_outputs;
}

// Whether the errors are no larger than the roundings of a sum of so many terms can make them.
static bool is_rounding_of(const struct symptoms *symptoms, double terms) {
    for (int i = 0; i < symptoms->wrong_count; i++) {
        const struct wrong_element *wrong = &symptoms->wrong[i];
        if (!(fabs(wrong->got - wrong->expected) <= terms * 0x1p-24 * (1 + fabs(wrong->expected))))
            return false;
    }
    return symptoms->wrong_count > 0;
}

// The library takes the channels of such a tensor for its width too. The reference kernel then only
// repeats terms, which leaves their means as they are, but for the roundings of a far longer sum.
// It also counts that width when it looks for a post-op's operand.
static bool gnorm_without_space(const struct suspect *suspect) {
    const double channels = (double)suspect->src->shape.dims[1];
    return suspect->src->shape.rank == 2 && channels > 1 &&
           (!suspect_kernel_has(suspect, "ref") || suspect_has_operand(suspect, NULL) ||
            is_rounding_of(suspect->symptoms,
                           channels * channels / (double)suspect->problem->window.groups) ||
            (norm_has_weight_gradients(suspect->problem) &&
             norm_has(suspect->problem, NORM_SCALE | NORM_SHIFT)));
}

static bool bnorm_strided_workspace(const struct suspect *suspect) {
    const struct argument *src = suspect->src;
    int64_t last = 0;
    for (int axis = 0; axis < src->strides.rank; axis++)
        last += (src->shape.dims[axis] - 1) * src->strides.dims[axis];
    return norm_has_relu(suspect->problem) && suspect->problem->direction != FWD_I &&
           last >= shape_count(&src->shape);
}

static bool has_slope(const struct suspect *suspect) {
    return suspect->problem->post_ops.count && suspect->problem->post_ops.at[0].alpha != 0;
}

static bool is_in_last_block(const struct suspect *suspect, const int64_t *position) {
    return position[1] / 16 == suspect->src->shape.dims[1] / 16;
}

static bool bnorm_slope_tail(const struct suspect *suspect) {
    return has_slope(suspect) && suspect->src->shape.dims[1] > 16 &&
           suspect_is_wrong_only(suspect, is_in_last_block);
}

static bool bnorm_slope_replaces_relu(const struct suspect *suspect) {
    return has_slope(suspect) && norm_has_relu(suspect->problem);
}

static bool lrn_within_even_size(const struct suspect *suspect) {
    const struct lrn_params *params = lrn_params(suspect->problem);
    return params->algorithm == LRN_WITHIN && params->size % 2 == 0;
}

static bool lrn_gradient_of_one_channel(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) && lrn_params(suspect->problem)->size < 3;
}

static bool is_in_last_two_blocks(const struct suspect *suspect, const int64_t *position) {
    return position[1] / 16 >= suspect->src->shape.dims[1] / 16 - 1;
}

static bool lrn_gradient_tail(const struct suspect *suspect) {
    const int64_t channels = suspect->src->shape.dims[1];
    return !problem_is_forward(suspect->problem) && channels > 16 && channels % 16 &&
           dtype_size(suspect->src->dtype) == 2 &&
           suspect_is_wrong_only(suspect, is_in_last_two_blocks);
}

static bool lrn_gradient_wide_window(const struct suspect *suspect) {
    const int64_t channels = suspect->src->shape.dims[1];
    return !problem_is_forward(suspect->problem) && lrn_params(suspect->problem)->size >= 7 &&
           channels > 16 &&
           (dtype_size(suspect->src->dtype) == 2 ||
            (channels % 16 && suspect_is_wrong_only(suspect, is_in_last_two_blocks)));
}

static const struct deviation deviations[] = {
    {"softmax-comparison-tail", "softmax", "jit:avx2", MISREAD_OPERAND " unwritten",
     softmax_comparison_tail},
    {"softmax-u8-padded-axis", "softmax", "jit", "wrong hypothesis", softmax_u8_padded_axis},
    {"softmax-padded-axis-not-generated", "softmax", "jit", "error",
     softmax_padded_axis_not_generated},
    {"softmax-operand-one-position", "softmax", "jit", MISREAD_OPERAND,
     softmax_operand_one_position},
    {"softmax-operand-in-memory-order", "softmax", "ref", MISREAD_OPERAND,
     softmax_operand_in_memory_order},
    {"softmax-gradient-padding-size", "softmax", "ref",
     "dirty-padding out-of-bounds input-modified crash late-crash", softmax_gradient_padding_size},
    {"lnorm-operand-in-memory-order", "lnorm", "simple", MISREAD_OPERAND,
     operand_read_in_memory_order},
    {"lnorm-operand-along-rows", "lnorm", "jit", MISREAD_OPERAND " crash",
     lnorm_operand_along_rows},
    {"rms-gradient-subtracts-mean", "lnorm", "", "mean-subtracted", rms_gradient_subtracts_mean},
    {"gnorm-without-space", "gnorm", "", ANY_DAMAGE, gnorm_without_space},
    {"bnorm-strided-workspace", "bnorm", "ref", ANY_DAMAGE, bnorm_strided_workspace},
    {"bnorm-slope-tail", "bnorm", "s8_jit:avx512", ANY_VALUES, bnorm_slope_tail},
    {"bnorm-slope-replaces-relu", "bnorm", "jit", "wrong relu-ignored", bnorm_slope_replaces_relu},
    {"lrn-within-even-size", "lrn", "jit", "wrong hypothesis", lrn_within_even_size},
    {"lrn-gradient-of-one-channel", "lrn", "lrn_jit", "late-crash", lrn_gradient_of_one_channel},
    {"lrn-gradient-wide-window", "lrn", "lrn_jit", MISREAD, lrn_gradient_wide_window},
    {"lrn-16-bit-gradient-tail", "lrn", "lrn_jit", MISREAD, lrn_gradient_tail},
};

const char *normalization_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
