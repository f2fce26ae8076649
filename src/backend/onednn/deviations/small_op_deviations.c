#include "backend/onednn/deviations/small_op_deviations.h"

#include "backend/onednn/tag_order.h"
#include "ops/resampling/weights.h"

static bool has_storage_type(const struct suspect *suspect) {
    for (int i = 0; i < suspect->signature->count; i++) {
        const enum dtype dtype = suspect->signature->at[i].dtype;
        if (dtype == DTYPE_S4 || dtype == DTYPE_U4 || dtype == DTYPE_E8M0)
            return true;
    }
    return false;
}

static const struct argument *weights_of(const struct suspect *suspect) {
    return signature_get(suspect->signature, PORT_WEI, 0);
}

static bool has_slope_for_each_channel(const struct suspect *suspect) {
    const struct shape *weights = &weights_of(suspect)->shape;
    return weights->rank > 1 && weights->dims[1] == suspect->src->shape.dims[1] &&
           shape_count(weights) == weights->dims[1];
}

static bool prelu_position_outside_channels(const struct suspect *suspect) {
    const struct shape strides = suspect_strides_of(suspect->src);
    bool is_outside = false;
    for (int axis = 2; axis < strides.rank; axis++)
        is_outside |= suspect->src->shape.dims[axis] > 1 && strides.dims[axis] >= strides.dims[1];
    return has_slope_for_each_channel(suspect) && suspect->src->shape.dims[1] > 1 && is_outside &&
           !tag_order_is_channels_last(suspect->src);
}

static bool prelu_blocked_weights(const struct suspect *suspect) {
    return has_slope_for_each_channel(suspect) && suspect_strides_of(suspect->src).rank &&
           strchr(weights_of(suspect)->tag.text, 'A');
}

static bool prelu_padded_tail(const struct suspect *suspect) {
    const struct argument *src = suspect->src;
    if (!tag_order_is_padded(src) || !shape_equal(&src->shape, &weights_of(suspect)->shape))
        return false;
    const struct tag_order order = tag_order_of(&src->tag, &src->shape);
    int64_t padded = 1;
    for (int i = 0; i < order.count; i++)
        padded *= order.loops[i].steps;
    return padded % suspect_floats_in_a_vector(suspect) != 0;
}

static bool prelu_gradient_shared_along_rows(const struct suspect *suspect) {
    const struct shape *src = &suspect->src->shape;
    const struct shape *weights = &weights_of(suspect)->shape;
    const struct shape shared = shape_masked(src, 6);
    return !problem_is_forward(suspect->problem) && src->rank == 4 && src->dims[2] > 1 &&
           shape_equal(weights, &shared) && !shape_equal(weights, src);
}

static bool prelu_empty_gradient(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) && shape_count(&suspect->src->shape) == 0;
}

// Where both fit, the kernels take a tensor for channels-last and not for row-major.
static bool resampling_width_of_one(const struct suspect *suspect) {
    const struct argument *src = suspect->src ? suspect->src : suspect->dst;
    const struct shape strides = suspect_strides_of(src);
    if (suspect_kernel_has(suspect, "ref") || suspect_last_size_of(src) != 1 || !strides.rank)
        return false;
    // Only the forward JIT kernel goes by the layout that it has found, and not by that stride
    // alone.
    const int64_t stride = strides.dims[strides.rank - 1];
    if (stride == 1 && suspect_positions_of(src) == 1 &&
        !(suspect_kernel_has(suspect, "jit") && problem_is_forward(suspect->problem)))
        return false;
    return stride != (tag_order_is_channels_last(src) ? src->shape.dims[1] : 1);
}

static bool varies_along_channels_only(UNUSED const struct suspect *suspect,
                                       const struct argument *operand) {
    return shape_count(&operand->shape) == operand->shape.dims[1];
}

static bool is_whole_and_per_channel(const struct suspect *suspect,
                                     const struct argument *operand) {
    return shape_equal(&operand->shape, &suspect->dst->shape) &&
           varies_along_channels_only(suspect, operand);
}

static bool resampling_operand_of_one_position(const struct suspect *suspect) {
    return suspect_has_operand(suspect, is_whole_and_per_channel);
}

// The first vector of channels is right. The AVX kernel has vectors of 4 where it reads or writes
// bytes.
static bool resampling_operand_in_wide_blocks(const struct suspect *suspect) {
    if (!suspect->src || !suspect_has_operand(suspect, varies_along_channels_only) ||
        suspect->src->shape.dims[1] <= (suspect_kernel_has(suspect, "avx2") ? 8 : 4))
        return false;
    const bool has_avx_bytes = text_ends_with(suspect->symptoms->kernel, ":avx") &&
                               dtype_is_int8(suspect->src->dtype) &&
                               suspect_has_tag(suspect->src, "aBx8b");
    const bool has_wide_blocks =
        suspect_has_tag(suspect->src, "aBx16b") ||
        (suspect_has_tag(suspect->src, "aBx8b") && !suspect_kernel_has(suspect, "avx2"));
    return has_wide_blocks && (dtype_size(suspect->dst->dtype) < 4 || has_avx_bytes) &&
           !suspect_kernel_has(suspect, "avx512") && !suspect_kernel_has(suspect, "avx10");
}

static bool resampling_comparison_not_generated(const struct suspect *suspect) {
    bool has_comparison = false;
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *operand = &suspect->signature->at[i];
        has_comparison |= argument_is(operand, PORT_OPERAND) &&
                          suspect_is_compared(suspect, operand) &&
                          (operand->dtype != DTYPE_F32 || shape_count(&operand->shape) > 1);
    }
    return has_comparison && resampling_is_linear(suspect->problem) &&
           suspect_has_tag(suspect->src, "aBx8b");
}

// No core has less of the last cache than this.
static bool resampling_streams_to_dst(const struct suspect *suspect) {
    const double bytes =
        signature_bytes(suspect->signature, false) + signature_bytes(suspect->signature, true);
    return suspect->symptoms->status == STATUS_CRASHED && problem_is_forward(suspect->problem) &&
           bytes > 0x1p19;
}

// Whether, on a long axis, f32 cannot tell a position of dst from this element or a neighbour.
static bool is_beside_doubtful_position(const struct suspect *suspect, const int64_t *position) {
    const int64_t rank = suspect->problem->window.rank;
    for (int64_t i = 0; i < rank; i++) {
        const struct resampling_axis axis =
            resampling_axis_of(suspect->problem, (int)(SPATIAL_AXES - rank + i), 0);
        if (axis.is_dyadic || (double)axis.input * (double)axis.output <= 0x1p23)
            continue;
        for (int64_t element = position[2 + i] - 1; element <= position[2 + i] + 1; element++) {
            if (resampling_may_fall_on(&axis, element))
                return true;
        }
    }
    return false;
}

static bool resampling_gradient_of_long_axis(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) && resampling_is_linear(suspect->problem) &&
           suspect_is_wrong_only(suspect, is_beside_doubtful_position);
}

static const struct deviation deviations[] = {
    {"storage-types-accepted", "reduction", "ref", ANY_DAMAGE " over-read", has_storage_type},
    {"storage-types-accepted", "shuffle", "ref", ANY_DAMAGE " over-read", has_storage_type},
    {"storage-types-accepted", "prelu", "ref", ANY_DAMAGE " over-read", has_storage_type},
    {"storage-types-accepted", "resampling", "ref", ANY_DAMAGE " over-read", has_storage_type},
    {"prelu-position-outside-channels", "prelu", "jit", ANY_DAMAGE " over-read",
     prelu_position_outside_channels},
    {"prelu-blocked-weights", "prelu", "jit", ANY_VALUES " unwritten dirty-padding",
     prelu_blocked_weights},
    {"prelu-padded-tail", "prelu", "jit", ANY_DAMAGE " over-read", prelu_padded_tail},
    {"prelu-gradient-shared-along-rows", "prelu", "ref", "unwritten",
     prelu_gradient_shared_along_rows},
    {"prelu-empty-gradient", "prelu", "", "unwritten late-crash", prelu_empty_gradient},
    {"resampling-width-of-one", "resampling", "", ANY_DAMAGE " over-read", resampling_width_of_one},
    {"resampling-operand-of-one-position", "resampling", "jit", MISREAD_OPERAND,
     resampling_operand_of_one_position},
    {"resampling-operand-in-wide-blocks", "resampling", "jit", MISREAD_OPERAND,
     resampling_operand_in_wide_blocks},
    {"resampling-comparison-not-generated", "resampling", "jit:avx", "error",
     resampling_comparison_not_generated},
    {"resampling-streams-to-dst", "resampling", "jit", "needs-alignment",
     resampling_streams_to_dst},
    {"resampling-gradient-of-long-axis", "resampling", "", "wrong",
     resampling_gradient_of_long_axis},
};

const char *small_op_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
