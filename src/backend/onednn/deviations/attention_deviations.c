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

// A quantised key or value, and whether its DynamicDequantize is part of the fused partition.
struct stored {
    const struct argument *tensor, *scale, *zero_point;
    enum granularity granularity;
    bool is_fused;
    enum dtype scale_dtype;
};

static bool has_stored(const struct suspect *suspect, bool (*fits)(const struct stored *)) {
    const struct sdpa_params *params = sdpa_params(suspect->problem);
    for (enum sdpa_tensor tensor = SDPA_KEY; tensor <= SDPA_VALUE; tensor++) {
        const struct stored_ports *ports = dequantize_ports(tensor);
        struct stored stored = {get(suspect, ports->stored), get(suspect, ports->scale),
                                get(suspect, ports->zero_point)};
        stored.granularity = dequantize_granularity(stored.tensor, stored.scale);
        stored.scale_dtype = stored.scale ? stored.scale->dtype : params->dtypes[SDPA_QUERY];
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
    return stored->granularity == PER_TENSOR && stored->scale_dtype != DTYPE_F32;
}

// With several partitions, it is not known here which of them dequantises.
static bool reorder_narrow_scale(const struct suspect *suspect) {
    return has_stored(suspect, has_one_narrow_scale);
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
    return has_size_1 && is_unusual;
}

static bool brg_permuted_batches(const struct suspect *suspect) {
    return !suspect_kernel_has(suspect, "sdp_") &&
           (has_unusual_order(suspect, PORT_QUERY) || has_unusual_order(suspect, PORT_KEY) ||
            has_unusual_order(suspect, PORT_VALUE));
}

static const struct deviation deviations[] = {
    {"attention-ignores-dst-type", "sdpa", "sdp_decomp", ANY_VALUES " unwritten",
     decomp_ignores_dst_type},
    {"attention-select-not-broadcast", "sdpa", "sdp_decomp", ANY_VALUES " crash",
     decomp_select_not_broadcast},
    {"attention-first-zero-point", "sdpa", "larger_partition", ANY_VALUES, first_zero_point},
    {"reorder-narrow-scale", "sdpa", "graph:", ANY_VALUES, reorder_narrow_scale},
    {"brg-permuted-batches", "sdpa", "", ANY_VALUES " crash", brg_permuted_batches},
};

const char *attention_deviations_find(const struct suspect *suspect) {
    return suspect_is_op(suspect, "sdpa") ? suspect_find(suspect, deviations, COUNT_OF(deviations))
                                          : NULL;
}
