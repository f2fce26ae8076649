// The back end for oneDNN's primitives.
#include <string.h>

#include "backend/onednn/descriptor.h"
#include "backend/onednn/deviations/deviations.h"
#include "backend/onednn/dispatch.h"
#include "backend/onednn/limits/limits.h"
#include "backend/onednn/offer.h"
#include "backend/onednn/ops/table.h"
#include "backend/onednn/packing.h"
#include "backend/onednn/sparse.h"
#include "backend/onednn/steps.h"
#include "problem/op.h"

static struct plan *make_plan(struct device *device, const struct problem *problem,
                              const struct signature *signature, struct outcome *outcome) {
    const struct adapter *adapter = adapter_find(problem);
    if (!adapter) {
        outcome_skip(outcome, SKIP_OWN_LIMIT, "the oneDNN back end has no %s", problem->op->name);
        return NULL;
    }
    struct plan *plan = plan_new(device, adapter, problem, signature);
    if (plan_describe_arguments(plan, outcome) && packing_choose_layout(plan, outcome) &&
        offer_plan(plan, outcome))
        return plan;
    if (offer_explain_refusal(plan, outcome))
        packing_explain_refusal(plan, outcome);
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
    kernel->arithmetic.halves_weights |= plan->halves_weights;
    for (int i = 0; i < plan->signature->count; i++)
        kernel->needs_all_threads |=
            argument_has(&plan->signature->at[i], PORT_HOLDS_WEIGHTS) &&
            !descriptor_is_blocked(plan->device, plan_settled_descriptor(plan, i));
    kernel->src_only_primes = plan->hint && plan->adapter->gradient_ignores_src;
    if (plan->problem->scratchpad == SCRATCHPAD_USER)
        kernel->scratch_bytes = api->memory_desc_get_size(plan_settled_descriptor(plan, SCRATCH));
    kernel->workspace_bytes = api->memory_desc_get_size(plan_settled_descriptor(plan, WORKSPACE));
}

static bool describe_layout(struct plan *plan, int place, struct layout *layout,
                            struct outcome *outcome) {
    const struct argument *argument = &plan->signature->at[place];
    const_dnnl_memory_desc_t descriptor = plan_settled_descriptor(plan, place);
    if (argument_is_quantization(argument) || argument_has(argument, PORT_IS_DERIVED)) {
        *layout = layout_dense(argument->dtype, &argument->shape);
        layout->is_opaque = plan_is_host_scalar(argument);
        return true;
    }
    dnnl_format_kind_t kind = dnnl_format_kind_undef;
    if (descriptor)
        plan->device->api.memory_desc_query(descriptor, dnnl_query_format_kind, &kind);
    if ((kind == dnnl_format_kind_undef || kind == dnnl_format_kind_any) &&
        shape_count(&argument->shape) > 0)
        return outcome_end(outcome, STATUS_FAILED, "oneDNN chose no layout for %s", argument->name);
    descriptor_read(plan->device, descriptor, argument, plan->problem->dtypes[MAIN_SRC], layout);
    layout->is_opaque =
        layout->is_opaque || (argument_is(argument, PORT_WEI) && plan->packing.applies);
    return true;
}

static bool build(struct plan *plan, struct outcome *outcome) {
    plan_drop_primitive(plan);
    return device_succeeded(
        plan->device, plan->device->api.primitive_create(&plan->primitive, plan->primitive_desc),
        "create the primitive", outcome);
}

// The place in `bound` of an argument's number, or the first free one.
static int find_slot(const struct plan *plan, int id) {
    int slot = 0;
    while (slot < plan->bound_count && plan->bound[slot].arg != id)
        slot++;
    return slot;
}

static void bind_unread(struct plan *plan, dnnl_memory_t memory) {
    const int id = adapter_unread_id(plan);
    const int slot = find_slot(plan, id);
    plan->bound[slot] = (dnnl_exec_arg_t){id, memory};
    plan->bound_count += slot == plan->bound_count;
}

static bool bind(struct plan *plan, int place, void *memory, struct outcome *outcome) {
    if (place >= 0 && sparse_binds(&plan->signature->at[place]))
        return sparse_bind(plan, place, memory, outcome);
    const_dnnl_memory_desc_t descriptor = plan_settled_descriptor(plan, place);
    const bool is_host_scalar = place >= 0 && plan_is_host_scalar(&plan->signature->at[place]);
    const int id = plan_argument_id(plan, place);
    const int slot = find_slot(plan, id);
    // A host scalar holds its own value, and no address.
    if (is_host_scalar && slot < plan->bound_count)
        return true;
    const bool is_for_hint =
        place >= 0 && plan->hint && argument_has(&plan->signature->at[place], PORT_IS_FORWARD_ONLY);
    dnnl_exec_arg_t *bound = is_for_hint ? &plan->for_hint : &plan->bound[slot];
    bound->arg = id;
    const dnnl_status_t status =
        is_host_scalar
            ? device_memory_add_host_scalar(&plan->memories, descriptor, memory, &bound->memory)
            : device_memory_add(&plan->memories, descriptor, memory, &bound->memory);
    plan->bound_count += status == dnnl_success && slot == plan->bound_count && !is_for_hint;
    if (status == dnnl_success && place == 0 && adapter_unread_id(plan))
        bind_unread(plan, bound->memory);
    return device_succeeded(plan->device, status, "wrap a buffer", outcome);
}

static bool transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    return device_memory_transfer(&plan->memories, way, outcome);
}

static bool has_dimensions(const struct api *api, const_dnnl_memory_desc_t descriptor) {
    int32_t rank = 0;
    if (descriptor)
        api->memory_desc_query(descriptor, dnnl_query_ndims_s32, &rank);
    return rank > 0;
}

// Runs the hint on those of the plan's inputs that it reads. What it writes beside the workspace
// goes to memory of its own: dst, and statistics unless they are given.
static dnnl_status_t run_forward(const struct plan *plan) {
    static const int ids[] = {DNNL_ARG_DST,   DNNL_ARG_MEAN,     DNNL_ARG_VARIANCE,
                              DNNL_ARG_SRC,   DNNL_ARG_SRC_1,    DNNL_ARG_SCALE,
                              DNNL_ARG_SHIFT, DNNL_ARG_WORKSPACE};
    const struct device *device = plan->device;
    dnnl_exec_arg_t arguments[COUNT_OF(ids)];
    dnnl_memory_t own[3] = {0}; // for the first of those
    dnnl_status_t status = dnnl_success;
    int count = 0;
    for (int i = 0; i < COUNT_OF(ids) && status == dnnl_success; i++) {
        const_dnnl_memory_desc_t output =
            i < COUNT_OF(own)
                ? device->api.primitive_desc_query_md(plan->hint, dnnl_query_dst_md, i)
                : NULL;
        if (has_dimensions(&device->api, output))
            status =
                device->api.memory_create(&own[i], output, device->engine, DNNL_MEMORY_ALLOCATE);
        arguments[count] =
            (dnnl_exec_arg_t){ids[i], output && own[i] ? own[i] : plan_bound_memory(plan, ids[i])};
        count += arguments[count].memory != NULL;
    }
    if (status == dnnl_success)
        status = adapter_run_once(device, plan->hint, count, arguments);
    for (int i = 0; i < COUNT_OF(own) && own[i]; i++)
        device->api.memory_destroy(own[i]);
    return status;
}

// A forward pass for training may write a workspace, which its backward pass then reads.
static bool prime(struct plan *plan, struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const_dnnl_memory_desc_t workspace = api->primitive_desc_query_md(
        plan->hint ? plan->hint : plan->primitive_desc, dnnl_query_workspace_md, 0);
    // An empty workspace must be passed too, so only one without dimensions is absent.
    if (!has_dimensions(api, workspace))
        return true;
    dnnl_status_t status = dnnl_success;
    if (!plan_bound_memory(plan, DNNL_ARG_WORKSPACE)) {
        dnnl_exec_arg_t *bound = &plan->bound[plan->bound_count];
        bound->arg = DNNL_ARG_WORKSPACE;
        status = device_memory_add(&plan->memories, workspace, NULL, &bound->memory);
        plan->bound_count += status == dnnl_success;
    }
    if (!plan->hint)
        return device_succeeded(device, status, "allocate the workspace", outcome);
    if (status == dnnl_success)
        status = plan->adapter->run_forward ? plan->adapter->run_forward(plan) : run_forward(plan);
    return device_succeeded(device, status, "run the forward pass", outcome);
}

static bool import(struct plan *plan, int place, void *dense, struct outcome *outcome) {
    const struct device *device = plan->device;
    if (!plan_is_host_scalar(&plan->signature->at[place]))
        return packing_import(plan, place, dense, outcome);
    return device_succeeded(
        device, device->api.memory_set_host_scalar_value(plan_memory(plan, place), dense),
        "set a host scalar", outcome);
}

const struct backend onednn_backend = {
    .open = device_open,
    .close = device_close,
    .plan = make_plan,
    .take_declines = dispatch_take_declines,
    .next_kernel = next_kernel,
    .describe_kernel = describe_kernel,
    .describe_layout = describe_layout,
    .build = build,
    .share = plan_share,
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
