#include "fuzz/draw.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "input/suite.h"
#include "problem/line.h"

static bool draw_fresh(struct dice *dice, const struct op *op, struct problem *problem,
                       struct error *error) {
    text_clear(dice->line);
    (op->random_gradient && dice_one_in(dice, 3) ? op->random_gradient : op->random_case)(dice);
    return suite_parse_line(dice->line->data, problem, error);
}

// Tags and masks mean something else with another number of dimensions, and most types and
// attributes mean nothing in another direction, or beside other kinds of input.
static bool is_akin(const struct problem *a, const struct problem *b) {
    return a->shapes[0].rank == b->shapes[0].rank && a->window.rank == b->window.rank &&
           problem_is_forward(a) == problem_is_forward(b) &&
           (a->direction == BWD_D) == (b->direction == BWD_D) &&
           dtype_is_integer(a->dtypes[MAIN_SRC]) == dtype_is_integer(b->dtypes[MAIN_SRC]) &&
           dtype_is_integer(a->dtypes[MAIN_WEI]) == dtype_is_integer(b->dtypes[MAIN_WEI]);
}

static bool draw_donor(struct dice *dice, const struct problem *problem, struct problem *donor,
                       struct error *error) {
    enum { TRIES = 60 };
    for (int i = 0; i < TRIES; i++) {
        if (draw_fresh(dice, problem->op, donor, error) && is_akin(donor, problem))
            return true;
    }
    return FAIL(error, "no random case is akin to an earlier one");
}

// Copies one of the options in which the two differ.
static void cross_option(struct dice *dice, const struct problem *donor, struct problem *problem) {
    enum option_id differing[MAX_OPTIONS];
    int count = 0;
    for (const struct op_option *entry = problem->op->options; option_listed(entry); entry++) {
        if (line_differs(donor, problem, option_listed(entry)))
            differing[count++] = option_listed(entry);
    }
    if (!count)
        return;
    const enum option_id id = differing[dice_below(dice, count)];
    text_clear(dice->line);
    option_print(dice->line, id, donor);
    option_apply(id, text_string(dice->line), problem, &(struct error){""});
}

// A size is only ever replaced by the donor's at the same place, since some are ranks or flags.
static void cross_sizes(struct dice *dice, const struct problem *donor, struct problem *problem) {
    const struct syntax *syntax = problem->op->syntax;
    int64_t sizes[MAX_SIZES];
    int64_t given[MAX_SIZES];
    const int count = syntax->get_sizes(problem, sizes);
    if (syntax->get_sizes(donor, given) != count)
        return;
    for (int i = 0; i < count; i++)
        sizes[i] = dice_one_in(dice, 3) ? given[i] : sizes[i];
    syntax->set_sizes(problem, sizes);
}

bool draw_problem(struct dice *dice, const struct op *op, const char *parent,
                  struct problem *problem, struct error *error) {
    if (!parent)
        return draw_fresh(dice, op, problem, error);
    struct problem *donor = memory_new(1, sizeof *donor);
    bool ok = suite_parse_line(parent, problem, error);
    for (int steps = 1 + dice_below(dice, 3); ok && steps > 0; steps--) {
        ok = draw_donor(dice, problem, donor, error);
        if (ok && dice_one_in(dice, 3))
            cross_sizes(dice, donor, problem);
        else if (ok)
            cross_option(dice, donor, problem);
    }
    free(donor);
    return ok;
}
