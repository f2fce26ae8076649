#include "backend/onednn/deviations/fixed_matmul_deviations.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "backend/onednn/tag_order.h"
#include "base/memory.h"
#include "ops/sdpa/sdpa.h"

static const struct argument *weights_of(const struct suspect *suspect) {
    return signature_get(suspect->signature, PORT_WEI, 0);
}

static bool has_row_with_short_stride(const struct suspect *suspect) {
    const struct shape strides = suspect_strides_of(suspect->dst);
    return strides.rank && suspect->dst->shape.dims[strides.rank - 2] == 1 &&
           strides.dims[strides.rank - 2] < suspect_last_size_of(suspect->dst);
}

static bool gemm_refuses_short_stride(const struct suspect *suspect) {
    return has_row_with_short_stride(suspect) &&
           strstr(suspect->symptoms->reason, REFUSED_EXECUTION);
}

// Whether the largest stride of a batch dimension over the smallest is the number of matrices,
// although the last such stride does not lead from each matrix to the next.
static bool only_seems_nested(const struct argument *matrices) {
    const struct shape strides = suspect_strides_of(matrices);
    const int64_t batch_axes = strides.rank - 2;
    int64_t least = INT64_MAX;
    int64_t most = 0;
    bool is_nested = true;
    for (int axis = 0; axis < batch_axes; axis++) {
        const int64_t stride = strides.dims[axis];
        least = stride < least ? stride : least;
        most = stride > most ? stride : most;
        is_nested &= matrices->shape.dims[axis] == 1 ||
                     stride == strides.dims[batch_axes - 1] *
                                   shape_count_between(&matrices->shape, axis + 1, batch_axes);
    }
    return !is_nested && least > 0 &&
           most / least == shape_count_between(&matrices->shape, 0, batch_axes);
}

static bool brg_batch_stride_ratio(const struct suspect *suspect) {
    return only_seems_nested(suspect->src) || only_seems_nested(weights_of(suspect)) ||
           only_seems_nested(suspect->dst);
}

static bool attention_batch_stride_ratio(const struct suspect *suspect) {
    bool fits = false;
    for (int i = 0; i < suspect->signature->count; i++)
        fits |= only_seems_nested(&suspect->signature->at[i]);
    return fits && !suspect_kernel_has(suspect, "sdp_");
}

// A sum over each row of the incoming gradient keeps that one's order, and becomes a post-op's
// operand.
static bool attention_permuted_operand(const struct suspect *suspect) {
    const struct argument *incoming = signature_get(suspect->signature, PORT_DIFF_DST, 0);
    return incoming && !argument_is_free(incoming) && !tag_order_is_row_major(incoming) &&
           suspect->symptoms->tensor && strcmp(suspect->symptoms->tensor, "diff_value") != 0;
}

static const struct argument *scale_of(const struct suspect *suspect, enum quantized tensor) {
    return signature_get(suspect->signature, PORT_SCALE, (int)tensor);
}

static bool scales_weights_along_k(const struct suspect *suspect) {
    const struct argument *scale = scale_of(suspect, QUANTIZED_WEI);
    return scale && scale->mask >> (scale->shape.rank - 2) & 1;
}

static bool brg_int8_scale_groups(const struct suspect *suspect) {
    return dtype_is_int8(suspect->src->dtype) && scales_weights_along_k(suspect);
}

static bool brg_int8_zero_point_mask(const struct suspect *suspect) {
    const struct argument *zero_point =
        signature_get(suspect->signature, PORT_ZERO_POINT, QUANTIZED_WEI);
    return dtype_is_int8(suspect->src->dtype) && zero_point && shape_count(&zero_point->shape) > 1;
}

static bool brg_narrow_src_scale(const struct suspect *suspect) {
    const struct argument *scale = scale_of(suspect, QUANTIZED_SRC);
    return scale && scale->dtype != DTYPE_F32;
}

static bool brg_drops_src_scale(const struct suspect *suspect) {
    return !dtype_is_integer(suspect->src->dtype) && scale_of(suspect, QUANTIZED_SRC) &&
           scales_weights_along_k(suspect);
}

static bool prelu_refused_late(const struct suspect *suspect) {
    return post_ops_find(&suspect->problem->post_ops, ALG_PRELU) >= 0 &&
           strstr(suspect->symptoms->reason, REFUSED_EXECUTION);
}

static bool ref_4_bit_weights_not_expanded(const struct suspect *suspect) {
    const enum dtype weights = weights_of(suspect)->dtype;
    return (weights == DTYPE_S4 || weights == DTYPE_U4) && !dtype_is_integer(suspect->src->dtype) &&
           !suspect->problem->fpmath.applies_to_integers &&
           (scales_weights_along_k(suspect) ||
            quantization_has(&suspect->problem->zero_points, QUANTIZED_WEI));
}

static bool brg_single_row_stride(const struct suspect *suspect) {
    const struct shape strides = suspect_strides_of(suspect->src);
    const struct shape *weights = &weights_of(suspect)->shape;
    return strides.rank > 2 && suspect->src->shape.dims[strides.rank - 2] == 1 &&
           strides.dims[strides.rank - 2] != suspect_last_size_of(suspect->src) &&
           shape_count_between(weights, 0, weights->rank - 2) == 1;
}

static bool brg_narrow_weights_long_tail(const struct suspect *suspect) {
    const int64_t k = suspect_last_size_of(suspect->src);
    return suspect->src->dtype == DTYPE_F32 && dtype_info(weights_of(suspect)->dtype)->bits == 16 &&
           k > 512 && k % 512;
}

// A crash in the compilation leaves the kernel without its name.
static bool attention_one_head_size(const struct suspect *suspect) {
    const struct sdpa_geometry geometry = sdpa_geometry(suspect->problem);
    return geometry.head_size != geometry.value_size &&
           (suspect_kernel_has(suspect, "sdp_decomp") ||
            suspect_kernel_has(suspect, "graph:1_partition"));
}

static const struct deviation deviations[] = {
    {"matmul-prelu-refused-late", "matmul", "ref", "other", prelu_refused_late, 0, 2},
    {"attention-one-head-size", "sdpa", "", ANY_DAMAGE " abort", attention_one_head_size, 0, 8},
    {"ref-4-bit-weights-not-expanded", "matmul", "ref", ANY_VALUES, ref_4_bit_weights_not_expanded,
     5, 11},
    {"brg-single-row-stride", "matmul", "brg", MISREAD " crash", brg_single_row_stride, 0, 11},
    {"brg-narrow-weights-long-tail", "matmul", "brg", ANY_VALUES, brg_narrow_weights_long_tail, 7,
     13},
    {"gemm-row-with-short-stride", "matmul", "gemm:jit", "other", gemm_refuses_short_stride, 0, 3},
    {"brg-row-with-short-stride", "matmul", "brg", "unwritten old-dst-read",
     has_row_with_short_stride, 3, 13},
    {"brg-batch-stride-ratio", "matmul", "brg", ANY_DAMAGE, brg_batch_stride_ratio, 6, 13},
    {"brg-batch-stride-ratio", "sdpa", "", ANY_DAMAGE, attention_batch_stride_ratio, 6, 13},
    {"brg-permuted-operand", "sdpa", "graph:unfused", ANY_VALUES, attention_permuted_operand, 0,
     12},
    {"brg-int8-scale-groups", "matmul", "brg", ANY_VALUES, brg_int8_scale_groups, 5, 13},
    {"brg-int8-zero-point-mask", "matmul", "brg", ANY_VALUES, brg_int8_zero_point_mask, 10, 12},
    {"brg-narrow-src-scale", "matmul", "brg", ANY_VALUES, brg_narrow_src_scale, 10, 13},
    {"brg-drops-src-scale", "matmul", "brg", ANY_VALUES, brg_drops_src_scale, 10, 13},
};

const char *fixed_matmul_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
