#include "check/trust.h"

#include "problem/declaration.h"
#include "problem/op.h"

int64_t trust_telling_outputs(const struct tally *tally) {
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
    if ((double)trust_telling_outputs(tally) * 32 < total * live_share)
        return outcome_end(
            outcome, STATUS_MISTRUSTED, "%.0f%% of the outputs%s%s are zero or saturated",
            100 * (double)tally->trivial / (total - (double)tally->unjudged), of, name);
    if (tally->total >= 48 && live_share > 0 && tally->least == tally->most)
        return outcome_end(outcome, STATUS_MISTRUSTED, "every output%s%s is %g", of, name,
                           tally->least);
    return true;
}

// These are the declarations that widen a bound by much.
static void mention_declaration(const struct problem *problem, struct outcome *outcome) {
    char words[DECLARATION_SIZE];
    declaration_print(&problem->declared, words);
    if (declaration_narrows_sums(problem) || approximation_exists(problem->declared.functions))
        text_append(outcome->reason, sizeof outcome->reason,
                    "; \"%s\" may leave too little to check at this size", words);
}

void trust_conclude(const struct problem *problem, const struct signature *signature,
                    const struct tally *tallies, int64_t row_parts, struct outcome *outcome) {
    const struct op *op = problem->op;
    *outcome = (struct outcome){.status = STATUS_PASSED};
    for (int i = 0; i < signature->count; i++) {
        const struct argument *output = &signature->at[i];
        const double kept =
            (1 - (double)problem->dropout.probability) / (double)(row_parts ? row_parts : 1);
        const bool is_alone = shape_count(&output->shape) == signature_output_count(signature);
        if (tallies[i].total && !argument_is_side_output(output) &&
            !is_telling(&tallies[i],
                        kept * (op->live_share ? op->live_share(problem, signature, output) : 1),
                        is_alone ? "" : output->name, outcome)) {
            mention_declaration(problem, outcome);
            return;
        }
    }
}

void trust_narrow_sums(const struct problem *problem, bool hides_terms, struct outcome *outcome) {
    if (hides_terms && outcome->status == STATUS_PASSED)
        outcome_end(outcome, STATUS_MISTRUSTED,
                    "the sums are so long that accumulator=%s could hide a lost term",
                    dtype_name(problem->declared.accumulator));
}
