#include "backend/onednn/attributes.h"

#include "backend/onednn/descriptor.h"

static const int algorithms[ALG_COUNT] = {
    [ALG_ABS] = dnnl_eltwise_abs,
    [ALG_CLIP] = dnnl_eltwise_clip,
    [ALG_CLIP_V2] = dnnl_eltwise_clip_v2,
    [ALG_CLIP_V2_DST] = dnnl_eltwise_clip_v2_use_dst_for_bwd,
    [ALG_ELU] = dnnl_eltwise_elu,
    [ALG_ELU_DST] = dnnl_eltwise_elu_use_dst_for_bwd,
    [ALG_EXP] = dnnl_eltwise_exp,
    [ALG_EXP_DST] = dnnl_eltwise_exp_use_dst_for_bwd,
    [ALG_GELU_ERF] = dnnl_eltwise_gelu_erf,
    [ALG_GELU_TANH] = dnnl_eltwise_gelu_tanh,
    [ALG_HARDSIGMOID] = dnnl_eltwise_hardsigmoid,
    [ALG_HARDSWISH] = dnnl_eltwise_hardswish,
    [ALG_LINEAR] = dnnl_eltwise_linear,
    [ALG_LOG] = dnnl_eltwise_log,
    [ALG_LOGISTIC] = dnnl_eltwise_logistic,
    [ALG_LOGISTIC_DST] = dnnl_eltwise_logistic_use_dst_for_bwd,
    [ALG_MISH] = dnnl_eltwise_mish,
    [ALG_POW] = dnnl_eltwise_pow,
    [ALG_RELU] = dnnl_eltwise_relu,
    [ALG_RELU_DST] = dnnl_eltwise_relu_use_dst_for_bwd,
    [ALG_ROUND] = dnnl_eltwise_round,
    [ALG_SOFT_RELU] = dnnl_eltwise_soft_relu,
    [ALG_SQRT] = dnnl_eltwise_sqrt,
    [ALG_SQRT_DST] = dnnl_eltwise_sqrt_use_dst_for_bwd,
    [ALG_SQUARE] = dnnl_eltwise_square,
    [ALG_SWISH] = dnnl_eltwise_swish,
    [ALG_TANH] = dnnl_eltwise_tanh,
    [ALG_TANH_DST] = dnnl_eltwise_tanh_use_dst_for_bwd,
    [ALG_ADD] = dnnl_binary_add,
    [ALG_SUB] = dnnl_binary_sub,
    [ALG_MUL] = dnnl_binary_mul,
    [ALG_DIV] = dnnl_binary_div,
    [ALG_MAX] = dnnl_binary_max,
    [ALG_MIN] = dnnl_binary_min,
    [ALG_EQ] = dnnl_binary_eq,
    [ALG_NE] = dnnl_binary_ne,
    [ALG_GE] = dnnl_binary_ge,
    [ALG_GT] = dnnl_binary_gt,
    [ALG_LE] = dnnl_binary_le,
    [ALG_LT] = dnnl_binary_lt,
    [ALG_SELECT] = 0x1FFFC, // older headers lack its name
};

dnnl_alg_kind_t attributes_algorithm(enum algorithm algorithm) {
    return (dnnl_alg_kind_t)algorithms[algorithm];
}

// Uses the oldest call that can say what is needed, so that older libraries run what they can.
static bool set_quantization(const struct plan *plan, const struct argument *argument,
                             dnnl_primitive_attr_t attributes, struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const bool is_scale = argument_has(argument, PORT_HOLDS_SCALES);
    const struct quantization_entry *entry = &argument->quantization;
    const int id = plan_argument_id(plan, (int)(argument - plan->signature->at)) &
                   ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    const int groups = entry->groups[0] ? 2 : 0;
    const dnnl_data_type_t dtype = descriptor_dtype(entry->dtype);

    dnnl_status_t status = dnnl_success;
    if (is_scale && mask_is_dynamic(entry->mask)) {
        enum { MODE_MX = 2, MODE_DYNAMIC_FP = 3 }; // older headers lack their names
        if (!api->primitive_attr_set_scales_v3)
            return device_lacks(device, "mx or dynamic_fp scales", outcome);
        status = api->primitive_attr_set_scales_v3(
            attributes, id, argument->mask, groups, entry->groups, dtype, false,
            entry->mask.policy == POLICY_MX ? MODE_MX : MODE_DYNAMIC_FP);
    } else if (entry->mask.policy == POLICY_HOST_SCALAR) {
        status =
            (is_scale ? api->primitive_attr_set_scales_v2 : api->primitive_attr_set_zero_points_v2)(
                attributes, id, 0, groups, entry->groups, dtype, true);
    } else if (groups || entry->dtype != (is_scale ? DTYPE_F32 : DTYPE_S32)) {
        if (!api->primitive_attr_set_scales || !api->primitive_attr_set_zero_points)
            return device_lacks(device, "groups or types for scales and zero points", outcome);
        status = (is_scale ? api->primitive_attr_set_scales : api->primitive_attr_set_zero_points)(
            attributes, id, argument->mask, groups, entry->groups, dtype);
    } else {
        status =
            (is_scale ? api->primitive_attr_set_scales_mask
                      : api->primitive_attr_set_zero_points_mask)(attributes, id, argument->mask);
    }
    return device_succeeded(device, status, is_scale ? "set a scale" : "set a zero point", outcome);
}

static bool set_reductions(const struct plan *plan, const struct argument *argument,
                           dnnl_primitive_attr_t attributes, struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct quantization_entry *entry = &argument->quantization;
    const struct argument *whole =
        signature_quantized(plan->signature, (enum quantized)argument->index);
    if (!device->api.primitive_attr_set_precomputed_reductions)
        return device_lacks(device, "precomputed reductions", outcome);
    return device_succeeded(
        device,
        device->api.primitive_attr_set_precomputed_reductions(
            attributes, plan_argument_id(plan, (int)(whole - plan->signature->at)), argument->mask,
            entry->groups[0] ? 2 : 0, entry->groups, descriptor_dtype(entry->dtype)),
        "set precomputed reductions", outcome);
}

// An empty descriptor stands for no mask.
static bool set_dropout(const struct plan *plan, dnnl_primitive_attr_t attributes,
                        struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const struct dropout *dropout = &plan->problem->dropout;
    const_dnnl_memory_desc_t mask = plan_descriptor(plan, PORT_DROPOUT_MASK, 0);
    if (!api->primitive_attr_set_dropout)
        return device_lacks(device, "dropout", outcome);
    if (!api->primitive_attr_set_dropout_v2) {
        if (!mask || dropout->offset || dropout->is_on_host)
            return device_lacks(device, "dropout without a mask, with an offset or on host scalars",
                                outcome);
        return device_succeeded(device, api->primitive_attr_set_dropout(attributes, mask),
                                "set dropout", outcome);
    }
    dnnl_memory_desc_t empty = NULL;
    dnnl_status_t status = api->memory_desc_create_with_tag(
        &empty, 0, (dnnl_dims_t){0}, dnnl_data_type_undef, dnnl_format_tag_undef);
    if (status == dnnl_success) {
        status = api->primitive_attr_set_dropout_v2(attributes, mask ? mask : empty, DESCRIPTOR_S64,
                                                    dropout->offset != 0, dropout->is_on_host);
        api->memory_desc_destroy(empty);
    }
    return device_succeeded(device, status, "set dropout", outcome);
}

static bool set_rounding(const struct plan *plan, dnnl_primitive_attr_t attributes,
                         struct outcome *outcome) {
    enum { STOCHASTIC = 1 }; // older headers lack its name
    static const int ids[ROUNDED_COUNT] = {DNNL_ARG_DST, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS};
    const struct device *device = plan->device;
    if (!device->api.primitive_attr_set_rounding)
        return device_lacks(device, "stochastic rounding", outcome);
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < ROUNDED_COUNT && status == dnnl_success; i++) {
        if (plan->problem->rounding.stochastic >> i & 1)
            status = device->api.primitive_attr_set_rounding(attributes, ids[i], STOCHASTIC);
    }
    return device_succeeded(device, status, "set a rounding mode", outcome);
}

static bool append_post_op(const struct plan *plan, int index, dnnl_post_ops_t list,
                           struct outcome *outcome) {
    const struct api *api = &plan->device->api;
    const struct post_op *post_op = &plan->problem->post_ops.at[index];
    const dnnl_alg_kind_t kind = attributes_algorithm(post_op->algorithm);
    const_dnnl_memory_desc_t operand = plan_descriptor(plan, PORT_OPERAND, index);
    dnnl_status_t status = dnnl_success;
    if (post_op->algorithm == ALG_SUM) {
        status = api->post_ops_append_sum(list, post_op->scale, post_op->zero_point,
                                          descriptor_dtype(post_op->dtype));
    } else if (post_op->algorithm == ALG_DEPTHWISE) {
        status = api->post_ops_append_dw(list, descriptor_dtype(plan->problem->dtypes[MAIN_WEI]),
                                         descriptor_dtype(problem_bias_dtype(plan->problem)),
                                         descriptor_dtype(post_op->dtype), post_op->kernel,
                                         post_op->stride, post_op->padding);
    } else if (post_op->algorithm == ALG_PRELU) {
        status = api->post_ops_append_prelu(
            list, signature_get(plan->signature, PORT_OPERAND, index)->mask);
    } else if (post_op->algorithm == ALG_SELECT) {
        if (!api->post_ops_append_binary_v2)
            return device_lacks(plan->device, "select post-op", outcome);
        status = api->post_ops_append_binary_v2(list, kind, operand,
                                                plan_descriptor(plan, PORT_CONDITION, index));
    } else if (operand) {
        status = api->post_ops_append_binary(list, kind, operand);
    } else {
        status = api->post_ops_append_eltwise(list, kind, post_op->alpha, post_op->beta);
    }
    return device_succeeded(plan->device, status, "append a post-op", outcome);
}

static bool set_post_ops(const struct plan *plan, dnnl_primitive_attr_t attributes,
                         struct outcome *outcome) {
    const struct device *device = plan->device;
    dnnl_post_ops_t list = NULL;
    if (!device_succeeded(device, device->api.post_ops_create(&list), "create post-ops", outcome))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < plan->problem->post_ops.count; i++)
        ok = append_post_op(plan, i, list, outcome);
    ok = ok && device_succeeded(device, device->api.primitive_attr_set_post_ops(attributes, list),
                                "set post-ops", outcome);
    device->api.post_ops_destroy(list);
    return ok;
}

// The math mode is always set, so that ONEDNN_DEFAULT_FPMATH_MODE cannot change a case. Our enums
// for it and for accumulation have oneDNN's order.
static bool set_modes(const struct plan *plan, dnnl_primitive_attr_t attributes,
                      struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const struct problem *problem = plan->problem;
    const dnnl_fpmath_mode_t fpmath = (dnnl_fpmath_mode_t)problem->fpmath.mode;
    if (problem->fpmath.applies_to_integers && !api->primitive_attr_set_fpmath_mode_v2)
        return device_lacks(device, "math mode for integer weights", outcome);
    if (problem->accumulation && !api->primitive_attr_set_accumulation_mode)
        return device_lacks(device, "accumulation mode", outcome);
    if (problem->deterministic && !api->primitive_attr_set_deterministic)
        return device_lacks(device, "deterministic mode", outcome);

    dnnl_status_t status = problem->fpmath.applies_to_integers
                               ? api->primitive_attr_set_fpmath_mode_v2(attributes, fpmath, true)
                               : api->primitive_attr_set_fpmath_mode(attributes, fpmath);
    if (status == dnnl_success && problem->scratchpad == SCRATCHPAD_USER)
        status = api->primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user);
    if (status == dnnl_success && problem->accumulation)
        status = api->primitive_attr_set_accumulation_mode(attributes, (int)problem->accumulation);
    if (status == dnnl_success && problem->deterministic)
        status = api->primitive_attr_set_deterministic(attributes, true);
    return device_succeeded(device, status, "set a mode", outcome);
}

bool attributes_create(const struct plan *plan, dnnl_primitive_attr_t *attributes,
                       struct outcome *outcome) {
    if (!device_succeeded(plan->device, plan->device->api.primitive_attr_create(attributes),
                          "create attributes", outcome))
        return false;
    for (int i = 0; i < plan->signature->count; i++) {
        const struct argument *argument = &plan->signature->at[i];
        if (argument_is_quantization(argument) &&
            !set_quantization(plan, argument, *attributes, outcome))
            return false;
        if (argument_is(argument, PORT_REDUCTIONS) &&
            !set_reductions(plan, argument, *attributes, outcome))
            return false;
    }
    return (plan->problem->dropout.probability == 0 || set_dropout(plan, *attributes, outcome)) &&
           (!plan->problem->rounding.stochastic || set_rounding(plan, *attributes, outcome)) &&
           (plan->problem->post_ops.count == 0 || set_post_ops(plan, *attributes, outcome)) &&
           set_modes(plan, *attributes, outcome);
}
