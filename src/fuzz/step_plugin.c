// Draws a case that one of a plug-in's kernels takes.
#include <math.h>

#include "fuzz/step.h"
#include "run/plugin_kernels.h"

enum {
    MOST_DECLINES = 200,  // of a plug-in's kernel, in one turn
    MOST_FITTINGS = 2000, // in search of a problem that such a kernel has claimed
};

static bool draw_claimed(struct step *step) {
    for (int i = 0; i < MOST_FITTINGS; i++) {
        if (step_draw_problem(step, &step->target->obstacle))
            return true;
    }
    return false;
}

// Draws until the target's `setup` takes a problem, or fails on one. Sets its `misses`.
static bool draw_for_target(struct step *step, struct error *error) {
    struct fuzz *fuzz = step->fuzz;
    struct fuzz_target *target = step->target;
    struct outcome outcome = {.status = STATUS_SKIPPED};
    for (int declines = 0; outcome.status == STATUS_SKIPPED; declines++) {
        step->rounds_sizes = declines > 0;
        if (declines == MOST_DECLINES || !draw_claimed(step)) {
            target->misses++;
            return true;
        }
        if (!plugin_kernels_choose(&fuzz->supervisor, &step->problem, target->name, &outcome,
                                   error))
            return false;
        error_set(&target->obstacle, "%s", outcome.reason);
        fuzz->redrawn += outcome.status == STATUS_SKIPPED;
    }
    if ((step->has_parent || step->rounds_sizes) &&
        !targets_vary_sizes(target, &fuzz->supervisor, &step->dice, fmax(step->cost, SMALL_COST),
                            &step->problem, error))
        return false;
    if (target->is_alone)
        step->problem.filter = op_defaults(step->problem.op)->filter;
    target->misses = 0;
    target->cases++;
    coverage_list_features(&step->problem, &step->features);
    text_copy(step->survey.kernels->name, sizeof step->survey.kernels->name, target->name);
    step->kernel = step->survey.kernels;
    return true;
}

bool step_draw_for_plugin(struct step *step, struct error *error) {
    struct targets *targets = &step->fuzz->targets;
    for (int turns = 0; turns < TARGET_MOST_MISSES * targets->count; turns++) {
        step->target = targets_next(targets, &step->dice);
        step->op = step->target->op;
        if (!draw_for_target(step, error))
            return false;
        if (!step->target->misses)
            return true;
    }
    return FAIL(error, "no kernel of the plug-in takes a random case");
}
