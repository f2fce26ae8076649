#include "check/diagnose/diagnose.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "check/diagnose/hypothesis.h"
#include "problem/op.h"
#include "ref/references.h"

// An op's mistakes may change a whole row alike, so that even many outputs do not tell them apart.
static void try_mistakes_of_op(struct diagnosis *diagnosis) {
    struct operands operands = *diagnosis->operands;
    const struct mistake *mistakes = operands.problem->op->mistakes;
    for (int i = 1; mistakes && mistakes[i].diagnosis && diagnosis_is_open(diagnosis); i++) {
        struct references guesses;
        if (mistakes[i].is_loose && diagnosis->name)
            continue;
        operands.mistake = i;
        operands.is_guess = true;
        if (!references_build(&operands, &guesses))
            continue;
        const bool had_name = diagnosis->name;
        diagnosis_try(diagnosis, guesses.at[diagnosis->argument - operands.signature->at],
                      mistakes[i].diagnosis, "%s", mistakes[i].advice);
        if (diagnosis->name && !had_name)
            diagnosis->mistake = i;
        references_free(&guesses);
    }
}

// A group of guesses that compete: if two with different names fit, neither is believed.
static void try_usual_mistakes(struct diagnosis *diagnosis) {
    diagnosis->is_wary = true;
    try_mistakes_of_op(diagnosis);
    diagnosis->is_wary = false;
    diagnosis->has_wide_guesses |= diagnosis->reference->is_wide;
    hypotheses_on_epilogue(diagnosis);
    hypotheses_on_sums(diagnosis);
    hypotheses_on_inputs(diagnosis);
}

// The first group with an answer decides. Those that come first apply only where earlier data has
// passed, and those that come last are looser, or have many more guesses.
static void try_all(struct diagnosis *diagnosis) {
    void (*const groups[])(struct diagnosis *) = {
        hypotheses_on_history,     symptoms_of_special_values, try_usual_mistakes,
        hypotheses_on_memory,      hypotheses_on_indices,      hypotheses_on_terms,
        hypotheses_on_accumulator, symptoms_of_conversion,     symptoms_of_function_range};
    for (int i = 0; i < COUNT_OF(groups) && !diagnosis->name; i++)
        groups[i](diagnosis);
}

static bool has_errors(const struct reference *reference, const struct tensor *output) {
    struct judgement judgement = {0};
    judge_output(reference, output, 0, REFERENCE_FAST, &judgement);
    const bool is_wrong = judgement.tally.errors > 0;
    judge_free(&judgement);
    return is_wrong;
}

// A mistake that spoils many outputs must not hide a second fault in one of them.
static void list_unexplained(const struct diagnosis *diagnosis, const struct failure *failure,
                             struct check_result *check) {
    struct operands operands = *diagnosis->operands;
    struct references guesses;
    operands.mistake = diagnosis->mistake;
    if (!references_build(&operands, &guesses))
        return;
    for (int i = failure->output + 1; i < operands.signature->count; i++) {
        const struct tensor *output = &operands.tensors[i];
        if (guesses.at[i] && shape_count(&output->shape) && has_errors(guesses.at[i], output) &&
            has_errors(failure->references->at[i], output))
            text_append(check->unexplained, sizeof check->unexplained, "%s%s",
                        *check->unexplained ? ", " : "", operands.signature->at[i].name);
    }
    references_free(&guesses);
    if (*check->unexplained)
        text_append(check->advice, sizeof check->advice, " That does not explain the errors in %s.",
                    check->unexplained);
}

void diagnose_output(const struct trial *trial, const struct operands *operands,
                     const struct failure *failure, struct check_result *check) {
    const struct reference *reference = failure->reference;
    const struct judgement *judgement = failure->judgement;
    struct diagnosis *diagnosis = memory_new(1, sizeof *diagnosis);
    *diagnosis = (struct diagnosis){trial,
                                    operands,
                                    &trial->signature.at[failure->output],
                                    reference,
                                    &trial->tensors[failure->output],
                                    judgement};
    diagnosis->wrong_count = judge_list_wrong(judgement, WRONG_SAMPLES, diagnosis->samples);
    diagnosis->sample_count = SAMPLES;
    for (int i = 0; i < SAMPLES; i++) {
        if (i >= diagnosis->wrong_count)
            diagnosis->samples[i] = random_below(0, (uint64_t)i, judgement->tally.total);
        reference->type->element(reference->core, diagnosis->samples[i], &diagnosis->values[i],
                                 &diagnosis->errors[i]);
    }
    // Errors that are carried from step to step leave room for any small change of an input.
    diagnosis->has_wide_guesses = operands->signature->reads_outputs == OUTPUTS_NARROW_BOUNDS;
    try_all(diagnosis);
    if (diagnosis->name && !diagnosis->is_ambiguous) {
        check_result_diagnose(check, diagnosis->name, diagnosis->advice);
        if (diagnosis->mistake && *check->also_wrong)
            list_unexplained(diagnosis, failure, check);
    }
    free(diagnosis);
}
