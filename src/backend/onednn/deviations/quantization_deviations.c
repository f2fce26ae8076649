#include "backend/onednn/deviations/quantization_deviations.h"

#include "base/memory.h"

static const struct argument *scale_of(const struct suspect *suspect, enum quantized tensor) {
    return signature_get(suspect->signature, PORT_SCALE, (int)tensor);
}

static const struct argument *zero_point_of(const struct suspect *suspect, enum quantized tensor) {
    return signature_get(suspect->signature, PORT_ZERO_POINT, (int)tensor);
}

static int bits_of(enum dtype dtype) {
    return dtype_info(dtype)->bits;
}

static bool varies(const struct argument *values) {
    return values && shape_count(&values->shape) > 1;
}

static bool is_narrow(const struct argument *scale) {
    return scale && scale->dtype != DTYPE_F32;
}

static bool scale_for_each_k(const struct suspect *suspect) {
    const struct argument *src = scale_of(suspect, QUANTIZED_SRC);
    const struct argument *weights = scale_of(suspect, QUANTIZED_WEI);
    const int64_t k = suspect_last_size_of(suspect->src);
    return dtype_is_int8(suspect->src->dtype) && k > 1 &&
           ((src && suspect_last_size_of(src) == k) ||
            (weights && weights->shape.dims[weights->shape.rank - 2] == k));
}

static bool narrow_dst_scale(const struct suspect *suspect) {
    return is_narrow(scale_of(suspect, QUANTIZED_DST));
}

// Weights that are packed for a bf16 src are copied by other code.
static bool has_4_bit_zero_points(const struct suspect *suspect) {
    const struct argument *zero_points = zero_point_of(suspect, QUANTIZED_WEI);
    const struct argument *weights = signature_get(suspect->signature, PORT_WEI, 0);
    const bool is_packed =
        argument_is_free(weights) && weights->shape.rank < 4 && suspect->src->dtype == DTYPE_BF16;
    return varies(zero_points) && bits_of(zero_points->dtype) == 4 &&
           bits_of(weights->dtype) == 8 && !is_packed;
}

static bool zero_point_groups_along_n(const struct suspect *suspect) {
    const struct argument *zero_points = zero_point_of(suspect, QUANTIZED_WEI);
    return zero_points && zero_points->quantization.groups[1] > 1;
}

static bool odd_4_bit_columns(const struct suspect *suspect) {
    const struct argument *weights = signature_get(suspect->signature, PORT_WEI, 0);
    return bits_of(weights->dtype) == 4 && suspect_last_size_of(weights) % 2 &&
           (!argument_is_free(weights) || suspect_last_size_of(suspect->src) % 2);
}

static bool zero_point_of_floats(const struct suspect *suspect) {
    const enum dtype *types = suspect->problem->dtypes;
    return (zero_point_of(suspect, QUANTIZED_WEI) && !dtype_is_integer(types[MAIN_WEI])) ||
           (zero_point_of(suspect, QUANTIZED_SRC) && !dtype_is_integer(types[MAIN_SRC]));
}

static bool reorder_zero_point_mask(const struct suspect *suspect) {
    return varies(zero_point_of(suspect, QUANTIZED_SRC)) ||
           varies(zero_point_of(suspect, QUANTIZED_DST));
}

static bool reorder_narrow_scale(const struct suspect *suspect) {
    return is_narrow(scale_of(suspect, QUANTIZED_SRC)) || narrow_dst_scale(suspect);
}

static bool reorder_to_4_bits_drops_attributes(const struct suspect *suspect) {
    return bits_of(suspect->dst->dtype) == 4 &&
           (suspect->problem->post_ops.count || problem_is_quantized(suspect->problem));
}

static bool reorder_to_4_bits_fills_gaps(const struct suspect *suspect) {
    return bits_of(suspect->dst->dtype) == 4 && suspect->dst->strides.rank;
}

static bool reorder_from_4_bits_odd_columns(const struct suspect *suspect) {
    return bits_of(suspect->src->dtype) == 4 && suspect_last_size_of(suspect->src) % 2 &&
           !suspect_has_tag(suspect->src, "abx");
}

static bool reorder_to_4_bits_one_column(const struct suspect *suspect) {
    const struct argument *dst = suspect->dst;
    const struct shape strides = suspect_strides_of(dst);
    return bits_of(dst->dtype) == 4 && suspect_last_size_of(dst) == 1 && strides.rank &&
           strides.dims[strides.rank - 1] == 1 && !suspect_has_tag(dst, "abx");
}

static const struct deviation deviations[] = {
    {"matmul-scale-for-each-k", "matmul", "", ANY_VALUES, scale_for_each_k},
    {"brg-narrow-dst-scale", "matmul", "brg_matmul", ANY_VALUES, narrow_dst_scale},
    {"brg-4-bit-zero-points", "matmul", "brg_matmul", ANY_VALUES, has_4_bit_zero_points},
    {"brg-zero-point-groups-along-n", "matmul", "brg_matmul", ANY_VALUES " crash",
     zero_point_groups_along_n},
    {"brg-4-bit-odd-columns", "matmul", "brg_matmul", ANY_VALUES, odd_4_bit_columns},
    {"matmul-float-zero-point", "matmul", "", ANY_VALUES, zero_point_of_floats},
    {"reorder-zero-point-mask", "reorder", "", ANY_VALUES, reorder_zero_point_mask},
    {"reorder-narrow-scale", "reorder", "simple", ANY_VALUES, reorder_narrow_scale},
    {"reorder-to-4-bits-drops-attributes", "reorder", "simple", ANY_VALUES,
     reorder_to_4_bits_drops_attributes},
    {"reorder-to-4-bits-fills-gaps", "reorder", "simple", "out-of-bounds",
     reorder_to_4_bits_fills_gaps},
    {"reorder-from-4-bits-odd-columns", "reorder", "simple", ANY_VALUES,
     reorder_from_4_bits_odd_columns},
    {"reorder-to-4-bits-one-column", "reorder", "simple", ANY_VALUES " unwritten",
     reorder_to_4_bits_one_column},
};

const char *quantization_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
