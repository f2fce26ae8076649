// The end of a transcript: how each argument of an accepted case reaches the kernel.
#include "backend/onednn/descriptor.h"
#include "backend/onednn/export/recorder.h"
#include "backend/onednn/export/spelling.h"
#include "backend/onednn/ops/adapter.h"
#include "backend/onednn/packing.h"
#include "backend/source.h"

// Describes the argument in a plain order, and returns the descriptor's number. `suffix` sets its
// name apart.
static int describe_plain(const struct plan *plan, struct argument argument, struct tag order,
                          const char *suffix) {
    dnnl_memory_desc_t descriptor = NULL;
    argument.strides = (struct shape){0};
    text_append(argument.name, sizeof argument.name, "%s", suffix);
    if (!tag_resolve(&order, (int)argument.shape.rank, &argument.tag, &(struct error){""}) ||
        !descriptor_create(plan->device, &argument, &descriptor, &(struct outcome){0}))
        error_internal("export cannot describe %s in a plain layout", argument.name);
    const int number = recorder_number(descriptor);
    plan->device->api.memory_desc_destroy(descriptor);
    return number;
}

// Int8 weights in the library's layout may need compensation on some CPU, even if not on this one.
static bool needs_reorder(const struct plan *plan, const struct argument *argument,
                          const struct layout *layout) {
    const bool is_weights = argument_is(argument, PORT_WEI) || argument_is(argument, PORT_DW_WEI) ||
                            argument_has(argument, PORT_HOLDS_WEIGHTS);
    return is_weights && shape_count(&argument->shape) > 0 &&
           (layout->is_opaque || plan->packing.applies ||
            (argument_is_free(argument) && argument->dtype == DTYPE_S8 &&
             (dtype_is_int8(plan->problem->dtypes[MAIN_SRC]) ||
              argument_has(argument, PORT_HOLDS_WEIGHTS))));
}

static bool is_held_apart(const struct argument *argument, const struct layout *layout) {
    if (!argument->held.text[0] || shape_count(&argument->shape) == 0)
        return false;
    const struct layout held = layout_plain(argument->dtype, &argument->shape, &argument->held);
    return layout->is_opaque || !layout_equal(layout, &held);
}

static void record_argument(struct plan *plan, int place) {
    const struct argument *argument = &plan->signature->at[place];
    const struct tag row_major = {"abx"};
    int descriptor = 0;
    int outer = 0;
    int packed = 0;
    if (plan_is_host_scalar(argument))
        descriptor = describe_plain(plan, *argument, row_major, "");
    else if (!argument_is_free(argument))
        descriptor = recorder_number(plan->descriptors[place]);

    const_dnnl_memory_desc_t settled = plan_settled_descriptor(plan, place);
    if (settled && !argument_is_quantization(argument)) {
        struct layout layout;
        descriptor_read(plan->device, settled, argument, plan->problem->dtypes[MAIN_SRC], &layout);
        if (is_held_apart(argument, &layout))
            outer = describe_plain(plan, *argument, argument->held, "_plain");
        else if (needs_reorder(plan, argument, &layout))
            outer = describe_plain(plan, *argument, row_major, "_plain");
        if (outer && argument_is(argument, PORT_WEI) && plan->packed &&
            !plan->device->api.memory_desc_equal(plan->packed, settled) &&
            packing_can_be_unpacked(plan))
            packed = recorder_number(plan->packed);
    }
    struct text id = {0};
    spelling_add_argument(&id, plan_argument_id(plan, place));
    recorder_write("argument\t%d\t%s\t%d\t%d\t%d", place, id.data, descriptor, outer, packed);
    text_free(&id);
}

static bool has_workspace(const struct plan *plan) {
    const struct api *api = &plan->device->api;
    const_dnnl_memory_desc_t workspace =
        api->primitive_desc_query_md(plan->primitive_desc, dnnl_query_workspace_md, 0);
    int32_t rank = 0;
    if (workspace)
        api->memory_desc_query(workspace, dnnl_query_ndims_s32, &rank);
    return rank > 0;
}

void source_finish_recording(struct plan *plan, const struct problem *problem) {
    // A graph's arguments are its logical tensors, which the transcript has already.
    if (backend_uses_graph(problem)) {
        recorder_write("ready\t0\t0\t0\t0");
        return;
    }
    for (int i = 0; i < plan->signature->count; i++) {
        if (!argument_has(&plan->signature->at[i], PORT_HAS_NO_BUFFER))
            record_argument(plan, i);
    }
    recorder_write("ready\t%d\t%d\t%d\t%d", recorder_number(plan->primitive_desc),
                   recorder_number(plan->hint), has_workspace(plan), adapter_unread_id(plan));
}
