#include "backend/cuda/execution.h"

#include <stdio.h>

#include "backend/cuda/buffers.h"
#include "backend/cuda/launches.h"
#include "base/number.h"

// With many more behind a closed gate, the driver's queue could fill and block the host.
enum { MOST_QUEUED = 32 };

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

static bool record(const struct device *device, int event, struct outcome *outcome) {
    return gpu_succeeded(cudaEventRecord(device->events[event], device->stream), "record an event",
                         outcome);
}

static bool queue_calls(struct plan *plan, int64_t calls, bool marks_steps,
                        struct outcome *outcome) {
    bool ok = true;
    for (int64_t call = 0; ok && call < calls; call++) {
        for (int i = 0; ok && i < EVENTS - 1; i++)
            ok = (!marks_steps || !i || record(plan->device, i, outcome)) &&
                 queue_step(plan, steps[i], outcome);
    }
    return ok;
}

bool execution_run(struct plan *plan, int64_t calls, struct outcome *outcome) {
    plan->has_run = queue_calls(plan, calls, false, outcome) && gpu_wait(plan->device, outcome);
    return plan->has_run;
}

// The stream waits at a gate until the calls are queued, so that the events do not time the host.
// Code is loaded on its first use, which would wait for the gate, so one call comes before.
static bool run_between_events(struct plan *plan, int64_t calls, bool marks_steps,
                               struct outcome *outcome) {
    const struct device *device = plan->device;
    if (!plan->has_run && !execution_run(plan, 1, outcome))
        return false;
    device->gate->is_open = false;
    const bool waits = !device->gate->has_timed_out;
    const bool is_queued =
        (!waits || gpu_launch(device, ENTRY_WAIT, 1, &device->gate_on_device, outcome)) &&
        record(device, 0, outcome) && queue_calls(plan, calls, marks_steps, outcome) &&
        record(device, EVENTS - 1, outcome);
    device->gate->is_open = true;
    const bool ok = is_queued && gpu_wait(device, outcome);
    if (waits && device->gate->has_timed_out)
        fprintf(stderr,
                "dnnprobe: warning: a launch blocked, so the time of %s includes launch latency\n",
                plan->kernel);
    return ok;
}

static bool add_elapsed(const struct device *device, int from, int to, double *ms,
                        struct outcome *outcome) {
    float elapsed = 0;
    const cudaError_t status =
        cudaEventElapsedTime(&elapsed, device->events[from], device->events[to]);
    *ms += (double)elapsed;
    return gpu_succeeded(status, "read its clock", outcome);
}

bool execution_time(struct plan *plan, int64_t calls, double *elapsed_ms, struct outcome *outcome) {
    const int64_t most =
        MOST_QUEUED / (1 + count_launches(plan, STEP_INPUTS) + count_launches(plan, STEP_OUTPUTS));
    bool ok = true;
    *elapsed_ms = 0;
    for (int64_t left = calls; ok && left > 0; left -= most)
        ok = run_between_events(plan, number_min(left, most), false, outcome) &&
             add_elapsed(plan->device, 0, EVENTS - 1, elapsed_ms, outcome);
    return ok;
}

bool execution_time_steps(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome) {
    bool ok = run_between_events(plan, 1, true, outcome);
    ms[STEP_WEIGHTS] = 0;
    for (int i = 0; ok && i < EVENTS - 1; i++) {
        ms[steps[i]] = 0;
        ok = !count_launches(plan, steps[i]) ||
             add_elapsed(plan->device, i, i + 1, &ms[steps[i]], outcome);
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
