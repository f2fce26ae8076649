#include "backend/cuda/execution.h"

#include "backend/cuda/buffers.h"
#include "backend/cuda/events.h"
#include "backend/cuda/launches.h"

static const enum timed_step steps[EVENTS - 1] = {STEP_INPUTS, STEP_KERNEL, STEP_OUTPUTS};

static bool queue_launch(const struct plan *plan, const struct launch *launch,
                         struct outcome *outcome) {
    return gpu_launch(plan->device, launch->entry, launch->threads, &launch->job, outcome);
}

bool execution_prime(struct plan *plan, struct outcome *outcome) {
    plan->device->gate->has_timed_out = false;
    bool ok = buffers_add_scratch(plan, outcome) && launches_list(plan, outcome) &&
              (!plan->core->attach || plan->core->attach(plan, outcome));
    for (int i = 0; ok && i < plan->launch_count; i++)
        ok = !plan->launches[i].is_once || queue_launch(plan, &plan->launches[i], outcome);
    return ok && gpu_wait(plan->device, outcome);
}

static bool is_part_of(const struct launch *launch, enum timed_step step) {
    return launch->step == step && !launch->is_once;
}

static int count_launches(const struct plan *plan, enum timed_step step) {
    int count = step == STEP_KERNEL;
    for (int i = 0; i < plan->launch_count; i++)
        count += is_part_of(&plan->launches[i], step);
    return count;
}

static bool queue_step(struct plan *plan, enum timed_step step, struct outcome *outcome) {
    bool ok = step != STEP_KERNEL || plan->core->queue(plan, outcome);
    for (int i = 0; ok && i < plan->launch_count; i++)
        ok = !is_part_of(&plan->launches[i], step) ||
             queue_launch(plan, &plan->launches[i], outcome);
    return ok;
}

static bool queue_calls(struct plan *plan, int64_t calls, struct outcome *outcome) {
    bool ok = true;
    for (int64_t call = 0; ok && call < calls; call++) {
        for (int i = 0; ok && i < EVENTS - 1; i++)
            ok = queue_step(plan, steps[i], outcome);
    }
    return ok;
}

// One call, with an event between each two steps.
static bool queue_marked_call(struct plan *plan, UNUSED int64_t calls, struct outcome *outcome) {
    bool ok = true;
    for (int i = 0; ok && i < EVENTS - 1; i++)
        ok = (!i || events_record(plan->device, i, outcome)) && queue_step(plan, steps[i], outcome);
    return ok;
}

bool execution_run(struct plan *plan, int64_t calls, struct outcome *outcome) {
    plan->has_run = queue_calls(plan, calls, outcome) && gpu_wait(plan->device, outcome);
    return plan->has_run;
}

bool execution_time(struct plan *plan, int64_t calls, double *elapsed_ms, struct outcome *outcome) {
    const struct gpu_work work = {queue_calls, plan, plan->kernel,
                                  1 + count_launches(plan, STEP_INPUTS) +
                                      count_launches(plan, STEP_OUTPUTS)};
    return (plan->has_run || execution_run(plan, 1, outcome)) &&
           events_time(plan->device, &work, calls, elapsed_ms, outcome);
}

bool execution_time_steps(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome) {
    const struct gpu_work work = {queue_marked_call, plan, plan->kernel};
    bool ok = (plan->has_run || execution_run(plan, 1, outcome)) &&
              events_surround(plan->device, &work, 1, outcome);
    ms[STEP_WEIGHTS] = 0;
    for (int i = 0; ok && i < EVENTS - 1; i++) {
        ms[steps[i]] = 0;
        ok = !count_launches(plan, steps[i]) ||
             events_add_elapsed(plan->device, i, i + 1, &ms[steps[i]], outcome);
    }
    return ok;
}

bool execution_flush(struct device *device, struct outcome *outcome) {
    const size_t bytes = 2 * device->cache_bytes;
    return (device->ballast ||
            gpu_succeeded(cudaMalloc(&device->ballast, bytes), "flush its cache", outcome)) &&
           gpu_succeeded(cudaMemsetAsync(device->ballast, 0, bytes, device->stream),
                         "flush its cache", outcome) &&
           gpu_wait(device, outcome);
}
