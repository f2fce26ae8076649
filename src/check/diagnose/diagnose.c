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
        operands.mistake = i;
        if (!references_build(&operands, &guesses))
            return;
        diagnosis_try(diagnosis, guesses.at[diagnosis->argument - operands.signature->at],
                      mistakes[i].diagnosis, "%s", mistakes[i].advice);
        references_free(&guesses);
    }
}

void diagnose_output(const struct operands *operands, const struct argument *argument,
                     const struct reference *reference, const struct tensor *output,
                     const struct judgement *judgement, struct check_result *check) {
    struct diagnosis *diagnosis = memory_new(1, sizeof *diagnosis);
    *diagnosis = (struct diagnosis){operands, argument, reference, output, &judgement->tally};
    diagnosis->wrong_count = judge_list_wrong(judgement, WRONG_SAMPLES, diagnosis->samples);
    diagnosis->sample_count = SAMPLES;
    for (int i = 0; i < SAMPLES; i++) {
        if (i >= diagnosis->wrong_count)
            diagnosis->samples[i] = random_below(0, (uint64_t)i, judgement->tally.total);
        reference->type->element(reference->core, diagnosis->samples[i], &diagnosis->values[i],
                                 &diagnosis->errors[i]);
    }
    diagnosis->is_wary = true;
    try_mistakes_of_op(diagnosis);
    diagnosis->is_wary = false;
    hypotheses_on_epilogue(diagnosis);
    hypotheses_on_sums(diagnosis);
    hypotheses_on_inputs(diagnosis);
    if (diagnosis->name && !diagnosis->is_ambiguous)
        check_result_diagnose(check, diagnosis->name, diagnosis->advice);
    free(diagnosis);
}
