#include "check/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "check/diagnose/describe.h"
#include "check/diagnose/diagnose.h"
#include "check/diagnose/experiment.h"
#include "check/diagnose/hypothesis.h"
#include "check/inspect.h"
#include "check/save.h"
#include "problem/op.h"
#include "ref/references.h"
#include "tensor/pack.h"

// A case up to this size gets every pass, since that costs a few milliseconds at most.
#define SMALL_OPERATIONS 0x1p27
#define SMALL_BYTES 0x1p21

static const char *const pass_names[PASS_COUNT] = {"main", "mirrored", "exact"};

struct checker {
    struct trial *trial;
    struct check_result *check;
    struct outcome *outcome;
    struct tally *tallies;   // of each output, over all passes
    uint64_t *first_results; // checksums of the outputs after the first execution
    struct operands operands;
    struct references references; // for the data that is loaded, once an output has needed them
    enum reference_path path;
};

static double zero_of(const struct operands *operands) {
    const struct tensor *zero_point = operands_get(operands, PORT_ZERO_POINT, QUANTIZED_DST);
    return zero_point && shape_count(&zero_point->shape) == 1 ? tensor_get(zero_point, 0) : 0;
}

// oneDNN's API page leaves such inputs to the caller, so they are a hazard and no known bug.
static void note_nan_leak(const struct problem *problem, struct check_result *check) {
    bool has_leaked = problem->settings.filling == FILLING_NAN &&
                      problem->settings.environment.engine.kind != ENGINE_CUDA;
    for (int i = 0; i < check->element_count; i++)
        has_leaked &= isfinite(check->elements[i].expected) && !isfinite(check->elements[i].got);
    if (has_leaked)
        text_copy(check->note, sizeof check->note,
                  "oneDNN promises nothing for a NaN or an infinity in its inputs, so a leak is a "
                  "hazard and not a bug; see docs/deviations.md#hazards");
}

static void explain(struct checker *checker, const struct operands *operands,
                    const struct failure *failure) {
    struct trial *trial = checker->trial;
    struct check_result *check = checker->check;
    const struct argument *argument = &trial->signature.at[failure->output];
    const struct tensor *tensor = &trial->tensors[failure->output];
    describe_errors(trial->problem, argument, failure->reference, tensor, failure->judgement,
                    check);
    outcome_end(checker->outcome, STATUS_FAILED,
                "%" PRId64 " of %" PRId64 " values of %s are wrong%s%s%s", check->errors,
                failure->judgement->tally.total, argument->name,
                failure->is_repeat ? " on the second execution" : "",
                *check->also_wrong ? ", and so are some of " : "", check->also_wrong);
    if (experiment_on(trial, failure, check))
        return;
    note_nan_leak(trial->problem, check);
    if (problem_is_graph(trial->problem))
        hypotheses_on_graph(operands, failure->output, check);
    else
        diagnose_output(operands, argument, failure->reference, tensor, failure->judgement, check);
}

// Fills the judgement, unless there is no memory for the references.
static bool compare_output(struct checker *checker, struct failure attempt,
                           struct judgement *judgement) {
    const struct tensor *output = &checker->trial->tensors[attempt.output];
    if (!checker->references.at)
        references_build(&checker->operands, &checker->references);
    if (!checker->references.at) {
        outcome_skip(checker->outcome, SKIP_MEMORY, "there is no memory for the reference");
        return false;
    }
    (attempt.pass == PASS_MAIN ? judge_output : judge_output_again)(
        checker->references.at[attempt.output], output, zero_of(&checker->operands), checker->path,
        judgement);
    if (judgement->distrusted_fast_path) {
        checker->path = REFERENCE_SCALAR;
        text_copy(checker->check->note, sizeof checker->check->note,
                  "the fast reference disagreed with the scalar one, which was used instead; the "
                  "OpenBLAS in use may be faulty");
    }
    return true;
}

// One wrong output must not hide the next, least of all behind a known bug.
static void judge_later_outputs(struct checker *checker, struct failure attempt) {
    struct trial *trial = checker->trial;
    char *names = checker->check->also_wrong;
    while (++attempt.output < trial->signature.count) {
        const struct argument *argument = &trial->signature.at[attempt.output];
        struct judgement judgement = {0};
        if (!argument->is_output || shape_count(&argument->shape) == 0)
            continue;
        pack_extract(trial->buffers[attempt.output].data, &trial->layouts[attempt.output],
                     &trial->tensors[attempt.output]);
        if (compare_output(checker, attempt, &judgement) && judgement.tally.errors)
            text_append(names, sizeof checker->check->also_wrong, "%s%s", *names ? ", " : "",
                        argument->name);
        judge_free(&judgement);
    }
}

// A kernel that may sum in bf16 is held to f32 first, so that a report says if it needs the limit.
static bool judge(struct checker *checker, struct failure attempt) {
    struct check_result *check = checker->check;
    struct judgement judgement = {0};
    if (!compare_output(checker, attempt, &judgement))
        return false;
    if (judgement.tally.errors && checker->trial->kernel.arithmetic.may_sum_in_bf16) {
        judge_free(&judgement);
        references_free(&checker->references);
        checker->operands.sums_in_bf16 = true;
        if (!compare_output(checker, attempt, &judgement))
            return false;
        if (!judgement.tally.errors)
            text_copy(check->note, sizeof check->note,
                      "the result is only as exact as a sum in bf16, which oneDNN documents for "
                      "bf16 average pooling");
    }
    if (!attempt.is_repeat)
        judge_add_tally(&checker->tallies[attempt.output], &judgement.tally);
    check->errors = judgement.tally.errors;
    attempt.reference = checker->references.at[attempt.output];
    attempt.judgement = &judgement;
    if (check->errors) {
        judge_later_outputs(checker, attempt);
        explain(checker, &checker->operands, &attempt);
    }
    judge_free(&judgement);
    return check->errors == 0;
}

// A repeated execution is judged only if its bits differ from the first one's.
static bool execute_and_judge(struct checker *checker, enum pass pass, bool is_repeat) {
    const enum poison poison = is_repeat ? POISON_SECOND : POISON_FIRST;
    struct trial *trial = checker->trial;
    trial_reset(trial, poison);
    if (!trial_execute(trial, 1, checker->outcome))
        return false;
    if (!inspect_surroundings(trial, poison, checker->check, checker->outcome)) {
        // For --save-failed.
        for (int i = 0; i < trial->signature.count; i++) {
            if (trial->signature.at[i].is_output)
                pack_extract(trial->buffers[i].data, &trial->layouts[i], &trial->tensors[i]);
        }
        return false;
    }
    for (int i = 0; i < trial->signature.count; i++) {
        if (!trial->signature.at[i].is_output || shape_count(&trial->tensors[i].shape) == 0)
            continue;
        const uint64_t checksum = buffer_checksum(&trial->buffers[i]);
        if (is_repeat && checksum == checker->first_results[i] &&
            !layout_has_gaps(&trial->layouts[i]))
            continue;
        const bool changed = is_repeat && !layout_has_gaps(&trial->layouts[i]);
        checker->first_results[i] = checksum;
        pack_extract(trial->buffers[i].data, &trial->layouts[i], &trial->tensors[i]);
        if (!judge(checker, (struct failure){i, poison, pass, is_repeat}) ||
            !inspect_spare_bytes(trial, i, poison, checker->check, checker->outcome))
            return false;
        if (changed && trial->problem->deterministic) {
            checker->check->errors = 1;
            experiment_name_nondeterminism(checker->check);
            return outcome_end(checker->outcome, STATUS_FAILED,
                               "two executions differ, despite --attr-deterministic");
        }
    }
    return true;
}

static bool run_pass(struct checker *checker, enum pass pass) {
    struct check_result *check = checker->check;
    if (!trial_load(checker->trial, pass, checker->outcome))
        return false;
    check->passes++;
    checker->operands = trial_operands(checker->trial);
    const bool is_right = execute_and_judge(checker, pass, false) &&
                          (pass != PASS_MAIN || execute_and_judge(checker, pass, true));
    references_free(&checker->references);
    if (is_right)
        return true;
    if (check->errors)
        text_copy(check->data, sizeof check->data, pass_names[pass]);
    if (check->errors && checker->trial->problem->settings.save_folder[0])
        save_trial(checker->trial, check);
    return false;
}

static int64_t telling_outputs(const struct tally *tally) {
    return tally->total - tally->unjudged - tally->trivial;
}

// False, with MISTRUSTED, if an output proves too little. `name` is empty for a case's only output.
static bool is_telling(const struct tally *tally, double live_share, const char *name,
                       struct outcome *outcome) {
    const double total = (double)tally->total;
    const char *of = *name ? " of " : "";
    if ((double)tally->unjudged > 0.8 * total)
        return outcome_end(outcome, STATUS_MISTRUSTED,
                           "%.0f%% of the outputs%s%s cannot be judged: they overflow, lie at a "
                           "pole or outside a function's domain, or have too wide an error bound",
                           100 * (double)tally->unjudged / total, of, name);
    if ((double)telling_outputs(tally) * 32 < total * live_share)
        return outcome_end(
            outcome, STATUS_MISTRUSTED, "%.0f%% of the outputs%s%s are zero or saturated",
            100 * (double)tally->trivial / (total - (double)tally->unjudged), of, name);
    if (tally->total >= 48 && live_share > 0 && tally->least == tally->most)
        return outcome_end(outcome, STATUS_MISTRUSTED, "every output%s%s is %g", of, name,
                           tally->least);
    return true;
}

static void conclude(const struct checker *checker) {
    const struct signature *signature = &checker->trial->signature;
    const struct op *op = checker->trial->problem->op;
    *checker->outcome = (struct outcome){.status = STATUS_PASSED};
    for (int i = 0; i < signature->count; i++) {
        const struct argument *output = &signature->at[i];
        const bool is_alone = shape_count(&output->shape) == signature_output_count(signature);
        if (checker->tallies[i].total &&
            !is_telling(&checker->tallies[i],
                        op->live_share ? op->live_share(checker->trial->problem, signature, output)
                                       : 1,
                        is_alone ? "" : output->name, checker->outcome))
            return;
    }
}

// Whether relu or saturation may have hidden all of a channel, or all that a weight goes into.
static bool may_hide_channels(const struct checker *checker) {
    const struct problem *problem = checker->trial->problem;
    const struct argument *dst = signature_output(&checker->trial->signature);
    if (!problem->op->summation)
        return false;
    const int64_t channels = dst->shape.dims[problem->op->summation(problem).channel_axis];
    const struct tally *tally =
        &checker->tallies[signature_first_output(&checker->trial->signature)];
    const int64_t telling = telling_outputs(tally);
    return telling * 20 < tally->total * 19 && telling < 16 * channels;
}

static void run_passes(struct checker *checker) {
    const struct trial *trial = checker->trial;
    struct check_result *check = checker->check;
    const struct signature *signature = &trial->signature;
    const struct settings *settings = &trial->problem->settings;
    check->total = signature_output_count(signature);
    checker->path = settings->reference;
    if (!run_pass(checker, PASS_MAIN))
        return;
    int64_t unjudged = 0;
    for (int i = 0; i < signature->count; i++)
        unjudged += checker->tallies[i].unjudged;
    check->unjudged = number_min(unjudged, check->total);

    const bool small =
        op_operations(trial->problem) <= SMALL_OPERATIONS &&
        signature_bytes(signature, false) + signature_bytes(signature, true) <= SMALL_BYTES;
    const bool mirrored = !problem_has_user_data(trial->problem) &&
                          (small || trial->recipe.misses_curve || may_hide_channels(checker));
    const bool exact = !problem_has_user_data(trial->problem) &&
                       settings->filling == FILLING_DEFAULT &&
                       (small || trial->recipe.misses_terms);
    if ((!mirrored || run_pass(checker, PASS_MIRRORED)) &&
        (!exact || run_pass(checker, PASS_EXACT)))
        conclude(checker);
}

void check_trial(struct trial *trial, struct check_result *check, struct outcome *outcome) {
    const size_t count = (size_t)trial->signature.count;
    struct checker checker = {trial, check, outcome, memory_new(count, sizeof *checker.tallies),
                              memory_new(count, sizeof *checker.first_results)};
    run_passes(&checker);
    free(checker.tallies);
    free(checker.first_results);
}
