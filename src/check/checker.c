#include "check/checker.h"

#include <inttypes.h>
#include <stdlib.h>

#include "backend/plugin/prepare.h"
#include "check/accuracy.h"
#include "check/buffers.h"
#include "check/compensation.h"
#include "check/diagnose/experiment.h"
#include "check/diagnose/explain_failure.h"
#include "check/inspect.h"
#include "check/save.h"
#include "problem/op.h"
#include "tensor/pack.h"

// With more outputs than these, the ties and edges passes judge a sample first, and all of them
// only if that has a wrong one. The other passes have shown that each output is computed.
enum { MOST_TIES_IN_FULL = 1 << 16, MOST_EDGES_IN_FULL = 1 << 12 };

void checker_start(struct checker *checker) {
    const size_t count = (size_t)checker->trial->signature.count;
    checker->path = checker->trial->problem->settings.reference;
    checker->tallies = memory_new(count, sizeof *checker->tallies);
    checker->first_results = memory_new(count, sizeof *checker->first_results);
}

void checker_finish(struct checker *checker) {
    references_free(&checker->references);
    draws_free(&checker->draws);
    free(checker->tallies);
    free(checker->first_results);
}

static double zero_of(const struct operands *operands) {
    const struct tensor *zero_point = operands_get(operands, PORT_ZERO_POINT, QUANTIZED_DST);
    return zero_point && shape_count(&zero_point->shape) == 1 ? tensor_get(zero_point, 0) : 0;
}

static bool takes_sample(const struct checker *checker, const struct tensor *output) {
    const enum pass pass = checker->trial->recipe.pass;
    return pass >= PASS_TIES && shape_count(&output->shape) >
                                    (pass == PASS_TIES ? MOST_TIES_IN_FULL : MOST_EDGES_IN_FULL);
}

static void extract(const struct trial *trial, int place) {
    pack_extract(trial->buffers[place].data, &trial->layouts[place], &trial->tensors[place]);
}

// An output is judged in the kernel's buffer, and copied only if it is wrong, unless something else
// needs the copy. The check of padding and gaps overwrites a buffer, and a plug-in's threads may.
static bool stays_in_buffer(const struct trial *trial, int place) {
    const struct layout *layout = &trial->layouts[place];
    return !trial->signature.reads_outputs && !trial->problem->settings.save_folder[0] &&
           !rounding_is_stochastic(&trial->problem->rounding,
                                   trial->signature.at[place].port->name) &&
           !trial_is_plugin(trial) && dtype_info(layout->dtype)->bits >= 8 &&
           !layout_has_padding(layout) && !layout_has_gaps(layout);
}

// Fills the judgement, unless there is no memory for the references.
static bool compare_output(struct checker *checker, int place, struct judgement *judgement) {
    const struct layout *layout = &checker->trial->layouts[place];
    const struct tensor *copy = &checker->trial->tensors[place];
    const struct tensor in_buffer = {copy->dtype, copy->shape, checker->trial->buffers[place].data};
    const bool stays = stays_in_buffer(checker->trial, place);
    const struct tensor *output = stays ? &in_buffer : copy;
    if (!stays)
        extract(checker->trial, place);
    if (!checker->references.at)
        references_build(&checker->operands, &checker->references);
    if (!checker->references.at) {
        outcome_skip(checker->outcome, SKIP_MEMORY, "there is no memory for the reference");
        return false;
    }
    const struct reference *reference = checker->references.at[place];
    if (takes_sample(checker, output) &&
        judge_sample_is_right(reference, output, stays ? layout : NULL))
        return true;
    if (stays && !layout_is_own(layout)) {
        if (checker->path == REFERENCE_FAST &&
            judge_buffer_is_right(reference, output, layout, zero_of(&checker->operands),
                                  checker->trial->recipe.pass == PASS_MAIN, judgement))
            return true;
        extract(checker->trial, place);
        output = copy;
    }
    (checker->trial->recipe.pass == PASS_MAIN ? judge_output : judge_output_again)(
        reference, output, zero_of(&checker->operands), checker->path, judgement);
    if (judgement->distrusted_fast_path) {
        checker->path = REFERENCE_SCALAR;
        text_copy(checker->check->note, sizeof checker->check->note,
                  "the fast reference disagreed with the scalar one, which was used instead; the "
                  "OpenBLAS or libmvec in use may be faulty");
    }
    return true;
}

static bool has_values(const struct argument *argument) {
    return argument->is_output && shape_count(&argument->shape) > 0;
}

static void extract_remaining(const struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        if (has_values(&trial->signature.at[i]) && stays_in_buffer(trial, i))
            extract(trial, i);
    }
}

// One wrong output must not hide the next, least of all behind a known bug.
static void judge_later_outputs(struct checker *checker, int place) {
    const struct signature *signature = &checker->trial->signature;
    char *names = checker->check->also_wrong;
    while (++place < signature->count) {
        struct judgement judgement = {0};
        if (!has_values(&signature->at[place]))
            continue;
        if (compare_output(checker, place, &judgement) && judgement.tally.errors)
            text_append(names, sizeof checker->check->also_wrong, "%s%s", *names ? ", " : "",
                        signature->at[place].name);
        judge_free(&judgement);
    }
}

// A kernel that may sum in bf16 is held to f32 first, so that a report says if it needs the limit.
static bool compare_within_limits(struct checker *checker, int place, struct judgement *judgement) {
    if (!compare_output(checker, place, judgement))
        return false;
    if (!judgement->tally.errors || !checker->trial->kernel.arithmetic.may_sum_in_bf16)
        return true;
    judge_free(judgement);
    references_free(&checker->references);
    checker->operands.sums_in_bf16 = true;
    if (!compare_output(checker, place, judgement))
        return false;
    if (!judgement->tally.errors)
        text_copy(checker->check->note, sizeof checker->check->note,
                  "the result is only as exact as a sum in bf16, which oneDNN documents for "
                  "bf16 average pooling");
    return true;
}

// A diagnosis moves the buffers and lets the kernel loose on them, so its references must read
// copies of the inputs.
static bool compare_for_diagnosis(struct checker *checker, int place, struct judgement *judgement) {
    if (!compare_within_limits(checker, place, judgement))
        return false;
    if (!judgement->tally.errors || !buffers_are_shared(checker->trial))
        return true;
    references_free(&checker->references);
    if (buffers_stop_sharing(checker->trial)) {
        references_build(&checker->operands, &checker->references);
        if (checker->references.at)
            return true;
    }
    judge_free(judgement);
    return outcome_end(checker->outcome, STATUS_FAILED,
                       "%s is wrong, and there is no memory to find out more",
                       checker->trial->signature.at[place].name);
}

static void measure_accuracy(const struct checker *checker, int place) {
    const struct trial *trial = checker->trial;
    const struct tensor *copy = &trial->tensors[place];
    const struct tensor in_buffer = {copy->dtype, copy->shape, trial->buffers[place].data};
    const bool stays = stays_in_buffer(trial, place);
    if (trial->recipe.pass == PASS_MAIN && !checker->check->accuracy.outputs &&
        place == signature_first_output(&trial->signature))
        accuracy_of_inputs(checker, stays ? &in_buffer : copy,
                           stays ? &trial->layouts[place] : NULL);
}

enum verdict { VERDICT_RIGHT, VERDICT_WRONG, VERDICT_NONE_WHILE_FLUSHING };

static enum verdict judge(struct checker *checker, struct failure attempt) {
    struct check_result *check = checker->check;
    struct judgement judgement = {0};
    if (!compare_for_diagnosis(checker, attempt.output, &judgement))
        return VERDICT_WRONG;
    attempt.reference = checker->references.at[attempt.output];
    attempt.judgement = &judgement;
    attempt.references = &checker->references;
    if (judgement.tally.errors) {
        extract_remaining(checker->trial);
        judge_later_outputs(checker, attempt.output);
    }
    // oneDNN follows the caller's floating-point state, so flushing may rightly change a result.
    if (judgement.tally.errors && attempt.conditions & CONDITION_FLUSH_TO_ZERO &&
        experiment_needs(checker->trial, &attempt, CONDITION_FLUSH_TO_ZERO)) {
        judge_free(&judgement);
        check->also_wrong[0] = '\0';
        return VERDICT_NONE_WHILE_FLUSHING;
    }
    if (!attempt.is_repeat && attempt.pass < PASS_TIES)
        tally_join(&checker->tallies[attempt.output], &judgement.tally);
    check->error_share = greater(judgement.tally.error_share, check->error_share);
    check->errors = judgement.tally.errors;
    if (check->errors && checker->trial->skips_diagnosis)
        outcome_end(checker->outcome, STATUS_FAILED, "an output is wrong");
    else if (check->errors)
        explain_failure(checker->trial, &checker->operands, &attempt, check, checker->outcome);
    else
        measure_accuracy(checker, attempt.output);
    judge_free(&judgement);
    return check->errors ? VERDICT_WRONG : VERDICT_RIGHT;
}

// Says with what data and under what conditions the case has failed. Always false.
static bool record_failure(const struct checker *checker, unsigned conditions) {
    const struct trial *trial = checker->trial;
    struct check_result *check = checker->check;
    check->conditions = conditions | checker->standing_conditions;
    if (!check->errors)
        return false;
    text_copy(check->data, sizeof check->data, datagen_pass_name(trial->recipe.pass));
    check->round = trial->recipe.round;
    if (trial->problem->settings.save_folder[0] && !trial->skips_diagnosis)
        save_trial(trial, check);
    return false;
}

static void extract_all(const struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        if (trial->signature.at[i].is_output)
            extract(trial, i);
    }
}

// Gaps get another poison in each execution, so they must stay out of it.
static uint64_t output_checksum(const struct trial *trial, int place) {
    const struct tensor *copy = &trial->tensors[place];
    if (!layout_has_gaps(&trial->layouts[place]))
        return buffer_checksum(&trial->buffers[place]);
    extract(trial, place);
    return buffer_checksum(&(struct buffer){.data = copy->data, .bytes = tensor_bytes(copy)});
}

// References that read the outputs hold only until one of those changes. Returns whether one has.
static bool renew_references(struct checker *checker, bool is_repeat) {
    const struct trial *trial = checker->trial;
    bool has_changed = !is_repeat;
    compensation_copy_out(trial);
    // Bounds are narrowed from the first output alone.
    const int end = trial->signature.reads_outputs == OUTPUTS_NARROW_BOUNDS
                        ? signature_first_output(&trial->signature) + 1
                        : trial->signature.count;
    for (int i = 0; i < end && !has_changed; i++)
        has_changed = has_values(&trial->signature.at[i]) &&
                      output_checksum(trial, i) != checker->first_results[i];
    if (!has_changed)
        return false;
    references_free(&checker->references);
    if (end < trial->signature.count && !trial->problem->settings.save_folder[0])
        extract(trial, end - 1);
    else
        extract_all(trial);
    return true;
}

static enum verdict judge_outputs(struct checker *checker, struct failure attempt) {
    struct trial *trial = checker->trial;
    const bool is_renewed =
        trial->signature.reads_outputs && renew_references(checker, attempt.is_repeat);
    // The data of the later passes is executed again only beside a second thread.
    const bool may_repeat = attempt.is_repeat || attempt.pass == PASS_MAIN ||
                            trial->problem->scratchpad == SCRATCHPAD_USER;
    for (int i = 0; i < trial->signature.count; i++) {
        if (!has_values(&trial->signature.at[i]))
            continue;
        const uint64_t checksum = may_repeat ? output_checksum(trial, i) : 0;
        const bool is_as_before = attempt.is_repeat && checksum == checker->first_results[i];
        const bool is_known = is_as_before && !is_renewed;
        if (is_known && !layout_has_gaps(&trial->layouts[i]))
            continue;
        checker->first_results[i] = checksum;
        attempt.output = i;
        const enum verdict verdict = is_known ? VERDICT_RIGHT : judge(checker, attempt);
        if (verdict != VERDICT_RIGHT)
            return verdict;
        if (!inspect_spare_bytes(trial, i, attempt.poison, checker->check, checker->outcome))
            return VERDICT_WRONG;
        if (attempt.is_repeat && !is_as_before && trial->problem->deterministic &&
            !attempt.conditions) {
            checker->check->errors = 1;
            experiment_name_nondeterminism(checker->check);
            outcome_end(checker->outcome, STATUS_FAILED,
                        "two executions differ, despite --attr-deterministic");
            return VERDICT_WRONG;
        }
    }
    return VERDICT_RIGHT;
}

static enum verdict look_at_execution(struct checker *checker, unsigned conditions,
                                      enum poison poison, enum scrutiny scrutiny) {
    struct trial *trial = checker->trial;
    const struct failure attempt = {.poison = poison,
                                    .pass = trial->recipe.pass,
                                    .is_repeat = scrutiny == SCRUTINY_REPEAT,
                                    .conditions = conditions | checker->standing_conditions};
    if (inspect_surroundings(trial, poison, checker->check, checker->outcome))
        return scrutiny == SCRUTINY_NO_VALUES ? VERDICT_RIGHT : judge_outputs(checker, attempt);
    extract_all(trial); // for --save-failed
    experiment_on_stray_write(trial, &attempt, checker->check);
    return VERDICT_WRONG;
}

bool checker_judge(struct checker *checker, unsigned conditions, enum poison poison,
                   enum scrutiny scrutiny) {
    return look_at_execution(checker, conditions, poison, scrutiny) == VERDICT_RIGHT ||
           record_failure(checker, conditions);
}

bool checker_keeps_fp_state(struct checker *checker, struct fp_change change, const char *during) {
    if (!change.part)
        return true;
    checker->check->errors = 1;
    check_result_diagnose(
        checker->check, "fp-state-changed",
        "The caller's later arithmetic is no longer what it was; save the control "
        "register, and restore it on every thread and on every way out.");
    return outcome_end(checker->outcome, STATUS_FAILED, "%s the %s changed %s of %s", during,
                       trial_is_plugin(checker->trial) ? "kernel" : "primitive", change.part,
                       change.thread ? "an OpenMP thread" : "the calling thread");
}

static void note_over_read(const struct checker *checker, const struct side_effects *effects,
                           unsigned conditions) {
    struct over_read *over_read = checker->over_read;
    if (!effects->over_read || *over_read->reason)
        return;
    over_read->pass = checker->trial->recipe.pass;
    over_read->round = checker->trial->recipe.round;
    over_read->conditions = conditions | checker->standing_conditions;
    text_copy(over_read->tensor, sizeof over_read->tensor, effects->over_read);
    if (effects->offset < 0)
        text_format(over_read->reason, sizeof over_read->reason,
                    "a read %" PRId64 " byte%s before the start of %s", -effects->offset,
                    effects->offset == -1 ? "" : "s", effects->over_read);
    else
        text_format(over_read->reason, sizeof over_read->reason,
                    "a read at byte %" PRId64 " of %s, which has %zu", effects->offset,
                    effects->over_read, effects->bytes);
}

// An execution sets the guards anew, which would wipe out what `prepare` has done to them.
static bool watch_prepare(struct checker *checker, unsigned conditions) {
    struct over_read *over_read = checker->over_read;
    struct outcome *outcome = checker->outcome;
    struct side_effects effects;
    if (!execution_prime(checker->trial, &effects, outcome))
        return record_failure(checker, conditions);
    if (!inspect_surroundings(checker->trial, POISON_FIRST, checker->check, outcome)) {
        text_append(outcome->reason, sizeof outcome->reason, ", in prepare");
    } else if (checker_keeps_fp_state(checker, effects.fp_change, "preparing")) {
        const bool is_first = effects.over_read && !*over_read->reason;
        note_over_read(checker, &effects, conditions);
        if (is_first)
            text_append(over_read->reason, sizeof over_read->reason, ", in prepare");
        return true;
    }
    extract_all(checker->trial);
    return record_failure(checker, conditions);
}

bool checker_load(struct checker *checker, enum pass pass, int round, unsigned conditions) {
    struct trial *trial = checker->trial;
    references_free(&checker->references);
    trial->recipe.round = round;
    buffers_share_inputs(trial);
    if (!buffers_place(trial, execution_possible(trial, conditions), false, checker->outcome) ||
        !trial_load(trial, pass, checker->outcome))
        return false;
    checker->operands = trial_operands(trial);
    checker->operands.has_results = true;
    return !trial_is_plugin(trial) || !plugin_has_prepare(trial->plan) ||
           watch_prepare(checker, execution_possible(trial, conditions));
}

bool checker_execute(struct checker *checker, unsigned conditions, enum scrutiny scrutiny) {
    struct trial *trial = checker->trial;
    const enum poison poison = scrutiny == SCRUTINY_REPEAT ? POISON_SECOND : POISON_FIRST;
    enum verdict verdict = VERDICT_NONE_WHILE_FLUSHING;
    conditions = execution_possible(trial, conditions);
    // References may keep the addresses of inputs that are about to move.
    if (buffers_are_shared(trial))
        references_free(&checker->references);
    while (verdict == VERDICT_NONE_WHILE_FLUSHING) {
        struct side_effects effects;
        if (!execution_prepare(trial, conditions, poison, checker->outcome) ||
            !execution_run(trial, conditions | checker->standing_conditions, HEAP_POISONED,
                           &effects, checker->outcome))
            return record_failure(checker, conditions);
        if (!checker_keeps_fp_state(checker, effects.fp_change, "executing")) {
            extract_all(trial);
            return record_failure(checker, conditions);
        }
        note_over_read(checker, &effects, conditions);
        verdict = look_at_execution(checker, conditions, poison, scrutiny);
        if (verdict == VERDICT_NONE_WHILE_FLUSHING)
            conditions &= ~(unsigned)CONDITION_FLUSH_TO_ZERO;
    }
    return verdict == VERDICT_RIGHT || record_failure(checker, conditions);
}
