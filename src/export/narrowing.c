#include "export/narrowing.h"

#include <stdlib.h>
#include <string.h>

#include "problem/line.h"
#include "problem/op.h"

static bool ends_alike(const struct result *first, const struct result *second) {
    if (!outcome_is_failure(first->outcome.status))
        return second->outcome.status == STATUS_PASSED;
    return first->outcome.status == second->outcome.status &&
           strcmp(first->check.tensor, second->check.tensor) == 0;
}

// If the execution ends alike, the subject gets its conditions and limits, and its wrong values.
static bool try_execution(struct supervisor *supervisor, struct subject *subject,
                          unsigned conditions, struct arithmetic limits) {
    const struct request request = {
        REQUEST_EXECUTE_ONCE,
        .execution = {(int)subject->scenario.pass, subject->scenario.round, conditions, limits}};
    const bool differs = conditions != subject->result.check.conditions ||
                         memcmp(&limits, &subject->limits, sizeof limits) != 0;
    struct result *result = memory_new(1, sizeof *result);
    struct text line = {0};
    line_print(&line, &subject->problem, LINE_WHOLE);
    supervisor_stop(supervisor);
    const bool is_alike = supervisor_ask(supervisor, &subject->problem, line.data, request, result,
                                         &(struct error){""}) &&
                          ends_alike(&subject->result, result);
    if (is_alike && differs && result->outcome.status == STATUS_FAILED)
        subject->result = *result;
    if (is_alike) {
        subject->result.check.conditions = conditions;
        subject->limits = limits;
    }
    text_free(&line);
    free(result);
    return is_alike;
}

// A hang would cost its time limit again, and one execution says little about a race. It does not
// report an over-read, which waits for the end of a whole check.
static bool can_be_tried(const struct subject *subject) {
    const struct scenario *scenario = &subject->scenario;
    return subject->source.can_execute && !scenario->only_creates && !scenario->checks_repeats &&
           !scenario->fences_one && !scenario->time_limit_s &&
           !(scenario->conditions & (CONDITIONS_OF_SIZE | CONDITION_SECOND_THREAD));
}

void narrowing_drop_history(struct supervisor *supervisor, struct subject *subject) {
    const unsigned all = subject->result.check.conditions;
    const unsigned plain = all & ~(unsigned)(CONDITION_FLUSH_TO_ZERO | CONDITION_ROUND_UPWARD);
    const struct arithmetic limits = subject->limits;
    subject->fails_at_once =
        subject->scenario.has_history && can_be_tried(subject) &&
        ((subject->scenario.pass != PASS_MAIN && try_execution(supervisor, subject, 0, limits)) ||
         (plain && plain != all && try_execution(supervisor, subject, plain, limits)) ||
         (all && try_execution(supervisor, subject, all, limits)));
}

// The gradient of src multiplies the weights by that of dst.
static enum dtype multiplied_type(const struct problem *problem) {
    return problem->dtypes[problem->direction == BWD_D ? MAIN_DST : MAIN_SRC];
}

bool narrowing_needs_vnni(const struct subject *subject) {
    const struct problem *problem = &subject->problem;
    return dtype_is_int8(multiplied_type(problem)) && problem->dtypes[MAIN_WEI] == DTYPE_S8 &&
           problem->op->summation &&
           (!subject->limits.sums_pairs_in_16_bits || problem->settings.filling == FILLING_FULL);
}

void narrowing_drop_vnni(struct supervisor *supervisor, struct subject *subject) {
    struct arithmetic limits = subject->limits;
    limits.sums_pairs_in_16_bits = true;
    limits.halves_weights = multiplied_type(&subject->problem) == DTYPE_S8;
    if (narrowing_needs_vnni(subject) && can_be_tried(subject) && !subject->scenario.has_history &&
        !problem_has_user_data(&subject->problem))
        try_execution(supervisor, subject, subject->result.check.conditions, limits);
}
