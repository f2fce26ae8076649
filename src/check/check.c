#include "check/check.h"

#include <inttypes.h>

#include "base/number.h"
#include "check/describe.h"
#include "check/inspect.h"
#include "op/op.h"
#include "tensor/pack.h"

// A case up to this size gets every pass, since that costs a few milliseconds at most.
#define SMALL_OPERATIONS 0x1p27
#define SMALL_BYTES 0x1p21

static const char *const pass_names[PASS_COUNT] = {"main", "mirrored", "exact"};

struct checker {
    struct trial *trial;
    struct finding *finding;
    struct outcome *outcome;
    struct tally tally;                    // over all passes
    uint64_t first_results[MAX_ARGUMENTS]; // checksums of the outputs after the first execution
};

static double zero_of(const struct operands *operands) {
    const struct tensor *zero_point = operands_get(operands, ROLE_ZERO_POINT, QUANTIZED_DST);
    return zero_point && shape_count(&zero_point->shape) == 1 ? tensor_get(zero_point, 0) : 0;
}

static bool judge(struct checker *checker, int output) {
    const struct trial *trial = checker->trial;
    const struct problem *problem = trial->problem;
    const struct argument *argument = &trial->signature.at[output];
    const struct tensor *tensor = &trial->tensors[output];
    const struct operands operands = {problem, &trial->signature, trial->tensors, false};
    struct finding *finding = checker->finding;
    struct reference reference;
    if (!op_of(problem)->reference(&operands, argument->role, &reference))
        return outcome_skip(checker->outcome, SKIP_MEMORY, "there is no memory for the reference");

    struct judgement judgement = {0};
    judge_output(&reference, tensor, zero_of(&operands), problem->settings.reference, &judgement);
    judge_add_tally(&checker->tally, &judgement.tally);
    if (judgement.distrusted_fast_path)
        text_copy(finding->note, sizeof finding->note,
                  "the fast reference disagreed with the scalar one, which was used instead; the "
                  "OpenBLAS in use may be faulty");
    finding->errors = judgement.tally.errors;
    if (finding->errors) {
        const char *axis_names[MAX_RANK];
        op_of(problem)->name_axes(argument, axis_names);
        text_copy(finding->tensor, sizeof finding->tensor, argument->name);
        describe_errors(&reference, tensor, &judgement, axis_names, finding);
        outcome_end(checker->outcome, STATUS_FAILED,
                    "%" PRId64 " of %" PRId64 " values of %s are wrong", finding->errors,
                    judgement.tally.total, argument->name);
    }
    judge_free(&judgement);
    reference_free(&reference);
    return finding->errors == 0;
}

// A repeated execution is judged only if its bits differ from the first one's.
static bool execute_and_judge(struct checker *checker, enum poison poison, bool is_repeat) {
    struct trial *trial = checker->trial;
    trial_reset(trial, poison);
    if (!trial_execute(trial, 1, checker->outcome) ||
        !inspect_surroundings(trial, poison, checker->finding, checker->outcome))
        return false;
    for (int i = 0; i < trial->signature.count; i++) {
        if (!trial->signature.at[i].is_output || shape_count(&trial->tensors[i].shape) == 0)
            continue;
        const uint64_t checksum = buffer_checksum(&trial->buffers[i]);
        if (is_repeat && checksum == checker->first_results[i] &&
            !layout_has_gaps(&trial->layouts[i]))
            continue;
        checker->first_results[i] = checksum;
        pack_extract(trial->buffers[i].data, &trial->layouts[i], &trial->tensors[i]);
        if (!judge(checker, i) ||
            !inspect_spare_bytes(trial, i, poison, checker->finding, checker->outcome))
            return false;
    }
    return true;
}

static bool run_pass(struct checker *checker, enum pass pass) {
    struct finding *finding = checker->finding;
    if (!trial_load(checker->trial, pass, checker->outcome))
        return false;
    finding->passes++;
    if (execute_and_judge(checker, POISON_FIRST, false) &&
        (pass != PASS_MAIN || execute_and_judge(checker, POISON_SECOND, true)))
        return true;
    text_copy(finding->data, sizeof finding->data, pass_names[pass]);
    return false;
}

static int64_t telling_outputs(const struct tally *tally) {
    return tally->total - tally->unjudged - tally->trivial;
}

static void conclude(const struct tally *tally, struct outcome *outcome) {
    const double total = (double)tally->total;
    if (tally->total == 0)
        outcome_end(outcome, STATUS_PASSED, "%s", "");
    else if ((double)tally->unjudged > 0.8 * total)
        outcome_end(outcome, STATUS_MISTRUSTED,
                    "%.0f%% of the outputs cannot be judged: they overflow, or lie at a pole or "
                    "outside a function's domain",
                    100 * (double)tally->unjudged / total);
    else if ((double)telling_outputs(tally) * 32 < total)
        outcome_end(outcome, STATUS_MISTRUSTED, "%.0f%% of the outputs are zero or saturated",
                    100 * (double)tally->trivial / (total - (double)tally->unjudged));
    else if (tally->total >= 48 && tally->least == tally->most)
        outcome_end(outcome, STATUS_MISTRUSTED, "every output is %g", tally->least);
    else
        outcome_end(outcome, STATUS_PASSED, "%s", "");
}

// Whether relu or saturation may have hidden all of a channel, or all that a weight goes into.
static bool may_hide_channels(const struct checker *checker) {
    const struct problem *problem = checker->trial->problem;
    const struct argument *dst = signature_get(&checker->trial->signature, ROLE_DST, 0);
    const int64_t channels = dst->shape.dims[op_of(problem)->summation(problem).channel_axis];
    const int64_t telling = telling_outputs(&checker->tally);
    return telling * 20 < checker->tally.total * 19 && telling < 16 * channels;
}

void check_trial(struct trial *trial, struct finding *finding, struct outcome *outcome) {
    struct checker checker = {.trial = trial, .finding = finding, .outcome = outcome};
    const struct signature *signature = &trial->signature;
    for (int i = 0; i < signature->count; i++)
        finding->total += signature->at[i].is_output ? shape_count(&signature->at[i].shape) : 0;
    if (!run_pass(&checker, PASS_MAIN))
        return;
    finding->unjudged = number_min(checker.tally.unjudged, finding->total);

    const bool small =
        op_of(trial->problem)->operations(trial->problem) <= SMALL_OPERATIONS &&
        signature_bytes(signature, false) + signature_bytes(signature, true) <= SMALL_BYTES;
    const bool mirrored = small || trial->recipe.misses_curve || may_hide_channels(&checker);
    const bool exact = small || trial->recipe.misses_terms;
    if ((!mirrored || run_pass(&checker, PASS_MIRRORED)) &&
        (!exact || run_pass(&checker, PASS_EXACT)))
        conclude(&checker.tally, outcome);
}
