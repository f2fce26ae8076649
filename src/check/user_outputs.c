#include "check/user_outputs.h"

#include <inttypes.h>

#include "check/diagnose/describe.h"
#include "problem/op.h"
#include "ref/references.h"

// Returns the number of values that differ, or -1 if there is no memory.
static int64_t compare_output(const struct trial *trial, int output,
                              struct check_result *described) {
    struct operands operands = trial_operands(trial);
    const int mask = signature_find(&trial->signature, PORT_DROPOUT_MASK, 0);
    operands.lacks_mask = mask >= 0 && !trial->given[mask];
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

// Computed scales and compensation can only be judged together with the dst that they belong to.
static bool can_be_judged(const struct trial *trial, struct check_result *check) {
    const struct signature *signature = &trial->signature;
    const int dst = signature_first_output(signature);
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (!argument_is_side_output(argument) || trial->given[i] == trial->given[dst] ||
            (trial->given[dst] && !argument_is(argument, PORT_SCALE)))
            continue;
        text_format(check->note, sizeof check->note, "%s.npy was not judged: that needs %s.npy too",
                    signature->at[trial->given[i] ? i : dst].name,
                    signature->at[trial->given[i] ? dst : i].name);
        return false;
    }
    return true;
}

void user_outputs_compare(struct trial *trial, struct check_result *check,
                          struct outcome *outcome) {
    // Generating the data again puts the expected outputs where the kernel's were.
    struct outcome problem_with_data;
    if (!trial_generate(trial, PASS_MAIN, &problem_with_data) || !can_be_judged(trial, check))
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
