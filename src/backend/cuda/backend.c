// The CUDA back end, as the module exports it.
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/buffers.h"
#include "backend/cuda/device_memory.h"
#include "backend/cuda/events.h"
#include "backend/cuda/execution.h"
#include "backend/cuda/launches.h"
#include "backend/cuda/scope.h"
#include "backend/module.h"
#include "base/memory.h"

static struct array array_as_given(const struct argument *argument, int place) {
    const struct layout layout =
        tag_is_any(&argument->tag)
            ? layout_dense(argument->dtype, &argument->shape)
            : layout_plain(argument->dtype, &argument->shape, &argument->tag);
    struct array array = {place, argument->dtype, argument->shape};
    memcpy(array.strides, argument->strides.rank ? argument->strides.dims : layout.strides,
           sizeof array.strides);
    return array;
}

// The operands of post-ops are read beside dst, so they lie as it does.
static void lay_out_operands(struct plan *plan) {
    const struct array *dst = plan_main(plan, PORT_DST);
    const struct order order = array_order(dst, 0, dst->shape.rank);
    for (int i = 0; i < plan->signature->count; i++) {
        const struct argument *argument = &plan->signature->at[i];
        if ((argument_is(argument, PORT_OPERAND) || argument_is(argument, PORT_CONDITION)) &&
            argument_is_free(argument))
            plan->arguments[i] = array_dense(i, argument->dtype, &argument->shape, &order);
    }
}

static void release(struct plan *plan) {
    plan->core->release(plan);
    buffers_release(plan);
    free(plan);
}

static struct plan *create(struct device *device, const struct problem *problem,
                           const struct signature *signature, struct outcome *outcome) {
    const struct core *core = scope_find_core(problem, signature, outcome);
    if (!core)
        return NULL;
    if (signature->count > MAX_ARGUMENTS)
        error_internal("the CUDA back end has no room for %d tensors", signature->count);
    struct plan *plan = memory_new(1, sizeof *plan);
    plan->device = device;
    plan->problem = problem;
    plan->signature = signature;
    plan->core = core;
    for (int i = 0; i < signature->count; i++)
        plan->arguments[i] = array_as_given(&signature->at[i], i);
    const bool has_kernel = core->start(plan, outcome);
    lay_out_operands(plan);
    if (has_kernel && launches_list(plan, outcome))
        return plan;
    release(plan);
    return NULL;
}

static void take_declines(UNUSED struct device *device, struct declines *declines) {
    *declines = (struct declines){0};
}

static bool next_kernel(struct plan *plan) {
    return plan->core->next(plan) && launches_list(plan, &(struct outcome){0});
}

// The shortest blocks that tensor cores are known to add; docs/gpu-suite.md has the measurements.
// Integer sums are exact.
static int truncated_block(const struct plan *plan) {
    const enum dtype input = plan->route.factors[SIDE_SOURCE].dtype;
    if (!plan->has_tensor_cores || dtype_is_integer(input))
        return 0;
    return input == DTYPE_F32 ? 4 : 8;
}

// Adds the listed copies of the inputs or of the outputs to a step's words.
static void name_copies(const struct plan *plan, bool of_outputs, char *words, size_t size) {
    const char *start = of_outputs ? "a copy to " : "a copy of ";
    for (int i = 0; i < plan->route.copy_count; i++) {
        const struct argument *argument = &plan->signature->at[plan->route.copies[i].place];
        if (argument->is_output == of_outputs)
            text_append(words, size, "%s%s", *words ? " and " : start, argument->name);
    }
}

static void describe_kernel(const struct plan *plan, struct kernel *kernel) {
    const size_t *bytes = plan->route.bytes;
    struct gpu_use *use = &kernel->gpu;
    *kernel = (struct kernel){.gpu = {true, 0, bytes[SLOT_WORKSPACE], plan->epilogue_bytes}};
    text_copy(kernel->name, sizeof kernel->name, plan->kernel);
    kernel->truncated_block = truncated_block(plan);
    // A model has no driver to compile engines with, so there faults are expected.
    if (plan->fault && !plan->device->model)
        text_copy(use->fault, sizeof use->fault, cudnnGetErrorString(plan->fault));
    for (int slot = SLOT_SOURCE; slot < SLOT_WORKSPACE; slot++)
        use->scratch_bytes += bytes[slot];
    text_format(use->before, sizeof use->before, "%s%s%s",
                bytes[SLOT_SOURCE] ? "a copy of src" : "",
                bytes[SLOT_SOURCE] && bytes[SLOT_SOURCE_SUMS] ? " and " : "",
                bytes[SLOT_SOURCE_SUMS] ? "src's sums" : "");
    if (bytes[SLOT_RESULT])
        text_format(use->after, sizeof use->after, "the epilogue from %s",
                    dtype_name(plan->route.result.dtype));
    name_copies(plan, false, use->before, sizeof use->before);
    name_copies(plan, true, use->after, sizeof use->after);
}

static bool describe_layout(struct plan *plan, int place, struct layout *layout,
                            UNUSED struct outcome *outcome) {
    const struct array *array = &plan->arguments[place];
    *layout = layout_dense(array->dtype, &array->shape);
    memcpy(layout->strides, array->strides, sizeof layout->strides);
    layout->bytes = layout_span(layout);
    return true;
}

// To know that a kernel takes the problem, cuDNN has had to build it already.
static bool build(UNUSED struct plan *plan, UNUSED struct outcome *outcome) {
    return true;
}

// No layout is opaque or held, and no weights are packed, so what serves those is unset.
static const struct backend cuda_backend = {
    .open = gpu_open,
    .close = gpu_close,
    .plan = create,
    .take_declines = take_declines,
    .next_kernel = next_kernel,
    .describe_kernel = describe_kernel,
    .describe_layout = describe_layout,
    .build = build,
    .bind = buffers_bind,
    .transfer = buffers_transfer,
    .flush = execution_flush,
    .prime = execution_prime,
    .execute = execution_run,
    .time = execution_time,
    .time_steps = execution_time_steps,
    .release = release,
};

static void *stream_of(const struct device *device) {
    return device->stream;
}

static const struct gpu_services services = {
    .stream = stream_of,
    .allocate = device_memory_allocate,
    .release = device_memory_release,
    .copy = device_memory_copy,
    .fill = device_memory_fill,
    .finish = gpu_finish,
    .time = events_time,
    .overtakes_stream = events_overtakes_stream,
};

__attribute__((visibility("default"))) const struct module MODULE_SYMBOL = {
    DNNPROBE_VERSION, MODULE_SHARED_BYTES, &cuda_backend, &services};
