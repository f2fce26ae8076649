#include "backend/onednn/deviations/elementwise_deviations.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "backend/onednn/tag_order.h"
#include "problem/op.h"

static bool binary_mixed_layouts_and_sizes(const struct suspect *suspect) {
    const struct argument *src = suspect->src;
    const struct argument *second = signature_get(suspect->signature, PORT_SRC1, 0);
    const bool rows_are_positions =
        text_starts_with(src->tag.text, "ab") && suspect_positions_of(src) > 1;
    const int64_t row = rows_are_positions ? suspect_positions_of(src) : src->shape.dims[1];
    return src->dtype != DTYPE_F32 && second->dtype == DTYPE_F32 &&
           dtype_is_int8(suspect->dst->dtype) && shape_equal(&src->shape, &second->shape) &&
           strcmp(src->tag.text, second->tag.text) != 0 &&
           row >= suspect_floats_in_a_vector(suspect);
}

static bool binary_blocked_int8_post_op(const struct suspect *suspect) {
    return suspect->problem->post_ops.count && dtype_is_int8(suspect->dst->dtype) &&
           tag_order_is_padded(suspect->src);
}

static bool binary_scalar_post_op_mask(const struct suspect *suspect) {
    const struct argument *dst = suspect->dst;
    const int64_t second = shape_count(&suspect->problem->shapes[1]);
    return (second == 1 || second == shape_count(&dst->shape)) && dst->shape.rank > 2 &&
           dst->shape.dims[0] > 1 && suspect_positions_of(dst) == 1 &&
           text_starts_with(suspect->src->tag.text, "ab") &&
           suspect_has_operand(suspect, suspect_is_per_channel);
}

static bool reorder_sum_after_dst_scale(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const struct argument *scale = signature_get(suspect->signature, PORT_SCALE, QUANTIZED_DST);
    return problem->post_ops.count && scale && scale->mask == 0 &&
           problem->scales.of[QUANTIZED_DST].value != 1 && suspect->src->dtype == DTYPE_F32 &&
           suspect->dst->dtype == DTYPE_F32 &&
           (tag_order_is_same(suspect->src, suspect->dst) ||
            strcmp(suspect->symptoms->diagnosis, "wrong-order") == 0);
}

static bool reorder_copy_to_4_bits(const struct suspect *suspect) {
    return dtype_info(suspect->dst->dtype)->bits == 4 && suspect->src->dtype != DTYPE_F32;
}

static bool binary_int8_dst_layout(const struct suspect *suspect) {
    return dtype_is_int8(suspect->dst->dtype) &&
           (suspect->dst->strides.rank ? suspect_is_blocked(suspect->src)
                                       : !tag_is_any(&suspect->dst->tag) &&
                                             !tag_order_is_same(suspect->dst, suspect->src));
}

static bool concat_of_4_bits(const struct suspect *suspect) {
    return dtype_info(suspect->src->dtype)->bits == 4 || dtype_info(suspect->dst->dtype)->bits == 4;
}

static bool concat_over_512_inputs(const struct suspect *suspect) {
    return signature_get(suspect->signature, PORT_SRC, 512) &&
           strstr(suspect->symptoms->reason, REFUSED_EXECUTION);
}

static const struct deviation deviations[] = {
    {"binary-mixed-layouts-and-sizes", "binary", "jit", MISREAD " crash",
     binary_mixed_layouts_and_sizes},
    {"binary-blocked-int8-post-op", "binary", "jit", "crash", binary_blocked_int8_post_op},
    {"binary-scalar-post-op-mask", "binary", "jit", MISREAD_OPERAND, binary_scalar_post_op_mask},
    {"reorder-sum-after-dst-scale", "reorder", "simple", "wrong wrong-order attribute-ignored",
     reorder_sum_after_dst_scale},
    {"reorder-copy-to-4-bits", "reorder", "jit_direct_copy",
     MISREAD " hypothesis unwritten out-of-bounds crash", reorder_copy_to_4_bits},
    {"binary-int8-dst-layout", "binary", "jit",
     MISREAD " unwritten dirty-padding out-of-bounds crash", binary_int8_dst_layout},
    {"concat-of-4-bits", "concat", "ref", MISREAD " hypothesis unwritten out-of-bounds crash",
     concat_of_4_bits},
    {"concat-over-512-inputs", "concat", "", "other", concat_over_512_inputs, 10},
};

const char *elementwise_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
