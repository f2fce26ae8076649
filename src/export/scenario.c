#include "export/scenario.h"

#include <math.h>
#include <string.h>

#include "base/vector.h"
#include "export/subject.h"
#include "problem/op.h"
#include "run/supervisor.h"

enum { CONDITIONS_OF_FP = CONDITION_FLUSH_TO_ZERO | CONDITION_ROUND_UPWARD };

static bool is_diagnosed(const struct result *result, const char *diagnosis) {
    return strcmp(result->check.diagnosis, diagnosis) == 0;
}

static bool has_died(const struct result *result) {
    return result->outcome.status == STATUS_CRASHED || result->outcome.status == STATUS_TIMEOUT;
}

static void choose_data(const struct result *result, struct scenario *scenario) {
    scenario->pass = has_died(result) ? (enum pass)result->last_pass : PASS_MAIN;
    scenario->round = has_died(result) ? result->last_round : result->check.round;
    for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
        if (strcmp(result->check.data, datagen_pass_name(pass)) == 0)
            scenario->pass = pass;
    }
}

// Wrong values count only if they come without flushing too, and the ranges hold only without it.
static unsigned needed_conditions(const struct result *result) {
    const unsigned conditions = result->check.conditions;
    if (!outcome_is_failure(result->outcome.status))
        return 0;
    return result->check.element_count ? conditions & ~(unsigned)CONDITIONS_OF_FP : conditions;
}

// An over-read is seen in the execution that makes it, and a second thread brings its own history.
static bool needs_history(const struct subject *subject, const struct scenario *scenario) {
    const unsigned conditions = subject->result.check.conditions;
    return conditions & CONDITIONS_OF_SIZE ||
           ((scenario->pass != PASS_MAIN || scenario->conditions) && !subject->fails_at_once &&
            !scenario->fences_one && !(conditions & CONDITION_SECOND_THREAD));
}

static void choose_checks(const struct problem *problem, const struct result *result,
                          struct scenario *scenario) {
    const char *reason = result->outcome.reason;
    const bool is_in_gap = strstr(reason, "in a gap") != NULL;
    scenario->checks_values = !(scenario->conditions & CONDITIONS_OF_FP);
    scenario->checks_margins = text_starts_with(reason, "a write ") && !is_in_gap;
    scenario->checks_gaps = is_in_gap;
    scenario->checks_input = strstr(reason, "changed its input") != NULL;
    scenario->checks_padding = is_diagnosed(result, "dirty-padding");
    scenario->checks_fp_state = is_diagnosed(result, "fp-state-changed");
    scenario->fences_one = text_starts_with(reason, "a read ");
    scenario->fences_all = has_died(result);
    if (strstr(reason, "chose no layout for "))
        text_copy(scenario->needs_layout, sizeof scenario->needs_layout, strrchr(reason, ' ') + 1);
    scenario->repeats_exactly = problem->settings.mode == MODE_BITWISE || problem->deterministic;
}

static void choose_repetition(const struct subject *subject, struct scenario *scenario) {
    const struct problem *problem = &subject->problem;
    const struct result *result = &subject->result;
    // A race may strike one execution in hundreds. So many take a few seconds at most.
    const int many = (int)clamp(2e10 / (op_estimate_cost(problem) + 1), 10, 2000);
    const bool may_race = is_diagnosed(result, "nondeterministic") || subject->repeats > 1 ||
                          subject->fails_by_chance ||
                          scenario->conditions & CONDITION_SECOND_THREAD;
    scenario->checks_repeats = may_race || problem->settings.mode == MODE_BITWISE;
    // dnnprobe's second execution finds other contents in the outputs than its first.
    scenario->executions = may_race                                             ? many
                           : has_died(result)                                   ? 10
                           : scenario->checks_repeats                           ? 4
                           : strstr(result->outcome.reason, "second execution") ? 2
                                                                                : 1;
}

struct scenario scenario_choose(const struct subject *subject) {
    const struct problem *problem = &subject->problem;
    const struct result *result = &subject->result;
    struct scenario scenario = {.conditions = needed_conditions(result),
                                .only_creates = problem->settings.mode == MODE_INITIALIZE};
    choose_data(result, &scenario);
    choose_checks(problem, result, &scenario);
    choose_repetition(subject, &scenario);
    scenario.has_history = needs_history(subject, &scenario);
    scenario.may_crash = has_died(result) || result->check.spoiled_memory || scenario.fences_one ||
                         scenario.has_history;
    if (result->outcome.status == STATUS_TIMEOUT)
        scenario.time_limit_s = (unsigned)ceil(supervisor_time_limit(problem));
    return scenario;
}
