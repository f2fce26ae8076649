#include "backend/onednn/plan.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/attributes.h"
#include "backend/onednn/descriptor.h"
#include "backend/onednn/deviations/deviations.h"
#include "backend/onednn/dispatch.h"
#include "backend/onednn/limits/limits.h"
#include "backend/onednn/packing.h"
#include "backend/onednn/primitives.h"
#include "backend/onednn/steps.h"
#include "base/memory.h"

int plan_quantized_id(int tensor) {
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
    return argument->role == ROLE_OPERAND &&
           plan->problem->post_ops.at[argument->index].algorithm == ALG_PRELU;
}

static bool is_host_scalar(const struct plan *plan, const struct argument *argument) {
    const struct problem *problem = plan->problem;
    const struct quantization *set = argument->role == ROLE_SCALE        ? &problem->scales
                                     : argument->role == ROLE_ZERO_POINT ? &problem->zero_points
                                                                         : NULL;
    return set && set->of[argument->index].mask.policy == POLICY_HOST_SCALAR;
}

static int id_of(const struct plan *plan, int place) {
    if (place == SCRATCH)
        return DNNL_ARG_SCRATCHPAD;
    const struct argument *argument = &plan->signature->at[place];
    const int post_op = DNNL_ARG_ATTR_MULTIPLE_POST_OP(argument->index);
    switch (argument->role) {
    case ROLE_SRC: return DNNL_ARG_SRC;
    case ROLE_WEI: return DNNL_ARG_WEIGHTS;
    case ROLE_BIAS: return DNNL_ARG_BIAS;
    case ROLE_SRC1: return DNNL_ARG_SRC_1;
    case ROLE_SRC2: return DNNL_ARG_SRC_2;
    case ROLE_DIFF_SRC: return DNNL_ARG_DIFF_SRC;
    case ROLE_DIFF_WEI: return DNNL_ARG_DIFF_WEIGHTS;
    case ROLE_DIFF_BIAS: return DNNL_ARG_DIFF_BIAS;
    case ROLE_DIFF_DST: return DNNL_ARG_DIFF_DST;
    case ROLE_DW_WEI: return DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS;
    case ROLE_DW_BIAS: return DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS;
    case ROLE_SCALE: return DNNL_ARG_ATTR_SCALES | plan_quantized_id(argument->index);
    case ROLE_ZERO_POINT: return DNNL_ARG_ATTR_ZERO_POINTS | plan_quantized_id(argument->index);
    case ROLE_OPERAND:
        return post_op | (is_prelu_weights(plan, argument) ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC_1);
    case ROLE_CONDITION: return post_op | DNNL_ARG_SRC_2;
    case ROLE_DST: return DNNL_ARG_DST;
    default: error_internal("oneDNN has no argument for %s", argument->name);
    }
}

const_dnnl_memory_desc_t plan_settled_descriptor(const struct plan *plan, int place) {
    if (place != SCRATCH && !signature_is_free(&plan->signature->at[place]))
        return plan->descriptors[place];
    return plan->device->api.primitive_desc_query_md(plan->primitive_desc, dnnl_query_exec_arg_md,
                                                     id_of(plan, place));
}

// Scales and zero points are passed without the dimensions that their mask leaves out.
static struct argument squeezed(const struct argument *argument) {
    struct argument result = *argument;
    result.shape = (struct shape){0};
    for (int axis = 0; axis < argument->shape.rank; axis++) {
        if (argument->mask >> axis & 1)
            shape_append(&result.shape, argument->shape.dims[axis]);
    }
    if (result.shape.rank == 0)
        shape_append(&result.shape, 1);
    result.tag.text[result.shape.rank] = '\0';
    return result;
}

static bool is_quantization(const struct argument *argument) {
    return argument->role == ROLE_SCALE || argument->role == ROLE_ZERO_POINT;
}

static bool describe_runtime_dims(struct plan *plan, int place, struct outcome *outcome) {
    struct argument runtime_dims = plan->signature->at[place];
    for (int axis = 0; axis < runtime_dims.shape.rank; axis++) {
        if (runtime_dims.runtime_mask >> axis & 1)
            runtime_dims.shape.dims[axis] = DNNL_RUNTIME_DIM_VAL;
    }
    if (shape_equal(&runtime_dims.shape, &plan->signature->at[place].shape))
        return true;
    if (signature_is_free(&runtime_dims))
        return outcome_skip(outcome, SKIP_INVALID,
                            "%s has run-time dimensions, so it needs a tag other than any",
                            runtime_dims.name);
    return descriptor_create(plan->device, &runtime_dims, &plan->runtime_dims[place], outcome);
}

static bool describe_arguments(struct plan *plan, struct outcome *outcome) {
    const struct device *device = plan->device;
    for (int i = 0; i < plan->signature->count; i++) {
        const struct argument *argument = &plan->signature->at[i];
        if (argument->role == ROLE_OLD_DST)
            continue;
        if (is_host_scalar(plan, argument)) {
            if (!device->api.memory_create_host_scalar)
                return device_lacks(device, "host scalars", outcome);
            if (!device_succeeded(device,
                                  device->api.memory_desc_create_host_scalar(
                                      &plan->descriptors[i], descriptor_dtype(argument->dtype)),
                                  "describe a host scalar", outcome))
                return false;
            continue;
        }
        const struct argument passed = is_quantization(argument) ? squeezed(argument) : *argument;
        if (!descriptor_create(device, &passed, &plan->descriptors[i], outcome) ||
            !describe_runtime_dims(plan, i, outcome))
            return false;
    }
    return true;
}

void plan_release(struct plan *plan) {
    const struct api *api = &plan->device->api;
    steps_release(plan);
    if (plan->packed)
        api->memory_desc_destroy(plan->packed);
    device_memory_free(&plan->memories);
    if (plan->primitive)
        api->primitive_destroy(plan->primitive);
    if (plan->primitive_desc)
        api->primitive_desc_destroy(plan->primitive_desc);
    if (plan->hint)
        api->primitive_desc_destroy(plan->hint);
    for (int i = 0; i < plan->signature->count; i++) {
        if (plan->descriptors[i])
            api->memory_desc_destroy(plan->descriptors[i]);
        if (plan->runtime_dims[i])
            api->memory_desc_destroy(plan->runtime_dims[i]);
    }
    free(plan);
}

struct plan *plan_create(struct device *device, const struct problem *problem,
                         const struct signature *signature, struct outcome *outcome) {
    struct plan *plan = memory_new(1, sizeof *plan);
    plan->device = plan->memories.device = device;
    plan->problem = problem;
    plan->signature = signature;
    dnnl_primitive_attr_t attributes = NULL;
    const bool ok = describe_arguments(plan, outcome) && packing_choose_layout(plan, outcome) &&
                    attributes_create(plan, &attributes, outcome) &&
                    primitives_describe(plan, attributes, outcome);
    if (attributes)
        device->api.primitive_attr_destroy(attributes);
    if (ok)
        return plan;
    if (outcome->status == STATUS_UNIMPLEMENTED || outcome->status == STATUS_INVALID_ARGUMENTS) {
        limits_explain(device, problem, signature, outcome);
        packing_explain_refusal(plan, outcome);
    }
    plan_release(plan);
    return NULL;
}

static bool next_kernel(struct plan *plan) {
    return plan->device->api.primitive_desc_next_impl(plan->primitive_desc) == dnnl_success;
}

static void describe_kernel(const struct plan *plan, struct kernel *kernel) {
    const struct api *api = &plan->device->api;
    const char *name = NULL;
    api->primitive_desc_query(plan->primitive_desc, dnnl_query_impl_info_str, 0, &name);
    *kernel = (struct kernel){0};
    text_copy(kernel->name, sizeof kernel->name, name ? name : "unknown");
    kernel->is_reference = strstr(kernel->name, "ref") != NULL;
    kernel->arithmetic = limits_of_arithmetic(plan->device, plan->problem, kernel->name);
    if (plan->problem->scratchpad == SCRATCHPAD_USER)
        kernel->scratch_bytes = api->memory_desc_get_size(plan_settled_descriptor(plan, SCRATCH));
}

static bool describe_layout(struct plan *plan, int place, struct layout *layout,
                            struct outcome *outcome) {
    const struct argument *argument = &plan->signature->at[place];
    const_dnnl_memory_desc_t descriptor = plan_settled_descriptor(plan, place);
    if (is_quantization(argument)) {
        *layout = layout_dense(argument->dtype, &argument->shape);
        layout->is_opaque = is_host_scalar(plan, argument);
        return true;
    }
    dnnl_format_kind_t kind = dnnl_format_kind_undef;
    if (descriptor)
        plan->device->api.memory_desc_query(descriptor, dnnl_query_format_kind, &kind);
    if ((kind == dnnl_format_kind_undef || kind == dnnl_format_kind_any) &&
        shape_count(&argument->shape) > 0)
        return outcome_end(outcome, STATUS_FAILED, "oneDNN chose no layout for %s", argument->name);
    descriptor_read(plan->device, descriptor, argument, plan->problem->dtypes[MAIN_SRC], layout);
    layout->is_opaque = layout->is_opaque || (argument->role == ROLE_WEI && plan->packing.applies);
    return true;
}

static bool build(struct plan *plan, struct outcome *outcome) {
    if (plan->primitive)
        plan->device->api.primitive_destroy(plan->primitive);
    plan->primitive = NULL;
    return device_succeeded(
        plan->device, plan->device->api.primitive_create(&plan->primitive, plan->primitive_desc),
        "create the primitive", outcome);
}

static bool bind(struct plan *plan, int place, void *memory, struct outcome *outcome) {
    const_dnnl_memory_desc_t descriptor = plan_settled_descriptor(plan, place);
    dnnl_exec_arg_t *bound = &plan->bound[plan->bound_count];
    bound->arg = id_of(plan, place);
    const dnnl_status_t status =
        place != SCRATCH && is_host_scalar(plan, &plan->signature->at[place])
            ? device_memory_add_host_scalar(&plan->memories, descriptor, memory, &bound->memory)
            : device_memory_add(&plan->memories, descriptor, memory, &bound->memory);
    plan->bound_count += status == dnnl_success;
    return device_succeeded(plan->device, status, "wrap a buffer", outcome);
}

static bool transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    return device_memory_transfer(&plan->memories, way, outcome);
}

// Creates a primitive, runs it once, and destroys it.
static dnnl_status_t run_once(const struct device *device,
                              const_dnnl_primitive_desc_t primitive_desc, int count,
                              const dnnl_exec_arg_t *arguments) {
    dnnl_primitive_t primitive = NULL;
    dnnl_status_t status = device->api.primitive_create(&primitive, primitive_desc);
    if (status == dnnl_success) {
        status = device->api.primitive_execute(primitive, device->stream, count, arguments);
        if (status == dnnl_success)
            status = device->api.stream_wait(device->stream);
        device->api.primitive_destroy(primitive);
    }
    return status;
}

static dnnl_memory_t bound_memory(const struct plan *plan, int id) {
    for (int i = 0; i < plan->bound_count; i++) {
        if (plan->bound[i].arg == id)
            return plan->bound[i].memory;
    }
    return NULL;
}

// Max pooling for training writes a workspace, which its backward pass then reads.
static bool prime(struct plan *plan, struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const_dnnl_memory_desc_t workspace = api->primitive_desc_query_md(
        plan->hint ? plan->hint : plan->primitive_desc, dnnl_query_workspace_md, 0);
    // An empty workspace must be passed too, so only one without dimensions is absent.
    int32_t rank = 0;
    if (workspace)
        api->memory_desc_query(workspace, dnnl_query_ndims_s32, &rank);
    if (rank == 0)
        return true;
    dnnl_status_t status = dnnl_success;
    if (!bound_memory(plan, DNNL_ARG_WORKSPACE)) {
        dnnl_exec_arg_t *bound = &plan->bound[plan->bound_count];
        bound->arg = DNNL_ARG_WORKSPACE;
        status = device_memory_add(&plan->memories, workspace, NULL, &bound->memory);
        plan->bound_count += status == dnnl_success;
    }
    if (!plan->hint)
        return device_succeeded(device, status, "allocate the workspace", outcome);
    dnnl_exec_arg_t arguments[] = {{DNNL_ARG_DST, NULL},
                                   {DNNL_ARG_SRC, bound_memory(plan, DNNL_ARG_SRC)},
                                   {DNNL_ARG_WORKSPACE, bound_memory(plan, DNNL_ARG_WORKSPACE)}};
    if (status == dnnl_success)
        status = api->memory_create(&arguments[0].memory,
                                    api->primitive_desc_query_md(plan->hint, dnnl_query_dst_md, 0),
                                    device->engine, DNNL_MEMORY_ALLOCATE);
    if (status == dnnl_success) {
        status = run_once(device, plan->hint, COUNT_OF(arguments), arguments);
        api->memory_destroy(arguments[0].memory);
    }
    return device_succeeded(device, status, "run the forward pass", outcome);
}

dnnl_memory_t plan_memory(const struct plan *plan, int place) {
    return bound_memory(plan, id_of(plan, place));
}

static bool import(struct plan *plan, int place, void *dense, struct outcome *outcome) {
    const struct device *device = plan->device;
    if (!is_host_scalar(plan, &plan->signature->at[place]))
        return packing_import(plan, place, dense, outcome);
    return device_succeeded(
        device, device->api.memory_set_host_scalar_value(plan_memory(plan, place), dense),
        "set a host scalar", outcome);
}

const struct backend onednn_backend = {
    .open = device_open,
    .close = device_close,
    .plan = plan_create,
    .take_declines = dispatch_take_declines,
    .next_kernel = next_kernel,
    .describe_kernel = describe_kernel,
    .describe_layout = describe_layout,
    .build = build,
    .bind = bind,
    .import = import,
    .transfer = transfer,
    .flush = device_memory_flush_caches,
    .prime = prime,
    .stage = steps_stage,
    .execute = steps_execute,
    .time_steps = steps_time,
    .describe_packing = packing_describe,
    .export_weights = packing_export,
    .release = plan_release,
    .known_deviation = deviations_find,
};
