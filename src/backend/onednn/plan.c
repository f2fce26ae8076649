#include "backend/onednn/plan.h"

#include <stdlib.h>

#include "backend/onednn/compensation.h"
#include "backend/onednn/descriptor.h"
#include "backend/onednn/ops/adapter.h"
#include "backend/onednn/sparse.h"
#include "backend/onednn/threadpool.h"
#include "base/memory.h"

static int quantized_id(int tensor) {
    static const int ids[QUANTIZED_COUNT] = {
        [QUANTIZED_SRC] = DNNL_ARG_SRC,
        [QUANTIZED_SRC1] = DNNL_ARG_SRC_1,
        [QUANTIZED_DST] = DNNL_ARG_DST,
        [QUANTIZED_WEI] = DNNL_ARG_WEIGHTS,
        [QUANTIZED_DW_DST] = DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_DST,
        [QUANTIZED_DW_WEI] = DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS,
    };
    return ids[tensor];
}

static bool is_prelu_weights(const struct plan *plan, const struct argument *argument) {
    return argument_is(argument, PORT_OPERAND) &&
           plan->problem->post_ops.at[argument->index].algorithm == ALG_PRELU;
}

// Older headers lack the names of these.
enum {
    ARG_DROPOUT_OFFSET = 507,
    ARG_ROUNDING_SEED,
    ARG_DROPOUT_MASK,
    ARG_DROPOUT_PROBABILITY,
    ARG_DROPOUT_SEED,
    ARG_REDUCTIONS
};

static const struct {
    const char *port;
    int id;
} common_ids[] = {
    {PORT_SRC, DNNL_ARG_SRC},
    {PORT_SRC1, DNNL_ARG_SRC_1},
    {PORT_SRC2, DNNL_ARG_SRC_2},
    {PORT_WEI, DNNL_ARG_WEIGHTS},
    {PORT_BIAS, DNNL_ARG_BIAS},
    {PORT_DST, DNNL_ARG_DST},
    {PORT_DIFF_SRC, DNNL_ARG_DIFF_SRC},
    {PORT_DIFF_WEI, DNNL_ARG_DIFF_WEIGHTS},
    {PORT_DIFF_BIAS, DNNL_ARG_DIFF_BIAS},
    {PORT_DIFF_DST, DNNL_ARG_DIFF_DST},
    {PORT_DW_WEI, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS},
    {PORT_DW_BIAS, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS},
    {PORT_DROPOUT_OFFSET, ARG_DROPOUT_OFFSET},
    {PORT_ROUNDING_SEED, ARG_ROUNDING_SEED},
    {PORT_DROPOUT_MASK, ARG_DROPOUT_MASK},
    {PORT_DROPOUT_PROBABILITY, ARG_DROPOUT_PROBABILITY},
    {PORT_DROPOUT_SEED, ARG_DROPOUT_SEED},
};

int plan_argument_id(const struct plan *plan, int place) {
    if (place < 0)
        return place == SCRATCH ? DNNL_ARG_SCRATCHPAD : DNNL_ARG_WORKSPACE;
    const struct argument *argument = &plan->signature->at[place];
    const int post_op = DNNL_ARG_ATTR_MULTIPLE_POST_OP(argument->index);
    const int own = plan->adapter->argument_id ? plan->adapter->argument_id(argument) : 0;
    if (own)
        return own;
    const int common = names_find(NAMES_IN(common_ids, port), argument->port->name);
    if (common >= 0)
        return common_ids[common].id;
    if (argument_is(argument, PORT_SCALE))
        return DNNL_ARG_ATTR_SCALES | quantized_id(argument->index);
    if (argument_is(argument, PORT_ZERO_POINT))
        return DNNL_ARG_ATTR_ZERO_POINTS | quantized_id(argument->index);
    if (argument_is(argument, PORT_REDUCTIONS))
        return ARG_REDUCTIONS | quantized_id(argument->index);
    if (argument_is(argument, PORT_OPERAND))
        return post_op | (is_prelu_weights(plan, argument) ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC_1);
    if (argument_is(argument, PORT_CONDITION))
        return post_op | DNNL_ARG_SRC_2;
    error_internal("oneDNN has no argument for %s", argument->name);
}

const_dnnl_memory_desc_t plan_settled_descriptor(const struct plan *plan, int place) {
    if (place >= 0 && !argument_is_free(&plan->signature->at[place]))
        return plan->descriptors[place];
    return plan->device->api.primitive_desc_query_md(plan->primitive_desc, dnnl_query_exec_arg_md,
                                                     plan_argument_id(plan, place));
}

// Scales and zero points are passed without the dimensions that their mask leaves out. Older
// libraries take them only in one dimension.
static struct argument squeezed(const struct device *device, const struct argument *argument) {
    enum { FIRST_MINOR_WITH_ANY_RANK = 7 };
    struct argument result = *argument;
    result.shape = (struct shape){0};
    for (int axis = 0; axis < argument->shape.rank; axis++) {
        if (argument->mask >> axis & 1)
            shape_append(&result.shape, argument->shape.dims[axis]);
    }
    if (result.shape.rank == 0 || device->minor_version < FIRST_MINOR_WITH_ANY_RANK)
        result.shape = (struct shape){1, {shape_count(&argument->shape)}};
    result.tag.text[result.shape.rank] = '\0';
    return result;
}

static bool describe_runtime_dims(struct plan *plan, int place, struct outcome *outcome) {
    struct argument runtime_dims = plan->signature->at[place];
    for (int axis = 0; axis < runtime_dims.shape.rank; axis++) {
        if (runtime_dims.runtime_mask >> axis & 1)
            runtime_dims.shape.dims[axis] = DNNL_RUNTIME_DIM_VAL;
    }
    if (shape_equal(&runtime_dims.shape, &plan->signature->at[place].shape))
        return true;
    if (argument_is_free(&runtime_dims))
        return outcome_skip(outcome, SKIP_INVALID,
                            "%s has run-time dimensions, so it needs a tag other than any",
                            runtime_dims.name);
    return descriptor_create(plan->device, &runtime_dims, &plan->runtime_dims[place], outcome);
}

// A seed or an offset is one s64, where the library has that.
static dnnl_data_type_t scalar_dtype(const struct plan *plan, const struct argument *argument) {
    return shape_count(&argument->shape) == 2 && plan->device->api.primitive_attr_set_dropout_v2
               ? DESCRIPTOR_S64
               : descriptor_dtype(argument->dtype);
}

static bool describe_scalar(struct plan *plan, int place, struct outcome *outcome) {
    const struct argument *argument = &plan->signature->at[place];
    const struct api *api = &plan->device->api;
    const dnnl_data_type_t dtype = scalar_dtype(plan, argument);
    dnnl_memory_desc_t *descriptor = &plan->descriptors[place];
    if (argument->is_on_host && !api->memory_create_host_scalar)
        return device_lacks(plan->device, "host scalars", outcome);
    return device_succeeded(
        plan->device,
        argument->is_on_host
            ? api->memory_desc_create_host_scalar(descriptor, dtype)
            : api->memory_desc_create_with_tag(descriptor, 1, (dnnl_dims_t){1}, dtype, dnnl_a),
        argument->is_on_host ? "describe a host scalar" : "describe a scalar", outcome);
}

static bool describe_argument(struct plan *plan, int place, struct outcome *outcome) {
    const struct argument *argument = &plan->signature->at[place];
    if (argument_is(argument, PORT_OLD_DST) || argument_is(argument, PORT_SPARSE_PART) ||
        argument_is(argument, PORT_COMPENSATION))
        return true;
    if (argument->is_on_host || argument_is(argument, PORT_DROPOUT_SEED) ||
        argument_is(argument, PORT_DROPOUT_OFFSET))
        return describe_scalar(plan, place, outcome);
    if (argument->encoding.kind)
        return sparse_describe(plan, place, outcome);
    const struct argument passed =
        argument_is_quantization(argument) ? squeezed(plan->device, argument) : *argument;
    return descriptor_create(plan->device, &passed, &plan->descriptors[place], outcome) &&
           describe_runtime_dims(plan, place, outcome);
}

bool plan_describe_arguments(struct plan *plan, struct outcome *outcome) {
    for (int i = 0; i < plan->signature->count; i++) {
        if (!describe_argument(plan, i, outcome))
            return false;
    }
    return !problem_has_compensation(plan->problem) || compensation_describe(plan, outcome);
}

struct plan *plan_new(struct device *device, const struct adapter *adapter,
                      const struct problem *problem, const struct signature *signature) {
    struct plan *plan = memory_new(1, sizeof *plan);
    plan->device = plan->memories.device = device;
    plan->adapter = adapter;
    plan->problem = problem;
    plan->signature = signature;
    const size_t count = (size_t)signature->count;
    plan->descriptors = memory_new(count, sizeof(dnnl_memory_desc_t));
    plan->runtime_dims = memory_new(count, sizeof(dnnl_memory_desc_t));
    plan->bound = memory_new(count + 3, sizeof *plan->bound);
    return plan;
}

struct plan *plan_share(const struct plan *host, const struct problem *problem,
                        const struct signature *signature, struct outcome *outcome) {
    struct plan *plan = plan_new(host->device, host->adapter, problem, signature);
    struct device *device = plan->device = plan->memories.device = &plan->own_device;
    *device = *host->device;
    device->stream = NULL;
    plan->host = host;
    plan->hint = host->hint;
    plan->primitive_desc = host->primitive_desc;
    plan->primitive = host->primitive;
    if (device_succeeded(device,
                         threadpool_create_stream(&device->api, device->engine, &device->stream),
                         "create a second stream", outcome) &&
        plan_describe_arguments(plan, outcome))
        return plan;
    plan_release(plan);
    return NULL;
}

void plan_drop_primitive(struct plan *plan) {
    if (plan->primitive && !(plan->host && plan->primitive == plan->host->primitive))
        plan->device->api.primitive_destroy(plan->primitive);
    plan->primitive = NULL;
}

void plan_release(struct plan *plan) {
    const struct api *api = &plan->device->api;
    for (int i = 0; i < plan->reorder_count; i++)
        api->primitive_destroy(plan->reorders[i].primitive);
    if (plan->packed)
        api->memory_desc_destroy(plan->packed);
    device_memory_free(&plan->memories);
    plan_drop_primitive(plan);
    if (plan->own_device.stream)
        api->stream_destroy(plan->own_device.stream);
    if (plan->primitive_desc && !plan->host)
        api->primitive_desc_destroy(plan->primitive_desc);
    if (plan->hint && !plan->host)
        api->primitive_desc_destroy(plan->hint);
    for (int i = 0; i < plan->signature->count; i++) {
        if (plan->descriptors[i])
            api->memory_desc_destroy(plan->descriptors[i]);
        if (plan->runtime_dims[i])
            api->memory_desc_destroy(plan->runtime_dims[i]);
    }
    free(plan->descriptors);
    free(plan->runtime_dims);
    free(plan->bound);
    free(plan);
}

dnnl_memory_t plan_bound_memory(const struct plan *plan, int id) {
    for (int i = 0; i < plan->bound_count; i++) {
        if (plan->bound[i].arg == id)
            return plan->bound[i].memory;
    }
    return plan->for_hint.arg == id ? plan->for_hint.memory : NULL;
}

dnnl_memory_t plan_memory(const struct plan *plan, int place) {
    return plan_bound_memory(plan, plan_argument_id(plan, place));
}
