#include "check/after_timing.h"

#include <stdlib.h>
#include <string.h>

#include "backend/plugin/prepare.h"
#include "check/checker.h"

// First the inputs change and the constants stay, so that `prepare` is not called and cannot empty
// a cache. Then only the constants change, or everything if there are none.
enum phase { PHASE_TIMED, PHASE_NEW_INPUTS, PHASE_NEW_CONSTANTS };

static bool has_constants(const struct signature *signature) {
    bool has_one = false;
    for (int i = 0; i < signature->count; i++)
        has_one = has_one || plugin_is_constant(&signature->at[i]);
    return has_one;
}

// Makes our tensors of a phase from those of the phase before.
static void generate(struct trial *trial, enum phase phase) {
    for (int i = 0; i < trial->signature.count; i++)
        trial->given[i] = phase == PHASE_NEW_INPUTS && plugin_is_constant(&trial->signature.at[i]);
    trial_generate_fresh(trial, has_constants(&trial->signature) ? 1 : (int)phase);
}

// Outputs and scratch memory stay as the last call left them, unless the next must find more there.
static bool execute(struct trial *trial, enum phase phase, struct outcome *outcome) {
    bool reads_outputs = signature_old_contents(&trial->signature) >= 0;
    for (int i = 0; i < trial->signature.count; i++)
        reads_outputs = reads_outputs || trial->signature.at[i].is_accumulated;
    generate(trial, phase);
    if (!trial_store_fresh(trial, phase == PHASE_NEW_CONSTANTS, outcome))
        return false;
    if (reads_outputs)
        trial_reset(trial, POISON_FIRST);
    return trial_execute(trial, 1, outcome);
}

// Whether the wrong values that are shown would be right for our tensors. Zeros may be by chance.
static bool fits_tensors(const struct trial *trial, const struct check_result *check) {
    struct operands operands = trial_operands(trial);
    struct references references;
    operands.has_results = true;
    if (!references_build(&operands, &references))
        return false;
    int place = 0;
    while (strcmp(trial->signature.at[place].name, check->tensor) != 0)
        place++;
    bool fits = true;
    bool is_telling = false;
    for (int i = 0; i < check->element_count; i++) {
        const struct wrong_element *wrong = &check->elements[i];
        int64_t index = 0;
        for (int axis = 0; axis < wrong->position.rank; axis++)
            index =
                index * trial->signature.at[place].shape.dims[axis] + wrong->position.dims[axis];
        const struct allowed_range allowed = reference_expect(references.at[place], index);
        fits = fits && judge_accepts(&allowed, wrong->got);
        is_telling = is_telling || wrong->got != 0;
    }
    references_free(&references);
    return fits && is_telling;
}

static void look_for_earlier_result(struct trial *trial, enum phase failed,
                                    struct check_result *check, struct outcome *outcome) {
    memset(trial->given, 0, (size_t)trial->signature.count * sizeof *trial->given);
    if (!check->element_count || !trial_generate(trial, PASS_MAIN, &(struct outcome){0}))
        return;
    const bool is_timed_result = fits_tensors(trial, check);
    if (!is_timed_result && failed == PHASE_NEW_CONSTANTS)
        generate(trial, PHASE_NEW_INPUTS);
    if (!is_timed_result && (failed != PHASE_NEW_CONSTANTS || !fits_tensors(trial, check)))
        return;
    const bool are_weights = !is_timed_result && has_constants(&trial->signature);
    text_append(outcome->reason, sizeof outcome->reason,
                ": they are the results for the earlier %s", are_weights ? "weights" : "inputs");
    check_result_diagnose(
        check, "cached-result",
        are_weights
            ? "The kernel remembers its weights by their address, or its answer; pack "
              "weights in `prepare`, which is called whenever they change."
            : "The kernel remembers its answer, or skips its work when the addresses or dst "
              "are as before; each call must compute from what the inputs hold now.");
}

static bool check_phase(struct checker *checker, enum phase phase, double *call_ms) {
    struct trial *trial = checker->trial;
    struct outcome *outcome = checker->outcome;
    references_free(&checker->references);
    if (!execute(trial, phase, outcome))
        return false;
    *call_ms = trial->call_ms;
    checker->operands = trial_operands(trial);
    checker->operands.has_results = true;
    if (checker_judge(checker, CONDITION_AFTER_TIMING, POISON_FIRST, SCRUTINY_FULL))
        return true;
    references_free(&checker->references);
    if (outcome->status == STATUS_FAILED) {
        text_append(outcome->reason, sizeof outcome->reason, " on fresh data after timing");
        look_for_earlier_result(trial, phase, checker->check, outcome);
    }
    return false;
}

bool after_timing_check(struct trial *trial, double *fresh_ms, struct check_result *check,
                        struct outcome *outcome) {
    // Timing fetches nothing, and our copies of the outputs are about to be sent again.
    if (trial->library.is_remote && !trial_execute(trial, 1, outcome))
        return false;
    struct checker checker = {trial, check, outcome, &(struct over_read){.round = 0}};
    check->passes++;
    check->total = signature_output_count(&trial->signature);
    checker_start(&checker);
    const bool is_right = check_phase(&checker, PHASE_NEW_INPUTS, fresh_ms) &&
                          check_phase(&checker, PHASE_NEW_CONSTANTS, &(double){0});
    checker_finish(&checker);
    return is_right;
}
