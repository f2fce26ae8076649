// Recurrent networks in oneDNN: their calls, the forward pass of a backward case, and what is
// refused.
#include "ops/rnn/rnn.h"

#include <stdlib.h>

#include "backend/onednn/ops/adapter.h"
#include "base/memory.h"

enum { OVERWRITE_FLAG = 1 }; // older headers lack its name

// oneDNN 3.0 takes the flag, and ignores it.
static bool lacks_overwriting(const struct device *device, const struct problem *problem) {
    return rnn_params(problem)->overwrites_gradients && !problem_is_forward(problem) &&
           device->minor_version == 0;
}

static const int argument_ids[RNN_PORT_COUNT] = {
    DNNL_ARG_SRC_LAYER,
    DNNL_ARG_SRC_ITER,
    DNNL_ARG_SRC_ITER_C,
    DNNL_ARG_AUGRU_ATTENTION,
    DNNL_ARG_WEIGHTS_LAYER,
    DNNL_ARG_WEIGHTS_ITER,
    DNNL_ARG_WEIGHTS_PEEPHOLE,
    DNNL_ARG_WEIGHTS_PROJECTION,
    DNNL_ARG_BIAS,
    DNNL_ARG_DST_LAYER,
    DNNL_ARG_DST_ITER,
    DNNL_ARG_DST_ITER_C,
    DNNL_ARG_DIFF_SRC_LAYER,
    DNNL_ARG_DIFF_SRC_ITER,
    DNNL_ARG_DIFF_SRC_ITER_C,
    DNNL_ARG_DIFF_AUGRU_ATTENTION,
    DNNL_ARG_DIFF_WEIGHTS_LAYER,
    DNNL_ARG_DIFF_WEIGHTS_ITER,
    DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE,
    DNNL_ARG_DIFF_WEIGHTS_PROJECTION,
    DNNL_ARG_DIFF_BIAS,
    DNNL_ARG_DIFF_DST_LAYER,
    DNNL_ARG_DIFF_DST_ITER,
    DNNL_ARG_DIFF_DST_ITER_C,
};

static int argument_id(const struct argument *argument) {
    return argument_ids[rnn_tensor_of(argument)];
}

static dnnl_status_t set_weights_scales(const struct plan *plan, dnnl_primitive_attr_t attributes,
                                        enum rnn_tensor weights) {
    const struct rnn_params *params = rnn_params(plan->problem);
    const struct rnn_sizes n = rnn_sizes(plan->problem);
    const bool is_projection = weights == RNN_WEI_PROJ;
    const bool varies =
        is_projection ? params->scales_each_projected_channel : params->scales_each_channel;
    const int64_t count = !varies ? 1 : is_projection ? n.dic : n.gates * n.dhc;
    const int mask = !varies ? 0 : is_projection ? 1 << 3 : 1 << 3 | 1 << 4;
    float *scales = memory_new((size_t)count, sizeof *scales);
    for (int64_t i = 0; i < count; i++)
        scales[i] = (float)rnn_weights_scale(plan->problem, weights, i);
    const dnnl_status_t status =
        (is_projection ? LIBRARY_CALL(plan, primitive_attr_set_rnn_weights_projection_qparams)
                       : LIBRARY_CALL(plan, primitive_attr_set_rnn_weights_qparams))(
            attributes, count, mask, scales);
    free(scales);
    return status;
}

static dnnl_status_t set_attributes(const struct plan *plan, dnnl_primitive_attr_t attributes) {
    const struct rnn_quantization data = rnn_data_quantization(plan->problem);
    if (rnn_types(plan->problem)->weights != DTYPE_S8)
        return dnnl_success;
    dnnl_status_t status = LIBRARY_CALL(plan, primitive_attr_set_rnn_data_qparams)(
        attributes, (float)data.scale, (float)data.shift);
    if (status == dnnl_success)
        status = set_weights_scales(plan, attributes, RNN_WEI_LAYER);
    if (status == dnnl_success && rnn_params(plan->problem)->has_projection)
        status = set_weights_scales(plan, attributes, RNN_WEI_PROJ);
    return status;
}

// What all calls that create a primitive descriptor have in common.
struct call {
    struct plan *plan;
    const struct rnn_params *params;
    dnnl_engine_t engine;
    dnnl_alg_kind_t activation;
    dnnl_rnn_direction_t direction;
    const_dnnl_memory_desc_t of[RNN_PORT_COUNT];
    unsigned flags;
    const_dnnl_primitive_attr_t attributes;
};

// The descriptors that each kind of cell takes, from an array of those of values or of gradients.
#define FROM_WEIGHTS(of)                                                                           \
    (of)[RNN_WEI_LAYER], (of)[RNN_WEI_ITER], (of)[RNN_BIAS], (of)[RNN_DST_LAYER], (of)[RNN_DST_ITER]
#define PLAIN(of) (of)[RNN_SRC_LAYER], (of)[RNN_SRC_ITER], FROM_WEIGHTS(of)
#define AUGRU(of) (of)[RNN_SRC_LAYER], (of)[RNN_SRC_ITER], (of)[RNN_ATTENTION], FROM_WEIGHTS(of)
#define LSTM(of)                                                                                   \
    (of)[RNN_SRC_LAYER], (of)[RNN_SRC_ITER], (of)[RNN_SRC_ITER_C], (of)[RNN_WEI_LAYER],            \
        (of)[RNN_WEI_ITER], (of)[RNN_WEI_PEEPHOLE], (of)[RNN_WEI_PROJ], (of)[RNN_BIAS],            \
        (of)[RNN_DST_LAYER], (of)[RNN_DST_ITER], (of)[RNN_DST_ITER_C]
#define CREATE(name) LIBRARY_CALL(call->plan, name##_primitive_desc_create)

static dnnl_status_t describe_forward(const struct call *call, dnnl_primitive_desc_t *result) {
    const dnnl_prop_kind_t kind = adapter_forward_kind(call->plan->problem);
    const enum rnn_cell cell = call->params->cell;
    if (cell == RNN_VANILLA)
        return CREATE(vanilla_rnn_forward)(result, call->engine, kind, call->activation,
                                           call->direction, PLAIN(call->of), call->flags,
                                           call->params->alpha, 0, call->attributes);
    if (cell == RNN_LSTM)
        return CREATE(lstm_forward)(result, call->engine, kind, call->direction, LSTM(call->of),
                                    call->flags, call->attributes);
    if (rnn_has_attention(cell))
        return (cell == RNN_AUGRU ? CREATE(augru_forward) : CREATE(lbr_augru_forward))(
            result, call->engine, kind, call->direction, AUGRU(call->of), call->flags,
            call->attributes);
    return (cell == RNN_GRU ? CREATE(gru_forward) : CREATE(lbr_gru_forward))(
        result, call->engine, kind, call->direction, PLAIN(call->of), call->flags,
        call->attributes);
}

static dnnl_status_t describe_backward(const struct call *call, dnnl_primitive_desc_t *result) {
    const const_dnnl_memory_desc_t *gradients = call->of + RNN_GRADIENT;
    const_dnnl_primitive_desc_t hint = call->plan->hint;
    const enum rnn_cell cell = call->params->cell;
    if (cell == RNN_VANILLA)
        return CREATE(vanilla_rnn_backward)(
            result, call->engine, dnnl_backward, call->activation, call->direction, PLAIN(call->of),
            PLAIN(gradients), call->flags, call->params->alpha, 0, hint, call->attributes);
    if (cell == RNN_LSTM)
        return CREATE(lstm_backward)(result, call->engine, dnnl_backward, call->direction,
                                     LSTM(call->of), LSTM(gradients), call->flags, hint,
                                     call->attributes);
    if (rnn_has_attention(cell))
        return (cell == RNN_AUGRU ? CREATE(augru_backward) : CREATE(lbr_augru_backward))(
            result, call->engine, dnnl_backward, call->direction, AUGRU(call->of), AUGRU(gradients),
            call->flags, hint, call->attributes);
    return (cell == RNN_GRU ? CREATE(gru_backward) : CREATE(lbr_gru_backward))(
        result, call->engine, dnnl_backward, call->direction, PLAIN(call->of), PLAIN(gradients),
        call->flags, hint, call->attributes);
}

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t activations[] = {dnnl_eltwise_relu, dnnl_eltwise_logistic,
                                                  dnnl_eltwise_tanh, dnnl_alg_kind_undef};
    static const dnnl_rnn_direction_t directions[] = {
        dnnl_unidirectional_left2right, dnnl_unidirectional_right2left, dnnl_bidirectional_concat,
        dnnl_bidirectional_sum};
    const struct rnn_params *params = rnn_params(plan->problem);
    if (lacks_overwriting(plan->device, plan->problem))
        return dnnl_unimplemented;
    struct call call = {plan,
                        params,
                        plan->device->engine,
                        activations[params->activation],
                        directions[params->direction],
                        .flags = params->overwrites_gradients ? OVERWRITE_FLAG : 0,
                        .attributes = attributes};
    for (int port = 0; port < RNN_PORT_COUNT; port++)
        call.of[port] = plan_descriptor(plan, rnn_ports[port].name, 0);
    if (problem_is_forward(plan->problem))
        return describe_forward(&call, &plan->primitive_desc);
    const dnnl_status_t status = describe_forward(&call, &plan->hint);
    return status == dnnl_success ? describe_backward(&call, &plan->primitive_desc) : status;
}

// The forward pass shares each memory of the backward one, unless it wants another layout, as it
// does for the weights. `copy` is set if it gets a memory of its own.
static dnnl_status_t share_or_copy(const struct plan *plan, dnnl_exec_arg_t *argument,
                                   dnnl_memory_t *copy) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const_dnnl_memory_desc_t wanted =
        api->primitive_desc_query_md(plan->hint, dnnl_query_exec_arg_md, argument->arg);
    const_dnnl_memory_desc_t bound = NULL;
    dnnl_memory_t shared = argument->memory;
    if (shared)
        api->memory_get_memory_desc(shared, &bound);
    if (shared && api->memory_desc_equal(wanted, bound))
        return dnnl_success;
    dnnl_status_t status = api->memory_create(copy, wanted, device->engine, DNNL_MEMORY_ALLOCATE);
    argument->memory = *copy;
    struct reorder reorder;
    if (status != dnnl_success || !shared ||
        (status = conversion_create(device, shared, *copy, &reorder)) != dnnl_success)
        return status;
    status = conversion_run(device, &reorder);
    api->stream_wait(device->stream);
    api->primitive_destroy(reorder.primitive);
    return status;
}

static int list_forward_arguments(const struct plan *plan, dnnl_exec_arg_t *arguments) {
    int count = 0;
    for (int port = 0; port < RNN_GRADIENT; port++) {
        dnnl_memory_t memory = plan_bound_memory(plan, argument_ids[port]);
        if (memory)
            arguments[count++] = (dnnl_exec_arg_t){argument_ids[port], memory};
    }
    if (plan->problem->scratchpad == SCRATCHPAD_USER)
        arguments[count++] = (dnnl_exec_arg_t){DNNL_ARG_SCRATCHPAD};
    return count;
}

static dnnl_status_t run_forward(const struct plan *plan) {
    if (rnn_sizes(plan->problem).batch == 0)
        return dnnl_success;
    dnnl_exec_arg_t arguments[RNN_GRADIENT + 2];
    dnnl_memory_t copies[RNN_GRADIENT + 1] = {0};
    const int count = list_forward_arguments(plan, arguments);
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < count && status == dnnl_success; i++)
        status = share_or_copy(plan, &arguments[i], &copies[i]);
    arguments[count] =
        (dnnl_exec_arg_t){DNNL_ARG_WORKSPACE, plan_bound_memory(plan, DNNL_ARG_WORKSPACE)};
    if (status == dnnl_success)
        status = adapter_run_once(plan->device, plan->hint, count + 1, arguments);
    for (int i = 0; i < count; i++) {
        if (copies[i])
            plan->device->api.memory_destroy(copies[i]);
    }
    return status;
}

static bool has_tag(const struct refusal *refusal, int port, const char *tags) {
    const struct argument *argument = signature_get(refusal->signature, rnn_ports[port].name, 0);
    char word[TAG_SIZE + 2];
    text_format(word, sizeof word, " %s ", argument->tag.text);
    return strstr(tags, word) != NULL;
}

static bool sequences_have_tags(const struct refusal *refusal, const char *tags) {
    return has_tag(refusal, RNN_SRC_LAYER, tags) && has_tag(refusal, RNN_DST_LAYER, tags);
}

static bool int8_fits(const struct refusal *refusal) {
    const struct rnn_params *params = rnn_params(refusal->problem);
    if (params->cell != RNN_LSTM && params->cell != RNN_GRU)
        return UNSUPPORTED(refusal, "only VANILLA_LSTM and VANILLA_GRU take int8");
    if (refusal->problem->direction != FWD_I)
        return UNSUPPORTED(refusal, "an int8 RNN is only for inference");
    if (params->has_peephole)
        return UNSUPPORTED(refusal, "an int8 LSTM has no peephole");
    if (rnn_types(refusal->problem)->data == DTYPE_S8 && params->cell != RNN_LSTM)
        return UNSUPPORTED(refusal, "only an LSTM takes s8 data");
    return has_tag(refusal, RNN_WEI_LAYER, " any ") ||
           UNSUPPORTED(refusal, "int8 weights need the library's layout, so their tag must be any");
}

static bool fits_any_engine(const struct refusal *refusal) {
    const struct rnn_params *params = rnn_params(refusal->problem);
    const enum dtype data = rnn_types(refusal->problem)->data;
    if (rnn_has_attention(params->cell) &&
        (params->direction != RNN_LEFT_TO_RIGHT || rnn_sizes(refusal->problem).layers > 1))
        return INVALID(refusal, "an AUGRU has one layer, and goes from left to right");
    if (lacks_overwriting(refusal->device, refusal->problem))
        return device_lacks(refusal->device, "flag O", refusal->outcome);
    if (!sequences_have_tags(refusal, " any abc bac "))
        return UNSUPPORTED(refusal, "src_layer and dst_layer must be abc (tnc) or bac (ntc)");
    if (is_in(data, XF16) && params->has_projection)
        return UNSUPPORTED(refusal, "an LSTM with a projection is not supported in %s",
                           dtype_name(data));
    return !is_in(data, INT8) || int8_fits(refusal);
}

static bool fits_cpu(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const enum dtype data = rnn_types(problem)->data;
    const bool is_forward = problem_is_forward(problem);
    if (!fits_any_engine(refusal) || !limits_isa_has_type(refusal, data))
        return false;
    if (data == DTYPE_F16 && problem->direction != FWD_I)
        return UNSUPPORTED(refusal, "a CPU has f16 RNNs only for inference");
    if (rnn_params(problem)->cell == RNN_LSTM && rnn_types(problem)->bias != DTYPE_F32 &&
        (rnn_params(problem)->states == RNN_INITIAL_STATE ||
         rnn_params(problem)->states == RNN_FINAL_STATE))
        return UNSUPPORTED(refusal,
                           "a 16-bit cell state must be both given and returned, or neither");
    if (!has_tag(refusal, is_forward ? RNN_WEI_LAYER : RNN_GRADIENT + RNN_WEI_LAYER, " any abcde "))
        return UNSUPPORTED(refusal, "the tag of the weights%s must be any or abcde (ldigo)",
                           is_forward ? "" : "' gradients");
    if (is_in(data, INT8) &&
        (!rnn_params(problem)->has_trivial_strides || !sequences_have_tags(refusal, " any abc ")))
        return UNSUPPORTED(refusal, "int8 sequences must be abc (tnc), without gaps");
    return true;
}

static bool fits_gpu(const struct refusal *refusal) {
    const struct rnn_params *params = rnn_params(refusal->problem);
    const struct rnn_configuration *types = rnn_types(refusal->problem);
    if (rnn_has_attention(params->cell) || params->has_peephole || params->has_projection)
        return UNSUPPORTED(refusal, "a GPU has no AUGRU, peephole or projection");
    if (is_in(types->data, INT8) && (params->cell != RNN_LSTM || types->data == DTYPE_S8))
        return UNSUPPORTED(refusal, "a GPU takes int8 only in an LSTM on u8 data");
    if (types->bias == DTYPE_BF16)
        return UNSUPPORTED(refusal, "a GPU takes no bias or cell state in bf16; use --cfg=bf16f32");
    if (params->overwrites_gradients)
        return UNSUPPORTED(refusal, "a GPU does not take the flag O");
    return fits_any_engine(refusal);
}

const struct adapter rnn_adapter = {
    .op = "rnn",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
    .argument_id = argument_id,
    .set_attributes = set_attributes,
    .run_forward = run_forward,
};
