#include "backend/onednn/deviations/attention_deviations.h"

#include "backend/onednn/attention/dequantize.h"
#include "base/memory.h"

static const struct argument *get(const struct suspect *suspect, const char *port) {
    return signature_get(suspect->signature, port, 0);
}

static bool decomp_ignores_dst_type(const struct suspect *suspect) {
    const struct sdpa_params *params = sdpa_params(suspect->problem);
    return params->dtypes[SDPA_DST] == DTYPE_F32 && params->dtypes[SDPA_QUERY] != DTYPE_F32 &&
           sdpa_product_dtype(params, SDPA_KEY) == params->dtypes[SDPA_QUERY];
}

static bool decomp_select_not_broadcast(const struct suspect *suspect) {
    const struct sdpa_geometry geometry = sdpa_geometry(suspect->problem);
    return sdpa_params(suspect->problem)->mask == SDPA_MASK_SELECT &&
           (geometry.mask_shape.dims[2] < geometry.queries ||
            geometry.mask_shape.dims[3] < geometry.keys);
}

static bool causal_training_refused(const struct suspect *suspect) {
    const struct sdpa_params *params = sdpa_params(suspect->problem);
    const struct sdpa_geometry geometry = sdpa_geometry(suspect->problem);
    return suspect->symptoms->status == STATUS_INVALID_ARGUMENTS &&
           sdpa_is_training(suspect->problem) && params->softmax == SDPA_PLAIN_SOFTMAX &&
           params->scale != SDPA_SCALE_NONE && geometry.is_causal && geometry.group == 1;
}

static bool training_with_one_key(const struct suspect *suspect) {
    const struct sdpa_params *params = sdpa_params(suspect->problem);
    const struct sdpa_geometry geometry = sdpa_geometry(suspect->problem);
    return sdpa_is_training(suspect->problem) && params->softmax == SDPA_PLAIN_SOFTMAX &&
           params->mask == SDPA_MASK_NONE && geometry.keys == 1 && geometry.group == 1;
}

// A quantised key or value, and whether its DynamicDequantize is part of the fused partition.
struct stored {
    const struct argument *tensor, *scale, *zero_point;
    enum granularity granularity;
    bool is_fused;
    enum dtype scale_dtype, product_dtype;
};

static bool has_stored(const struct suspect *suspect, bool (*fits)(const struct stored *)) {
    const struct sdpa_params *params = sdpa_params(suspect->problem);
    for (enum sdpa_tensor tensor = SDPA_KEY; tensor <= SDPA_VALUE; tensor++) {
        const struct stored_ports *ports = dequantize_ports(tensor);
        struct stored stored = {get(suspect, ports->stored), get(suspect, ports->scale),
                                get(suspect, ports->zero_point)};
        stored.granularity = dequantize_granularity(stored.tensor, stored.scale);
        stored.scale_dtype = stored.scale ? stored.scale->dtype : params->dtypes[SDPA_QUERY];
        stored.product_dtype = params->dtypes[SDPA_QUERY];
        stored.is_fused = !suspect_kernel_has(suspect, "unfused") &&
                          stored.scale_dtype == params->dtypes[SDPA_QUERY];
        if (sdpa_is_quantized(params, tensor) && fits(&stored))
            return true;
    }
    return false;
}

static bool has_channel_zero_points(const struct stored *stored) {
    return stored->is_fused && stored->zero_point && stored->granularity == PER_CHANNEL;
}

static bool first_zero_point(const struct suspect *suspect) {
    return has_stored(suspect, has_channel_zero_points);
}

static bool has_one_narrow_scale(const struct stored *stored) {
    return !stored->is_fused && stored->granularity == PER_TENSOR &&
           stored->scale_dtype != DTYPE_F32;
}

static bool reorder_narrow_scale(const struct suspect *suspect) {
    return has_stored(suspect, has_one_narrow_scale);
}

// The next two are bugs of matmul, which has compressed weights as attention has keys and values.
static bool has_weights(const struct suspect *suspect, bool (*fits)(const struct stored *)) {
    if (!suspect_is_op(suspect, "matmul"))
        return suspect_is_op(suspect, "sdpa") && suspect_kernel_has(suspect, "larger_partition") &&
               has_stored(suspect, fits);
    const struct stored weights = {get(suspect, PORT_WEI),
                                   signature_get(suspect->signature, PORT_SCALE, QUANTIZED_WEI),
                                   .is_fused = true, .product_dtype = suspect->src->dtype};
    return suspect_kernel_has(suspect, "brg_matmul") && dtype_is_integer(weights.tensor->dtype) &&
           fits(&weights);
}

static bool has_transposed_group_tail(const struct stored *stored) {
    const struct shape strides = suspect_strides_of(stored->tensor);
    const int64_t rows = stored->tensor->shape.rank - 2;
    const int64_t k = stored->tensor->shape.dims[rows];
    // A graph gives matmul groups for all scales that vary over the heads.
    const bool has_one_group =
        stored->scale && stored->scale->shape.dims[rows] == 1 &&
        (stored->granularity == PER_GROUP || stored->scale->mask >> rows & 1);
    return stored->is_fused && dtype_info(stored->product_dtype)->bits == 16 && has_one_group &&
           strides.rank && strides.dims[rows] == 1 && k > 1 && k % 16;
}

static bool brg_transposed_group_tail(const struct suspect *suspect) {
    return has_weights(suspect, has_transposed_group_tail);
}

static bool has_odd_interleaved_rows(const struct stored *stored) {
    const struct argument *tensor = stored->tensor;
    const int64_t *dims = tensor->shape.dims;
    return stored->is_fused && stored->product_dtype == DTYPE_F32 && tensor->shape.rank == 4 &&
           ((suspect_has_tag(tensor, "adbc") && dims[2] % 2) ||
            (suspect_has_tag(tensor, "acbd") && dims[3] % 2 && dims[1] > 1 && dims[1] % 2));
}

static bool brg_odd_interleaved_rows(const struct suspect *suspect) {
    return has_weights(suspect, has_odd_interleaved_rows);
}

// Whether the batch is not outermost. Heads in groups give the keys and values an axis of size 1.
static bool has_unusual_order(const struct suspect *suspect, const char *port) {
    const struct argument *matrices = get(suspect, port);
    const struct shape strides = suspect_strides_of(matrices);
    bool has_size_1 = sdpa_geometry(suspect->problem).group > 1;
    bool is_unusual = false;
    for (int axis = 0; axis < strides.rank; axis++) {
        has_size_1 |= matrices->shape.dims[axis] == 1;
        is_unusual |= strides.dims[axis] > strides.dims[0];
    }
    return has_size_1 && (is_unusual || (strides.rank && !matrices->strides.rank &&
                                         matrices->tag.text[0] != 'a'));
}

// Graph takes the layout of an earlier graph's tensor that differs only in axes of size 1.
static bool may_have_earlier_order(const struct suspect *suspect) {
    const struct sdpa_geometry geometry = sdpa_geometry(suspect->problem);
    return strstr(suspect->symptoms->reason, "needs the earlier case") &&
           (geometry.head_size == 1 || geometry.value_size == 1 || geometry.keys == 1);
}

static bool brg_permuted_batches(const struct suspect *suspect) {
    return !suspect_kernel_has(suspect, "sdp_") &&
           (has_unusual_order(suspect, PORT_QUERY) || has_unusual_order(suspect, PORT_KEY) ||
            has_unusual_order(suspect, PORT_VALUE) || may_have_earlier_order(suspect) ||
            (get(suspect, PORT_DIFF_DST) && has_unusual_order(suspect, PORT_DIFF_DST)));
}

static const struct deviation deviations[] = {
    {"attention-ignores-dst-type", "sdpa", "sdp_decomp", ANY_VALUES " unwritten",
     decomp_ignores_dst_type},
    {"attention-select-not-broadcast", "sdpa", "sdp_decomp", ANY_VALUES " crash",
     decomp_select_not_broadcast},
    {"attention-first-zero-point", "sdpa", "larger_partition", ANY_VALUES, first_zero_point},
    {"attention-causal-training-refused", "sdpa", "graph:", "other", causal_training_refused, 13},
    {"attention-training-one-key", "sdpa", "graph:", "abort", training_with_one_key, 13},
    {"reorder-narrow-scale", "sdpa", "graph:", ANY_VALUES, reorder_narrow_scale},
    {"brg-permuted-batches", "sdpa", "", ANY_VALUES " crash", brg_permuted_batches},
    {"brg-transposed-group-tail", NULL, "", ANY_VALUES, brg_transposed_group_tail},
    {"brg-odd-interleaved-rows", NULL, "", ANY_VALUES, brg_odd_interleaved_rows},
};

const char *attention_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
