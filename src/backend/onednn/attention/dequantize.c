#include "backend/onednn/attention/dequantize.h"

const struct stored_ports *dequantize_ports(enum sdpa_tensor tensor) {
    static const struct stored_ports key = {PORT_KEY, PORT_KEY_SCALE, PORT_KEY_ZERO_POINT};
    static const struct stored_ports value = {PORT_VALUE, PORT_VALUE_SCALE, PORT_VALUE_ZERO_POINT};
    return tensor == SDPA_KEY ? &key : &value;
}

// The channels are the last axis, which is the only one that a fused MatMul takes.
enum granularity dequantize_granularity(const struct argument *stored,
                                        const struct argument *scale) {
    if (!scale || shape_count(&scale->shape) == 1)
        return PER_TENSOR;
    const int64_t *whole = stored->shape.dims;
    const int64_t *dims = scale->shape.dims;
    if (dims[0] == whole[0] && dims[1] == whole[1])
        return PER_GROUP;
    return dims[3] == whole[3] && shape_count(&scale->shape) == dims[3] ? PER_CHANNEL
                                                                        : INEXPRESSIBLE;
}

bool dequantize_is_possible(const struct pattern *pattern, enum sdpa_tensor tensor,
                            struct outcome *outcome) {
    const struct stored_ports *ports = dequantize_ports(tensor);
    const struct argument *stored = signature_get(pattern->signature, ports->stored, 0);
    const struct argument *scale = signature_get(pattern->signature, ports->scale, 0);
    const struct argument *zero_point = signature_get(pattern->signature, ports->zero_point, 0);
    if (!sdpa_is_quantized(pattern->params, tensor))
        return true;
    if (!dtype_is_integer(stored->dtype))
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "oneDNN Graph's attention takes no %s in %s", stored->name,
                            dtype_name(stored->dtype));
    if (scale && scale->dtype != DTYPE_F32 && scale->dtype != DTYPE_BF16 &&
        scale->dtype != DTYPE_F16)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "oneDNN Graph takes scales only in f32, bf16 and f16");
    if (dequantize_granularity(stored, scale) == INEXPRESSIBLE)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "oneDNN Graph takes one scale, one for each index of the last axis, or "
                            "scales for every batch and head; %s is %s",
                            scale->name, shape_text(&scale->shape).text);
    if (zero_point && (scale ? !shape_equal(&scale->shape, &zero_point->shape)
                             : shape_count(&zero_point->shape) != 1))
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "oneDNN Graph takes zero points only in the shape of the scales");
    return true;
}

static void flatten(struct graph_tensor *tensor) {
    tensor->shape = (struct shape){1, {shape_count(&tensor->shape)}};
    tensor->strides = (struct shape){0};
}

static json_t *describe_groups(const struct shape *whole, const struct shape *scales) {
    json_t *groups = json_array();
    for (int axis = 0; axis < whole->rank; axis++)
        json_array_append_new(groups, json_integer(whole->dims[axis] / scales->dims[axis]));
    return json_pack("{s:s,s:o}", "qtype", "per_group", "group_shape", groups);
}

int dequantize_add(struct pattern *pattern, enum sdpa_tensor tensor) {
    const struct stored_ports *ports = dequantize_ports(tensor);
    const enum dtype dtype = sdpa_product_dtype(pattern->params, tensor);
    const enum granularity granularity =
        dequantize_granularity(signature_get(pattern->signature, ports->stored, 0),
                               signature_get(pattern->signature, ports->scale, 0));
    int inputs[] = {pattern_input(pattern, ports->stored), pattern_input(pattern, ports->scale),
                    pattern_input(pattern, ports->zero_point)};
    if (inputs[1] < 0)
        inputs[1] = pattern_literal(pattern, dtype, 1, false);
    for (int i = 1; i < COUNT_OF(inputs) && inputs[i] >= 0 && granularity != PER_GROUP; i++)
        flatten(pattern_tensor(pattern, inputs[i]));
    const struct graph_tensor *stored = pattern_tensor(pattern, inputs[0]);
    const struct graph_tensor *scale = pattern_tensor(pattern, inputs[1]);
    json_t *attributes = granularity == PER_GROUP
                             ? describe_groups(&stored->shape, &scale->shape)
                             : json_pack("{s:s,s:i}", "qtype",
                                         granularity == PER_CHANNEL ? "per_channel" : "per_tensor",
                                         "axis", pattern->rank - 1);

    // A product with integer weights needs a math mode that names the query's type.
    struct fpmath *fpmath = &pattern->lowering->fpmath;
    fpmath->applies_to_integers = true;
    if (fpmath->mode == FPMATH_STRICT && dtype != DTYPE_F32)
        fpmath->mode = dtype == DTYPE_BF16 ? FPMATH_BF16 : FPMATH_F16;
    return pattern_convert(pattern,
                           pattern_node(pattern, "DynamicDequantize", attributes, inputs,
                                        COUNT_OF(inputs), scale->dtype, stored->shape),
                           dtype,
                           "DynamicDequantize gives the type of its scales, not the query's");
}
