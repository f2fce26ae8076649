#include "fuzz/step.h"

#include "base/lookup.h"
#include "fuzz/draw.h"
#include "fuzz/shared_options.h"
#include "input/normalize.h"
#include "problem/line.h"

uint64_t step_digest(const struct step *step, const char *kernel) {
    return lookup_digest(lookup_digest(0, step->problem.op->name), kernel);
}

// A case that costs ten times as much as a small one is a third as likely to stay.
static bool is_affordable(struct step *step) {
    const double draw = (1 + dice_below(&step->dice, 1000)) / 1000.0;
    step->cost = op_estimate_cost(&step->problem);
    return step->cost <= LARGEST_COST && step->cost * draw * draw <= SMALL_COST;
}

// A kept case has been fitted before.
static bool fit_to_target(struct step *step, const char *parent, struct error *error) {
    const struct fitting *fitting = &step->target->fitting;
    step->has_parent = parent;
    if (!parent || dice_one_in(&step->dice, 2))
        fitting_add_claimed(fitting, &step->dice, &step->problem);
    if (step->rounds_sizes && !dice_one_in(&step->dice, parent ? 2 : 4))
        fitting_round_sizes(&step->dice, &step->problem);
    return fitting_repair(fitting, &step->dice, &step->problem, error);
}

bool step_draw_problem(struct step *step, struct error *error) {
    const struct fuzz_request *request = step->fuzz->request;
    struct problem *problem = &step->problem;
    struct dice *dice = &step->dice;
    const struct corpus *corpus = &step->fuzz->corpora[step->op];
    const struct fuzz_target *target = step->target;
    const char *parent = !dice_one_in(dice, 2) ? NULL
                         : target              ? corpus_pick_for(corpus, dice, target->name)
                                               : corpus_pick(corpus, dice);
    if (!draw_problem(dice, request->ops[step->op], parent, problem, error) ||
        !fuzz_request_apply(request, problem, error) || !op_is_valid(problem, error) ||
        (target && !fit_to_target(step, parent, error)))
        return false;
    text_clear(&step->kept);
    line_print(&step->kept, problem, LINE_ID);
    shared_options_draw(dice, problem);
    fuzz_request_apply(request, problem, error);
    if (target && !fitting_repair(&target->fitting, dice, problem, error))
        return false;
    problem->settings = request->settings;
    problem->settings.environment = step->environment;
    problem->settings.seed = dice_below(dice, 1000);
    fuzz_request_use_library(request, request->libraries.count - 1, problem);

    // From here on, the problem is what its line says.
    struct suite warnings = {0};
    normalize_case(problem, &warnings);
    suite_free(&warnings);
    text_clear(&step->scratch);
    line_print(&step->scratch, problem, LINE_WHOLE);
    return suite_parse_line(step->scratch.data, problem, error) && op_is_valid(problem, error) &&
           (!target || fitting_check(&target->fitting, problem, error)) &&
           (is_affordable(step) || FAIL(error, "it is too large"));
}
