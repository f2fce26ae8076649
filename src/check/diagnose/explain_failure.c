#include "check/diagnose/explain_failure.h"

#include <inttypes.h>
#include <math.h>

#include "check/diagnose/describe.h"
#include "check/diagnose/diagnose.h"
#include "check/diagnose/hypothesis.h"

// oneDNN's API page leaves such inputs to the caller, so they are a hazard and no known bug.
static void note_nan_leak(const struct problem *problem, struct check_result *check) {
    bool has_leaked = problem->settings.filling == FILLING_NAN && !problem->declared.is_of_plugin &&
                      problem->settings.environment.engine.kind != ENGINE_CUDA;
    for (int i = 0; i < check->element_count; i++)
        has_leaked &= isfinite(check->elements[i].expected) && !isfinite(check->elements[i].got);
    if (has_leaked)
        text_copy(check->note, sizeof check->note,
                  "oneDNN promises nothing for a NaN or an infinity in its inputs, so a leak is a "
                  "hazard and not a bug; see docs/deviations.md#hazards");
}

// The edges pass puts one chosen value behind each output.
static void note_points(const struct operands *operands, const struct failure *failure,
                        struct check_result *check) {
    const struct reference *reference = failure->reference;
    const struct step *own = epilogue_own_function(&reference->epilogue);
    int64_t indices[SHOWN_ELEMENTS];
    const int count = judge_list_wrong(failure->judgement, SHOWN_ELEMENTS, indices);
    text_copy(check->note, sizeof check->note, "the inputs of these outputs are");
    for (int i = 0; i < count; i++) {
        double value = 0;
        if (reference->type->is_derivative)
            value = tensor_get(&operands->tensors[0], indices[i]);
        else
            reference->type->element(reference->core, indices[i], &value, &(double){0});
        text_append(check->note, sizeof check->note, "%s %.9g", i ? "," : "", value);
        if (own && own->operand.tensor)
            text_append(check->note, sizeof check->note, " with %.9g",
                        broadcast_get(&own->operand, indices[i]));
    }
}

void explain_failure(struct trial *trial, const struct operands *operands,
                     const struct failure *failure, struct check_result *check,
                     struct outcome *outcome) {
    const struct argument *argument = &trial->signature.at[failure->output];
    describe_errors(trial->problem, argument, failure->reference, &trial->tensors[failure->output],
                    failure->judgement, check);
    outcome_end(outcome, STATUS_FAILED, "%" PRId64 " of %" PRId64 " values of %s are wrong%s%s%s",
                check->errors, failure->judgement->tally.total, argument->name,
                failure->is_repeat ? " on the second execution" : "",
                *check->also_wrong ? ", and so are some of " : "", check->also_wrong);
    if (operands->has_edges)
        note_points(operands, failure, check);
    if (diagnose_output_layout(trial, failure, check) || experiment_on(trial, failure, check))
        return;
    note_nan_leak(trial->problem, check);
    if (problem_is_graph(trial->problem))
        hypotheses_on_graph(operands, failure->output, check);
    else
        diagnose_output(trial, operands, failure, check);
}
