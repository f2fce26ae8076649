// Draws a case for oneDNN, and chooses among the kernels that it offers.
#include "fuzz/step.h"

enum {
    MOST_REDRAWS = 8,   // of a case that the library has no kernel for
    MOST_DRAWS = 10000, // in search of a problem that is valid
};

// An op whose cases no longer show anything new keeps a quarter of its shares.
static int weight_of(const struct fuzz *fuzz, int op) {
    return (1 + fuzz->request->ops[op]->extra_random_shares) *
           (100 - (int)(75 * fuzz->corpora[op].staleness));
}

static int draw_op(struct step *step) {
    int total = 0;
    for (int op = 0; op < step->fuzz->request->op_count; op++)
        total += weight_of(step->fuzz, op);
    int op = 0;
    for (int rest = dice_below(&step->dice, total); rest >= weight_of(step->fuzz, op); op++)
        rest -= weight_of(step->fuzz, op);
    return op;
}

static bool draw_valid(struct step *step, struct error *error) {
    for (int i = 0; i < MOST_DRAWS; i++) {
        if (step_draw_problem(step, error))
            return true;
    }
    return FAIL_IN(error, "none of %d random cases of --%s is valid with these options; the last",
                   MOST_DRAWS, step->fuzz->request->ops[step->op]->name);
}

// A reference kernel is slow, and has few paths. That of a graph runs optimised primitives.
static bool is_worth_running(struct step *step, const struct kernel *kernel) {
    return !kernel->is_reference || backend_uses_graph(&step->problem) ||
           (step->cost <= SMALL_COST / 2 && dice_one_in(&step->dice, 2));
}

// The library's first choice matters most. Otherwise it is the kernel that has most to see.
static int choose_kernel(struct step *step) {
    const struct survey *survey = &step->survey;
    int best = 0;
    int most_new = 0;
    for (int i = 1; i < survey->count; i++) {
        const struct kernel *kernel = &survey->kernels[i];
        const int unseen = 1 + dice_below(&step->dice, 8) +
                           coverage_count_new(&step->fuzz->coverage,
                                              step_digest(step, kernel->name), &step->features);
        if (unseen > most_new && is_worth_running(step, kernel) &&
            (!kernel->is_reference || dice_one_in(&step->dice, 3))) {
            best = i;
            most_new = unseen;
        }
    }
    return best;
}

// By name, so that the case keeps its kernel while it shrinks.
static void select_kernel(struct step *step, int index) {
    const char *name = step->survey.kernels[index].name;
    if (!option_apply(OPTION_IMPL, name, &step->problem, &(struct error){""}))
        return;
    for (int i = 0; i < index; i++)
        step->problem.kernel_index +=
            problem_allows_kernel(&step->problem, step->survey.kernels[i].name);
}

static bool is_a_case(struct step *step) {
    const struct fuzz_request *request = step->fuzz->request;
    const enum status status = step->survey.result.outcome.status;
    if (step->survey.count)
        return is_worth_running(step, &step->survey.kernels[0]);
    if (outcome_is_refusal(status))
        return request->reports_refusals || request->libraries.count > 1;
    return status != STATUS_SKIPPED;
}

// Asks the library for its kernels before anything is built, so that a refusal costs little.
bool step_draw_for_library(struct step *step, struct error *error) {
    struct fuzz *fuzz = step->fuzz;
    step->op = draw_op(step);
    const bool *fixed = fuzz->request->fixed;
    const bool has_filter =
        fixed[OPTION_IMPL] || fixed[OPTION_SKIP_IMPL] || fixed[OPTION_IMPL_INDEX];
    const int wanted = !has_filter && dice_one_in(&step->dice, 3) ? MOST_KERNELS : 1;
    const struct survey *survey = &step->survey;
    for (int redraws = 0;; redraws++, fuzz->redrawn++) {
        if (!draw_valid(step, error) ||
            !supervisor_survey(&fuzz->supervisor, &step->problem, wanted, &step->survey, error))
            return false;
        if (redraws == MOST_REDRAWS || is_a_case(step))
            break;
        fuzz->unexplained_refusals += outcome_is_refusal(survey->result.outcome.status);
    }
    coverage_list_features(&step->problem, &step->features);
    const int kernel = choose_kernel(step);
    step->kernel = &survey->kernels[kernel];
    if (kernel)
        select_kernel(step, kernel);
    return true;
}
