#include "run/perform.h"

#include <stdlib.h>
#include <string.h>

#include "backend/plugin/prepare.h"
#include "base/vector.h"
#include "check/after_timing.h"
#include "check/check.h"
#include "check/diagnose/undeclared.h"
#include "check/late_writes.h"
#include "check/repeat.h"
#include "check/stored_weights.h"
#include "check/user_outputs.h"
#include "graph/params.h"
#include "problem/op.h"
#include "run/repetition.h"
#include "run/timing.h"

static void list_later_kernels(const struct trial *trial, struct result *result) {
    const struct backend *backend = trial->library.backend;
    struct kernel kernel;
    text_copy(result->offered, sizeof result->offered, trial->kernel.name);
    for (trial_enter(trial, ACTIVITY_CREATING); backend->next_kernel(trial->plan);) {
        backend->describe_kernel(trial->plan, &kernel);
        if (problem_allows_kernel(trial->problem, kernel.name))
            text_append(result->offered, sizeof result->offered, " %s", kernel.name);
    }
    trial_leave(trial);
}

// Says whether the trial is now ready to be timed.
static bool run_trial(struct trial *trial, struct result *result) {
    const struct problem *problem = trial->problem;
    struct outcome *outcome = &result->outcome;
    outcome->status = STATUS_INITIALIZED;
    if (problem->settings.forbids_reference_kernel && trial->kernel.is_reference) {
        outcome_end(outcome, STATUS_FAILED, "Ref Impl Not Expected");
        return false;
    }
    if (problem->settings.environment.gpu_model) {
        list_later_kernels(trial, result);
        return false;
    }
    if (problem->settings.mode == MODE_INITIALIZE || !trial_allocate(trial, outcome))
        return false;
    outcome->status = STATUS_EXECUTED;
    if (problem->settings.mode == MODE_BITWISE) {
        repeat_trial(trial, &result->check, outcome);
        return false;
    }
    if (problem_checks(problem)) {
        check_trial(trial, &result->check, outcome);
        // A kernel that goes on to be timed is looked at afterwards.
        if (trial_is_plugin(trial) && outcome->status != STATUS_SKIPPED &&
            (outcome->status == STATUS_FAILED || !problem_times(problem)))
            late_writes_rule_out(trial, &result->check, outcome);
        if (trial_is_plugin(trial) && outcome->status == STATUS_FAILED && !trial->skips_diagnosis)
            undeclared_suggest(trial, &result->check);
        if ((!problem_times(problem) && !problem->settings.save_packed[0]) ||
            (outcome->status != STATUS_PASSED && outcome->status != STATUS_MISTRUSTED))
            return false;
    }
    // Timing and saving always use the main data, whatever a check ended with.
    if (!trial_settle(trial, outcome) || !trial_load(trial, PASS_MAIN, outcome))
        return false;
    trial_reset(trial, POISON_FIRST);
    // Work outside a GPU's stream takes no time on its clock, so no budget would end its timing.
    if (trial_is_plugin(trial) && trial->library.is_remote &&
        !late_writes_rule_out(trial, &result->check, outcome))
        return false;
    const bool needs_call = !problem_times(problem) || problem->prepack || trial->signature.stored;
    if (needs_call && trial->first_call_ms == 0 && !trial_execute(trial, 1, outcome))
        return false;
    struct error error;
    if (problem->settings.save_packed[0] && !stored_weights_save(trial, &error))
        text_copy(result->output_error, sizeof result->output_error, error.message);
    return problem_times(problem) && timing_split(trial, result);
}

static void describe_preparing(const struct trial *trial, struct result *result) {
    const double prepare_ms = plugin_prepare_ms(trial->plan);
    result->build_ms += prepare_ms;
    result->has_warm_weights = prepare_ms > 0 && !trial->kernel.workspace_bytes &&
                               !trial->library.is_remote && problem_times(trial->problem) &&
                               trial->problem->settings.cold_cache != COLD_NONE;
    if (result->has_warm_weights)
        text_copy(result->check.note, sizeof result->check.note,
                  "--cold-cache cannot flush what prepare keeps outside call->prepared");
}

static void describe_kernel_steps(const struct trial *trial, struct result *result) {
    const struct backend *backend = trial->library.backend;
    if (trial->plan && trial->kernel.name[0] && backend->describe_packing)
        backend->describe_packing(trial->plan, &result->packing);
    if (trial->plan && backend->describe_partitions)
        backend->describe_partitions(trial->plan, &result->partitioning);
    result->describe_ms = greater(trial->describe_ms - trial->kernel.aside_ms -
                                      result->packing.query_ms - result->packing.aside_ms,
                                  0);
    result->build_ms = trial->build_ms;
    if (trial->plan && trial_is_plugin(trial))
        describe_preparing(trial, result);
    if (trial->first_call_ms > 0)
        result->first_run_ms =
            result_create_ms(result) + result->packing.repack_ms + trial->first_call_ms;
    text_copy(result->reorders, sizeof result->reorders, trial->reorders);
    for (int i = 0; i < trial->signature.count; i++) {
        if (trial->buffers[i].mapping)
            text_append(result->views, sizeof result->views, "%s%s", *result->views ? " " : "",
                        trial->signature.at[i].name);
    }
}

// Comparing with the user's outputs changes only our tensors, so timing can follow it.
static struct trial *prepare(struct library library, const struct problem *problem, bool only_data,
                             struct result *result) {
    *result = (struct result){0};
    struct trial *trial = memory_new(1, sizeof *trial);
    bool is_ready = trial_open(trial, library, problem, &result->outcome);
    if (is_ready) {
        result->operations = op_operations(problem);
        result->input_bytes = signature_bytes(&trial->signature, false);
        result->output_bytes = signature_bytes(&trial->signature, true);
        result->outcome.status = STATUS_EXECUTED;
        is_ready = only_data ? trial_generate(trial, PASS_MAIN, &result->outcome)
                             : run_trial(trial, result);
    }
    if (problem->settings.data[0] && problem_checks(problem) && !only_data &&
        result->outcome.skip != SKIP_MEMORY && !result->check.spoiled_memory)
        user_outputs_compare(trial, &result->check, &result->outcome);
    text_copy(result->kernel, sizeof result->kernel, trial->kernel.name);
    result->is_reference_kernel = trial->kernel.is_reference;
    result->limits = trial->kernel.arithmetic;
    result->declared = trial->kernel.declared;
    if (!only_data) {
        result->gpu = trial->kernel.gpu;
        result->truncated_block = trial->kernel.truncated_block;
    }
    if (!result->check.spoiled_memory && !only_data)
        describe_kernel_steps(trial, result);
    const bool has_partitions =
        problem_is_graph(problem) && !problem->settings.environment.plugin[0];
    const int expected = has_partitions ? graph_params(problem)->expected_partitions : 0;
    if (expected && result->partitioning.count != expected &&
        result->outcome.status < STATUS_SKIPPED)
        outcome_end(&result->outcome, STATUS_FAILED,
                    "the graph has %d partition%s, but --expected-n-partitions is %d",
                    result->partitioning.count, result->partitioning.count == 1 ? "" : "s",
                    expected);
    if (is_ready && !outcome_is_failure(result->outcome.status))
        return trial;
    if (!result->check.spoiled_memory)
        perform_release(trial);
    return NULL; // NOLINT(clang-analyzer-unix.Malloc): the heap may be broken, and the process ends
}

// Nobody has vetted a plug-in, so its time counts only if the kernel has earned it.
static void verify_time(struct trial *trial, double timed_ms, struct result *result) {
    struct outcome *outcome = &result->outcome;
    double fresh_ms = 0;
    after_timing_check(trial, &fresh_ms, &result->check, outcome);
    if (outcome->status != STATUS_SKIPPED)
        late_writes_rule_out(trial, &result->check, outcome);
    if (outcome->status < STATUS_SKIPPED &&
        (trial->library.is_remote || fresh_ms > REPETITION_NOTED_GAIN * timed_ms))
        repetition_test(trial, timed_ms, result);
    if (outcome->status >= STATUS_SKIPPED)
        result->timing = (struct timing){0};
}

void perform_case(struct library library, const struct problem *problem, bool only_median,
                  struct result *result) {
    struct trial *trial = prepare(library, problem, false, result);
    if (trial)
        timing_measure(trial, only_median, result);
    if (trial && trial_is_plugin(trial) && result->timing.samples)
        verify_time(trial, result->timing.median_ms, result);
    if (!result->check.spoiled_memory)
        perform_release(trial);
} // NOLINT(clang-analyzer-unix.Malloc): the heap may be broken, and the process ends

void perform_hold(struct library library, const struct problem *problem, bool is_scalar,
                  struct held_case *held, struct result *result) {
    *held = (struct held_case){prepare(library, problem, is_scalar, result), is_scalar};
}

void perform_turn(struct held_case *held, double turn_ms, struct arithmetic limits,
                  struct result *result) {
    struct trial *trial = held->trial;
    *result = (struct result){.outcome.status = STATUS_EXECUTED};
    if (!trial) {
        outcome_end(&result->outcome, STATUS_CRASHED, "the worker lost its case between two turns");
        return;
    }
    if (held->is_scalar) {
        timing_take_scalar_turn(trial, turn_ms, result);
        return;
    }
    if (memcmp(&limits, &trial->limits, sizeof limits) != 0) {
        trial->limits = limits;
        if (!trial_load(trial, PASS_MAIN, &result->outcome))
            return;
        trial_reset(trial, POISON_FIRST);
    }
    timing_take_turn(trial, turn_ms, held->turns++ == 0, result);
    if (held->turns == 1 || result->timing.median_ms < held->least_ms)
        held->least_ms = result->timing.median_ms;
}

void perform_verify(struct held_case *held, struct result *result) {
    *result = (struct result){.outcome.status = STATUS_EXECUTED};
    if (held->trial && held->turns)
        verify_time(held->trial, held->least_ms, result);
}

void perform_release(struct trial *trial) {
    if (trial)
        trial_close(trial);
    free(trial);
}

// A graph is refused only when it is built, which also gives the reason. A filter may pass over the
// kernel that fails.
static bool is_refused_later(const struct trial *trial, struct outcome *outcome) {
    const struct backend *backend = trial->library.backend;
    struct kernel first;
    backend->describe_kernel(trial->plan, &first);
    return first.is_refused && !trial->problem->kernel_index &&
           problem_allows_kernel(trial->problem, first.name) &&
           !backend->build(trial->plan, outcome);
}

void perform_survey(struct library library, const struct problem *problem, int most,
                    struct survey *survey) {
    const struct backend *backend = library.backend;
    struct trial *trial = memory_new(1, sizeof *trial);
    *survey = (struct survey){.result.outcome.status = STATUS_INITIALIZED};
    const bool is_offered = trial_offer(trial, library, problem, &survey->result.outcome);
    backend->take_declines(library.device, &survey->declines);
    if (is_offered && backend->add_declines)
        backend->add_declines(trial->plan, &survey->declines);
    trial_enter(trial, ACTIVITY_CREATING);
    for (bool more = is_offered && !is_refused_later(trial, &survey->result.outcome); more;) {
        backend->describe_kernel(trial->plan, &survey->kernels[survey->count++]);
        more = survey->count < most && survey->count < MOST_KERNELS &&
               backend->next_kernel(trial->plan);
    }
    if (is_offered) {
        // A fault may have removed kernels after the last one that was found.
        struct kernel end;
        backend->describe_kernel(trial->plan, &end);
        survey->result.gpu = end.gpu;
    }
    trial_leave(trial);
    backend->take_declines(library.device, &(struct declines){0});
    perform_release(trial);
}
