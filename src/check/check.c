#include "check/check.h"

#include "base/number.h"
#include "check/accuracy.h"
#include "check/diagnose/experiment.h"
#include "check/guests.h"
#include "check/trust.h"
#include "problem/op.h"

// A case up to this size gets every pass, since that costs a few milliseconds at most.
#define SMALL_OPERATIONS 0x1p27
#define SMALL_BYTES 0x1p21

// Whether relu or saturation may have hidden all of a channel, or all that a weight goes into.
static bool may_hide_channels(const struct checker *checker) {
    const struct problem *problem = checker->trial->problem;
    const struct argument *dst = signature_output(&checker->trial->signature);
    if (!problem->op->summation)
        return false;
    const int64_t channels = dst->shape.dims[problem->op->summation(problem).channel_axis];
    const struct tally *tally =
        &checker->tallies[signature_first_output(&checker->trial->signature)];
    const int64_t telling = trust_telling_outputs(tally);
    return telling * 20 < tally->total * 19 && telling < 16 * channels;
}

static bool run_pass(struct checker *checker, enum pass pass, unsigned conditions) {
    checker->check->passes++;
    for (int round = 0; round == 0 || round < checker->trial->recipe.rounds; round++) {
        if (!checker_load(checker, pass, round, conditions) ||
            !checker_execute(checker, conditions, SCRUTINY_FULL))
            return false;
        checker->row_parts = number_max(checker->row_parts, checker->trial->recipe.row_parts);
        checker->hides_terms |= checker->trial->recipe.hides_terms;
        draws_count(&checker->draws, &checker->operands, &checker->references);
    }
    return true;
}

// The main data again. Bits that are as before need no judging, so these cost only the kernel's
// time.
static bool repeat_main_pass(struct checker *checker, bool is_small) {
    const struct problem *problem = checker->trial->problem;
    const bool is_given = problem_has_user_data(problem);
    const unsigned odd = CONDITION_ODD_ADDRESSES | (is_given ? 0 : CONDITION_FLUSH_TO_ZERO);
    const unsigned upward = execution_possible(checker->trial, odd | CONDITION_ALIGNED_OUTPUTS |
                                                                   CONDITION_ROUND_UPWARD);
    const unsigned last =
        execution_possible(checker->trial, CONDITION_AT_END | CONDITION_FEWER_THREADS);
    return (!problem->deterministic || checker_execute(checker, 0, SCRUTINY_REPEAT)) &&
           checker_execute(checker, odd, SCRUTINY_REPEAT) &&
           (!is_small || !(upward & CONDITION_ROUND_UPWARD) ||
            checker_execute(checker, upward, SCRUTINY_NO_VALUES)) &&
           (!is_given || !last || checker_execute(checker, last, SCRUTINY_REPEAT));
}

// What the GPU libraries may do with special values is not known. A plug-in declares it.
static bool has_edges(const struct trial *trial) {
    const struct settings *settings = &trial->problem->settings;
    if (settings->filling != FILLING_DEFAULT ||
        (settings->environment.engine.kind != ENGINE_CPU && !trial_is_plugin(trial)))
        return false;
    struct recipe recipe = {0};
    recipe_make(trial->problem, &trial->signature, trial->limits, PASS_EDGES, &recipe);
    const bool has_rounds = recipe.rounds > 0;
    recipe_free(&recipe);
    return has_rounds;
}

static bool run_later_passes(struct checker *checker, bool is_small) {
    const struct trial *trial = checker->trial;
    const bool mirrored = is_small || trial->recipe.misses_curve || may_hide_channels(checker);
    const bool exact = trial->problem->settings.filling == FILLING_DEFAULT &&
                       (is_small || trial->recipe.misses_terms);
    const unsigned odd_inputs = CONDITION_ODD_ADDRESSES | CONDITION_ALIGNED_OUTPUTS;
    return (!mirrored || run_pass(checker, PASS_MIRRORED,
                                  CONDITION_ODD_ADDRESSES | CONDITION_ALIGNED_SRC |
                                      (is_small ? CONDITION_ONE_THREAD : 0))) &&
           (!exact || run_pass(checker, PASS_EXACT, CONDITION_AT_END)) &&
           run_pass(checker, PASS_TIES, CONDITION_AT_END | CONDITION_FEWER_THREADS) &&
           (!has_edges(trial) || run_pass(checker, PASS_EDGES, odd_inputs));
}

static bool run_passes(struct checker *checker) {
    const struct trial *trial = checker->trial;
    struct check_result *check = checker->check;
    const struct signature *signature = &trial->signature;
    const bool is_small =
        op_operations(trial->problem) <= SMALL_OPERATIONS &&
        signature_bytes(signature, false) + signature_bytes(signature, true) <= SMALL_BYTES;
    check->total = signature_output_count(signature);
    if (!checker_keeps_fp_state(checker, execution_take_fp_change(trial), "creating") ||
        !run_pass(checker, PASS_MAIN, 0) || !repeat_main_pass(checker, is_small))
        return false;
    int64_t unjudged = 0;
    for (int i = 0; i < signature->count; i++)
        unjudged += checker->tallies[i].unjudged;
    check->unjudged =
        number_min(number_divide_up(unjudged, number_max(trial->recipe.rounds, 1)), check->total);
    return (problem_has_user_data(trial->problem) || run_later_passes(checker, is_small)) &&
           guests_check_other_sizes(checker, is_small) && guests_check_second_thread(checker);
}

static void report_over_read(const struct over_read *over_read, struct check_result *check,
                             struct outcome *outcome) {
    char clause[64] = "";
    check->errors = 1;
    check->round = over_read->round;
    check->conditions = over_read->conditions;
    text_copy(check->tensor, sizeof check->tensor, over_read->tensor);
    text_copy(check->data, sizeof check->data, datagen_pass_name(over_read->pass));
    experiment_name_over_read(check);
    conditions_describe(over_read->conditions & CONDITIONS_OF_SIZE, clause, sizeof clause);
    outcome_end(outcome, STATUS_FAILED, "%s%s%s; the results are right", over_read->reason,
                *clause ? "," : "", clause);
}

void check_trial(struct trial *trial, struct check_result *check, struct outcome *outcome) {
    struct over_read over_read = {0};
    struct checker checker = {trial, check, outcome, &over_read};
    checker_start(&checker);
    if (!run_passes(&checker)) {
        if (*over_read.reason && !*check->note && outcome_is_failure(outcome->status))
            text_format(check->note, sizeof check->note, "there was also %s", over_read.reason);
    } else if (*over_read.reason) {
        report_over_read(&over_read, check, outcome);
    } else if (draws_are_fair(&checker.draws, check, outcome)) {
        trust_conclude(trial->problem, &trial->signature, checker.tallies, checker.row_parts,
                       outcome);
        trust_narrow_sums(trial->problem, checker.hides_terms, outcome);
    }
    if (outcome->status == STATUS_PASSED || outcome->status == STATUS_MISTRUSTED)
        accuracy_of_originals(&checker);
    if (outcome_is_failure(outcome->status))
        check->accuracy = (struct accuracy){0};
    trial->recipe.round = 0;
    checker_finish(&checker);
}
