#include "run/perform.h"

#include <stdlib.h>

#include "check/check.h"
#include "check/expected.h"
#include "check/repeat.h"
#include "measure/cache.h"
#include "measure/placement.h"
#include "measure/sampler.h"
#include "op/op.h"

struct timed_trial {
    struct trial *trial;
    struct outcome *outcome;
};

static void flush_arguments(const struct trial *trial) {
    const enum cold_cache cold = trial->problem->settings.cold_cache;
    for (int i = 0; i < trial->signature.count; i++) {
        if (cold == COLD_ALL || trial->signature.at[i].role == ROLE_WEI)
            cache_flush(trial->buffers[i].data, trial->buffers[i].bytes);
    }
}

// With a cold cache, calls are made one by one, and the flushes between them are not timed.
static bool time_calls(void *context, int64_t calls, double *elapsed_ms) {
    const struct timed_trial *timed = context;
    const struct trial *trial = timed->trial;
    const bool is_cold = trial->problem->settings.cold_cache != COLD_NONE;
    bool ok = true;
    *elapsed_ms = 0;
    for (int64_t left = calls; ok && left > 0; left -= is_cold ? 1 : calls) {
        if (is_cold)
            flush_arguments(trial);
        trial_enter(trial, ACTIVITY_EXECUTING);
        const int64_t start = clock_now_ns();
        ok = trial->library.backend->execute(trial->plan, is_cold ? 1 : calls, timed->outcome);
        *elapsed_ms += clock_ms_since(start);
    }
    return ok;
}

static void time_trial(struct trial *trial, struct result *result) {
    const struct settings *settings = &trial->problem->settings;
    struct timed_trial timed = {trial, &result->outcome};
    const struct sampler sampler = {time_calls, &timed,
                                    settings->mode == MODE_FAST
                                        ? lesser((double)settings->budget_ms, 10)
                                        : (double)settings->budget_ms,
                                    settings->mode == MODE_SIMULATION ? 1 : settings->fixed_runs};
    trial_enter(trial, ACTIVITY_EXECUTING);
    placement_spread_threads();
    bool ok = sampler_measure(&sampler, &result->timing);
    if (ok && placement_spread_threads() && !sampler.fixed_runs)
        ok = sampler_measure(&sampler, &result->timing);
    if (!ok)
        result->timing = (struct timing){0};
    trial_leave(trial);
}

static void run_trial(struct trial *trial, struct result *result) {
    const struct problem *problem = trial->problem;
    struct outcome *outcome = &result->outcome;
    outcome->status = STATUS_INITIALIZED;
    if (problem->settings.forbids_reference_kernel && trial->kernel.is_reference) {
        outcome_end(outcome, STATUS_FAILED, "Ref Impl Not Expected");
        return;
    }
    if (problem->settings.mode == MODE_INITIALIZE || !trial_allocate(trial, outcome))
        return;
    outcome->status = STATUS_EXECUTED;
    if (problem->settings.mode == MODE_BITWISE) {
        repeat_trial(trial, &result->finding, outcome);
        return;
    }
    if (problem_checks(problem)) {
        check_trial(trial, &result->finding, outcome);
        if (!problem_times(problem) ||
            (outcome->status != STATUS_PASSED && outcome->status != STATUS_MISTRUSTED))
            return;
    }
    // Timing always runs on the main data, whatever a check ended with.
    if (result->finding.passes != 1 && !trial_load(trial, PASS_MAIN, outcome))
        return;
    trial_reset(trial, POISON_FIRST);
    if (problem_times(problem))
        time_trial(trial, result);
    else
        trial_execute(trial, 1, outcome);
}

void perform_case(struct library library, const struct problem *problem, struct result *result) {
    *result = (struct result){0};
    struct trial *trial = memory_new(1, sizeof *trial);
    if (trial_open(trial, library, problem, &result->outcome)) {
        result->operations = op_operations(problem);
        result->input_bytes = signature_bytes(&trial->signature, false);
        result->output_bytes = signature_bytes(&trial->signature, true);
        run_trial(trial, result);
    }
    if (problem->settings.data[0] && problem_checks(problem) &&
        result->outcome.skip != SKIP_MEMORY && !result->finding.spoiled_memory)
        expected_compare(trial, &result->finding, &result->outcome);
    if (outcome_is_failure(result->outcome.status))
        result->timing = (struct timing){0};
    text_copy(result->kernel, sizeof result->kernel, trial->kernel.name);
    result->is_reference_kernel = trial->kernel.is_reference;
    result->describe_ms = trial->describe_ms;
    result->build_ms = trial->build_ms;
    if (result->finding.spoiled_memory)
        return; // NOLINT(clang-analyzer-unix.Malloc): the heap may be broken, and the process ends
    trial_close(trial);
    free(trial);
}
