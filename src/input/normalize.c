#include "input/normalize.h"

#include "base/architecture.h"
#include "problem/op.h"

bool normalize_check_isa(const struct settings *settings, struct error *error) {
    return architecture_check_isa(THIS_ARCHITECTURE, option_isa_name(settings->environment.isa),
                                  error);
}

// Moves the value of --mb into the descriptor.
static void fold_minibatch(struct problem *problem) {
    if (problem->minibatch && problem_minibatch(problem)) {
        *problem_minibatch(problem) = problem->minibatch;
        problem->minibatch = 0;
    }
}

void normalize_case(struct problem *problem, struct suite *suite) {
    if (problem->settings.global_filter.names)
        problem->filter = problem->settings.global_filter;
    problem->settings.global_filter = (struct kernel_filter){0};
    problem->settings.repeats = 1;
    const bool needs_modifier = problem->settings.modifier >= PARALLEL_MODIFIER &&
                                op_takes(problem->op, OPTION_SCRATCHPAD) &&
                                problem->scratchpad == SCRATCHPAD_LIBRARY;
    problem->settings.modifier = needs_modifier ? PARALLEL_MODIFIER : 0;
    struct error refusal;
    if (!normalize_check_isa(&problem->settings, &refusal))
        suite_reject(suite, "%s", refusal.message);
    fold_minibatch(problem);

    if (problem->bias_dtype && problem->op->has_implied_bias &&
        (problem->direction == FWD_B || problem->direction == BWD_WB)) {
        if (problem->bias_dtype != problem_bias_dtype(problem))
            suite_warn(suite,
                       "--bia-dt=%s has no effect with FWD_B or BWD_WB, whose bias is %s; "
                       "use --dir=FWD_D, FWD_I or BWD_W",
                       dtype_name(problem->bias_dtype), dtype_name(problem_bias_dtype(problem)));
        problem->bias_dtype = DTYPE_UNDEF;
    }
    for (int i = 0; i < problem->post_ops.count; i++) {
        struct post_op *post_op = &problem->post_ops.at[i];
        if (algorithm_is_eltwise(post_op->algorithm) && post_op->scale != 1) {
            suite_warn(suite,
                       "the third number of the %s post-op has no effect: oneDNN 3 has no "
                       "eltwise scale; add +linear:%g for that",
                       algorithm_name(post_op->algorithm), (double)post_op->scale);
            post_op->scale = 1;
        }
    }
    struct error warning;
    warning.message[0] = '\0';
    if (problem->op->normalize)
        problem->op->normalize(problem, &warning);
    if (*warning.message)
        suite_warn(suite, "%s", warning.message);
}
