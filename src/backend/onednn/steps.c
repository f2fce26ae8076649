#include "backend/onednn/steps.h"

#include "backend/onednn/descriptor.h"
#include "base/clock.h"

// An argument that is staged again keeps its reorder.
static dnnl_status_t add_reorder(struct plan *plan, int place, enum timed_step step,
                                 dnnl_memory_t from, dnnl_memory_t to) {
    for (struct reorder *at = plan->reorders; at < plan->reorders + plan->reorder_count; at++) {
        if (at->place == place && at->step == step) {
            at->arguments[0].memory = from;
            at->arguments[1].memory = to;
            return dnnl_success;
        }
    }
    struct reorder *reorder = &plan->reorders[plan->reorder_count];
    const dnnl_status_t status = conversion_create(plan->device, from, to, reorder);
    reorder->step = step;
    reorder->place = place;
    plan->reorder_count += status == dnnl_success;
    return status;
}

bool steps_stage(struct plan *plan, int place, void *memory, bool has_old_contents,
                 struct outcome *outcome) {
    const struct device *device = plan->device;
    struct argument held = plan->signature->at[place];
    dnnl_memory_t inner = plan_memory(plan, place);
    dnnl_memory_t outer = NULL;
    held.tag = held.held;
    if (!descriptor_wrap(&plan->memories, &held, memory, &outer, outcome))
        return false;
    dnnl_status_t status = dnnl_success;
    if (!held.is_output || has_old_contents)
        status = add_reorder(plan, place, argument_is(&held, PORT_WEI) ? STEP_WEIGHTS : STEP_INPUTS,
                             outer, inner);
    if (held.is_output && status == dnnl_success)
        status = add_reorder(plan, place, STEP_OUTPUTS, inner, outer);
    char action[96];
    text_format(action, sizeof action,
                "reorder %s between the application's layout and the kernel's", held.name);
    return device_succeeded(device, status, action, outcome);
}

static dnnl_status_t run_step(const struct plan *plan, enum timed_step step) {
    const struct device *device = plan->device;
    if (step == STEP_KERNEL)
        return device->api.primitive_execute(plan->primitive, device->stream, plan->bound_count,
                                             plan->bound);
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < plan->reorder_count && status == dnnl_success; i++) {
        if (plan->reorders[i].step == step)
            status = conversion_run(device, &plan->reorders[i]);
    }
    return status;
}

static bool finish(const struct plan *plan, dnnl_status_t status, struct outcome *outcome) {
    if (status == dnnl_success)
        status = plan->device->api.stream_wait(plan->device->stream);
    if (device_succeeded(plan->device, status, "execute the primitive", outcome))
        return true;
    outcome->status = STATUS_FAILED;
    return false;
}

bool steps_execute(struct plan *plan, int64_t calls, struct outcome *outcome) {
    dnnl_status_t status = dnnl_success;
    for (int64_t call = 0; call < calls; call++) {
        for (enum timed_step step = 0; step < STEP_COUNT && status == dnnl_success; step++)
            status = run_step(plan, step);
    }
    return finish(plan, status, outcome);
}

bool steps_time(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome) {
    for (enum timed_step step = 0; step < STEP_COUNT; step++) {
        bool has_work = step == STEP_KERNEL;
        for (int i = 0; i < plan->reorder_count; i++)
            has_work = has_work || plan->reorders[i].step == step;
        const int64_t start = clock_now_ns();
        if (has_work && !finish(plan, run_step(plan, step), outcome))
            return false;
        ms[step] = has_work ? clock_ms_since(start) : 0;
    }
    return true;
}
