#include "backend/onednn/deviations/matmul_deviations.h"

#include "backend/onednn/deviations/symptoms.h"
#include "backend/onednn/tag_order.h"

static bool is_in_tail_columns(const struct suspect *suspect, const int64_t *position) {
    const int64_t columns = suspect_last_size_of(suspect->dst);
    return position[suspect->dst->shape.rank - 1] >=
           columns - columns % suspect_floats_in_a_vector(suspect);
}

static bool gemm_comparison_tail(const struct suspect *suspect) {
    return !symptoms_isa_is_aarch64(suspect->symptoms) && dtype_is_int8(suspect->src->dtype) &&
           suspect_has_post_op(suspect, algorithm_is_comparison) &&
           quantization_has(&suspect->problem->zero_points, QUANTIZED_DST) &&
           suspect_last_size_of(suspect->dst) > 48 &&
           suspect_is_wrong_only(suspect, is_in_tail_columns);
}

static bool dst_scale_mask(const struct suspect *suspect) {
    const struct argument *scale = signature_get(suspect->signature, PORT_SCALE, QUANTIZED_DST);
    return scale && !scale->is_output && shape_count(&scale->shape) > 1;
}

static bool is_past_the_first_row(const struct suspect *suspect, const int64_t *position) {
    bool is_past = false;
    for (int axis = 0; axis < suspect->dst->shape.rank - 1; axis++)
        is_past |= position[axis] > 0;
    return is_past;
}

static bool gemm_single_column(const struct suspect *suspect) {
    const struct argument *dst = suspect->dst;
    const int64_t rows = dst->shape.rank - 2;
    return dtype_is_int8(suspect->src->dtype) && suspect_last_size_of(dst) == 1 &&
           dst->shape.dims[rows] > 1 && dst->strides.rank && dst->strides.dims[rows] > 1 &&
           suspect_is_wrong_only(suspect, is_past_the_first_row);
}

// A tag orders the dimensions of size 1 too, which strides may not.
static bool has_batch_within_matrix(const struct argument *dst) {
    const int64_t rows = dst->shape.rank - 2;
    const char *tag = dst->tag.text;
    bool is_within = !dst->strides.rank && !tag_is_any(&dst->tag) &&
                     (tag[rows] < 'a' + rows || tag[rows + 1] < 'a' + rows);
    for (int axis = 0; axis < rows && dst->strides.rank; axis++)
        is_within |= dst->strides.dims[axis] < dst->strides.dims[rows];
    return is_within;
}

static bool brg_permuted_dst(const struct suspect *suspect) {
    const struct argument *dst = suspect->dst;
    const int64_t rows = dst->shape.rank - 2;
    return rows > 0 && has_batch_within_matrix(dst) &&
           (dst->shape.dims[rows] > 1 || suspect->symptoms->status == STATUS_CRASHED) &&
           suspect_has_operand(suspect, suspect_is_partly_broadcast);
}

static bool is_permuted_broadcast(const struct suspect *suspect, const struct argument *operand) {
    return suspect_is_partly_broadcast(suspect, operand) && !tag_is_any(&operand->tag) &&
           !tag_order_is_row_major(operand);
}

static bool brg_permuted_operand(const struct suspect *suspect) {
    return suspect_has_operand(suspect, is_permuted_broadcast);
}

static bool matmul_empty_sum(const struct suspect *suspect) {
    return suspect_last_size_of(suspect->src) == 0;
}

// The library packs weights that are left to it, but only up to three dimensions.
static bool has_plain_weights_rows(const struct argument *weights) {
    const int64_t last = weights->shape.rank - 1;
    if (weights->strides.rank)
        return weights->strides.dims[last] == 1;
    if (tag_is_any(&weights->tag))
        return weights->shape.rank > 3;
    return weights->tag.text[last] == 'a' + last && !weights->tag.text[last + 1];
}

static bool has_adjacent_rows(const struct argument *matrix) {
    if (matrix->strides.rank)
        return matrix->strides.dims[matrix->shape.rank - 2] == suspect_last_size_of(matrix);
    return tag_is_any(&matrix->tag) || tag_order_is_row_major(matrix);
}

// An int8 tile holds 64 values of K, in groups of 4. Up to 128, a multiple of 8 is cut evenly.
static bool pads_last_tile(int64_t k) {
    return k > 64 && k % 64 != 0 && k % 64 <= 60 && (k > 128 || k % 8 != 0);
}

static bool is_past_column_31(const struct suspect *suspect, const int64_t *position) {
    return position[suspect->dst->shape.rank - 1] > 31;
}

// Batches that share their weights can be run as one tall matrix.
static bool shares_weights(const struct suspect *suspect) {
    const struct shape *weights = &signature_get(suspect->signature, PORT_WEI, 0)->shape;
    return shape_count_between(weights, 0, weights->rank - 2) == 1;
}

static bool amx_matmul_weights_padding(const struct suspect *suspect) {
    const struct argument *weights = signature_get(suspect->signature, PORT_WEI, 0);
    const struct shape *dst = &suspect->dst->shape;
    const int64_t rows =
        shape_count_between(dst, shares_weights(suspect) ? 0 : dst->rank - 2, dst->rank - 1);
    return suspect_kernel_has(suspect, "amx") && dtype_is_int8(suspect->src->dtype) &&
           dtype_is_int8(weights->dtype) && quantization_is_empty(&suspect->problem->zero_points) &&
           suspect->dst->runtime_mask >> (dst->rank - 2) == 0 && has_plain_weights_rows(weights) &&
           has_adjacent_rows(suspect->src) && pads_last_tile(suspect_last_size_of(suspect->src)) &&
           rows > 16 && suspect_is_wrong_only(suspect, is_past_column_31);
}

// A tag gives a stride to a dimension of size 1 too.
static int64_t row_stride_of(const struct argument *matrix) {
    const struct shape strides = suspect_strides_of(matrix);
    return strides.rank ? strides.dims[strides.rank - 2] : suspect_last_size_of(matrix);
}

static bool brg_single_row_stride(const struct suspect *suspect) {
    const struct argument *src = suspect->src;
    const bool may_copy_src = suspect_kernel_has(suspect, "amx") ||
                              quantization_has(&suspect->problem->zero_points, QUANTIZED_WEI);
    return may_copy_src && src->shape.dims[src->shape.rank - 2] == 1 &&
           shape_count(&src->shape) > suspect_last_size_of(src) && shares_weights(suspect) &&
           row_stride_of(src) != suspect_last_size_of(src) &&
           suspect_is_wrong_only(suspect, is_past_the_first_row);
}

static bool amx_4_bit_raw_sums(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    return (suspect_kernel_has(suspect, "amx") || suspect->src->dtype == DTYPE_U8) &&
           dtype_is_int8(suspect->src->dtype) && dtype_info(problem->dtypes[MAIN_WEI])->bits == 4 &&
           suspect->dst->dtype == DTYPE_F32 && !problem_bias_dtype(problem) &&
           !problem->post_ops.count && !problem_is_quantized(problem);
}

// The kernel has paths for plain and transposed matrices, and for one batch dimension within them.
static bool has_unusual_order(const struct argument *matrices) {
    const struct shape strides = suspect_strides_of(matrices);
    bool has_size_1 = false;
    bool is_unusual = false;
    for (int axis = 0; axis < strides.rank && strides.rank > 3; axis++) {
        has_size_1 |= matrices->shape.dims[axis] == 1;
        is_unusual |= strides.dims[axis] > strides.dims[0];
    }
    return has_size_1 && (is_unusual || (!matrices->strides.rank && matrices->tag.text[0] != 'a'));
}

static bool brg_permuted_batches(const struct suspect *suspect) {
    return has_unusual_order(suspect->src) ||
           (has_unusual_order(suspect->dst) && suspect_has_operand(suspect, NULL)) ||
           has_unusual_order(signature_get(suspect->signature, PORT_WEI, 0));
}

static bool gemm_permuted_dst(const struct suspect *suspect) {
    const struct argument *dst = suspect->dst;
    const bool is_plain =
        argument_is_free(dst) || suspect_has_tag(dst, "abx") || dst->strides.rank == 2;
    return !is_plain && suspect_has_operand(suspect, suspect_is_partly_broadcast);
}

static bool gemm_runtime_operand(const struct suspect *suspect) {
    return suspect->dst->runtime_mask && suspect_has_operand(suspect, NULL);
}

// A thread's share of a matrix can be one column too.
static bool gemv_saturates(const struct suspect *suspect) {
    return suspect->src->dtype == DTYPE_S8 &&
           suspect_last_size_of(suspect->dst) < 2 * (int64_t)suspect->symptoms->device->threads &&
           symptoms_isa_has_avx512(suspect->symptoms) && !symptoms_isa_has_vnni(suspect->symptoms);
}

static bool gemv_transposed_operand(const struct suspect *suspect) {
    const struct shape strides = suspect_strides_of(suspect->src);
    return suspect_last_size_of(suspect->dst) == 1 && strides.rank > 2 &&
           strides.dims[strides.rank - 2] == 1 && !dtype_is_integer(suspect->src->dtype) &&
           suspect_has_operand(suspect, suspect_is_partly_broadcast);
}

static bool brg_strided_dst_operand(const struct suspect *suspect) {
    return suspect->dst->strides.rank > 2 &&
           suspect_has_operand(suspect, suspect_is_partly_broadcast);
}

static bool is_permuted_4d_broadcast(const struct suspect *suspect,
                                     const struct argument *operand) {
    return operand->shape.rank > 3 && !suspect_has_tag(operand, "axb") &&
           is_permuted_broadcast(suspect, operand);
}

static bool gemm_permuted_operand(const struct suspect *suspect) {
    return suspect_has_operand(suspect, is_permuted_4d_broadcast);
}

static bool gemm_unsigned_row_sums(const struct suspect *suspect) {
    const struct quantization *zero_points = &suspect->problem->zero_points;
    const double src = zero_points->of[QUANTIZED_SRC].value;
    const double wei = zero_points->of[QUANTIZED_WEI].value;
    return suspect->src->dtype == DTYPE_U8 && quantization_has(zero_points, QUANTIZED_WEI) &&
           (src < 0 || src >= UINT8_MAX || wei < INT8_MIN || wei > INT8_MAX);
}

static const struct deviation deviations[] = {
    {"matmul-empty-sum", "matmul", "", "unwritten nondeterministic", matmul_empty_sum},
    {"matmul-dst-scale-mask", "matmul", "", MISREAD " hypothesis", dst_scale_mask},
    {"gemm-comparison-tail", "matmul", "gemm:jit", "wrong", gemm_comparison_tail},
    {"gemm-single-column", "matmul", "gemm:jit", MISREAD " unwritten", gemm_single_column},
    {"brg-permuted-dst", "matmul", "brg_matmul", MISREAD_OPERAND " crash", brg_permuted_dst},
    {"brg-permuted-operand", "matmul", "brg_matmul", MISREAD_OPERAND, brg_permuted_operand},
    {"brg-single-row-stride", "matmul", "brg_matmul", MISREAD " crash", brg_single_row_stride},
    {"amx-matmul-weights-padding", "matmul", "brg_matmul", MISREAD, amx_matmul_weights_padding},
    {"amx-4-bit-raw-sums", "matmul", "brg_matmul", "wrong", amx_4_bit_raw_sums, 13},
    {"brg-permuted-batches", "matmul", "brg_matmul", ANY_VALUES " crash", brg_permuted_batches},
    {"gemm-permuted-dst", "matmul", "gemm:jit", MISREAD_OPERAND " crash", gemm_permuted_dst},
    {"gemm-run-time-operand", "matmul", "gemm:jit", MISREAD_OPERAND " crash", gemm_runtime_operand},
    {"gemv-saturates", "matmul", "gemm:jit", "wrong hypothesis conversion-overflow",
     gemv_saturates},
    {"gemv-transposed-operand", "matmul", "brg_matmul", MISREAD_OPERAND, gemv_transposed_operand,
     13},
    {"brg-strided-dst-operand", "matmul", "brg_matmul", MISREAD_OPERAND " crash",
     brg_strided_dst_operand},
    {"gemm-permuted-operand", "matmul", "gemm:jit", MISREAD_OPERAND, gemm_permuted_operand},
    {"gemm-unsigned-row-sums", "matmul", "gemm:jit", "wrong hypothesis", gemm_unsigned_row_sums},
};

const char *matmul_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
