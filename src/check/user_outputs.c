#include "check/user_outputs.h"

#include <inttypes.h>

#include "check/diagnose/describe.h"
#include "problem/op.h"
#include "ref/references.h"

// Returns the number of values that differ, or -1 if there is no memory.
static int64_t compare_output(const struct trial *trial, int output,
                              struct check_result *described) {
    const struct operands operands = trial_operands(trial);
    const struct argument *argument = &trial->signature.at[output];
    struct references references;
    if (!references_build(&operands, &references))
        return -1;
    struct judgement judgement = {0};
    judge_output(references.at[output], &trial->tensors[output], 0,
                 trial->problem->settings.reference, &judgement);
    const int64_t errors = judgement.tally.errors;
    if (errors && described)
        describe_errors(trial->problem, argument, references.at[output], &trial->tensors[output],
                        &judgement, described);
    judge_free(&judgement);
    references_free(&references);
    return errors;
}

void user_outputs_compare(struct trial *trial, struct check_result *check,
                          struct outcome *outcome) {
    // Generating the data again puts the expected outputs where the kernel's were.
    struct outcome problem_with_data;
    if (!trial_generate(trial, PASS_MAIN, &problem_with_data))
        return;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        if (!argument->is_output || !trial->given[i] || shape_count(&argument->shape) == 0)
            continue;
        const bool had_failed = outcome_is_failure(outcome->status);
        const int64_t errors = compare_output(trial, i, had_failed ? NULL : check);
        if (errors < 0)
            return;
        if (errors == 0 && check->expected == EXPECTED_NOTHING)
            check->expected = EXPECTED_AGREES;
        if (errors == 0)
            continue;
        check->expected = EXPECTED_DIFFERS;
        if (had_failed)
            continue;
        text_append(check->tensor, sizeof check->tensor, ".npy");
        outcome_end(outcome, STATUS_FAILED,
                    "%" PRId64 " of %" PRId64 " values in %s.npy differ from the reference; %s",
                    errors, shape_count(&argument->shape), argument->name,
                    outcome->status == STATUS_SKIPPED ? "the library skips this case"
                                                      : "the kernel agrees with the reference");
    }
}
