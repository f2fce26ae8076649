#include "export/scenario.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "problem/op.h"
#include "run/supervisor.h"

// A race may strike one execution in hundreds. So many take a few seconds at most.
static int executions_for_a_race(const struct problem *problem) {
    return (int)clamp(2e10 / (op_estimate_cost(problem) + 1), 10, 2000);
}

static enum pass pass_named(const char *name) {
    enum pass pass = PASS_COUNT - 1;
    while (pass > PASS_MAIN && strcmp(name, datagen_pass_name(pass)) != 0)
        pass--;
    return pass;
}

struct scenario scenario_choose(const struct problem *problem, const struct result *result,
                                int repeats) {
    const struct check_result *check = &result->check;
    const char *reason = result->outcome.reason;
    const bool crashes = result->outcome.status == STATUS_CRASHED;
    const bool hangs = result->outcome.status == STATUS_TIMEOUT;
    const bool is_outside = strcmp(check->diagnosis, "out-of-bounds") == 0;
    const bool varies = strcmp(check->diagnosis, "nondeterministic") == 0;
    const bool is_bitwise = problem->settings.mode == MODE_BITWISE;
    struct scenario scenario = {
        .pass = pass_named(check->data),
        .executions = 1,
        .creations = 1,
        .only_creates = problem->settings.mode == MODE_INITIALIZE,
        .checks_margins = is_outside && check->spoiled_memory,
        .checks_inputs = strcmp(check->diagnosis, "input-modified") == 0,
        .checks_padding = strcmp(check->diagnosis, "dirty-padding") == 0,
        .checks_gaps = is_outside && !check->spoiled_memory,
        .checks_repeats = is_bitwise || varies || repeats > 1,
        .repeats_exactly = is_bitwise || problem->deterministic,
        .expects_crash = crashes || hangs || check->spoiled_memory,
        .time_limit_s = hangs ? (unsigned)ceil(supervisor_time_limit(problem)) : 0,
    };
    scenario.has_history =
        (varies || strcmp(check->diagnosis, "stale-state") == 0) && scenario.pass != PASS_MAIN;
    if (varies || repeats > 1) {
        scenario.executions = executions_for_a_race(problem);
    } else if (crashes || hangs) {
        // Damage to the heap shows only when the damaged block is next used.
        scenario.executions = 2;
        scenario.creations = (int)number_min(executions_for_a_race(problem) / 2, 20);
    } else if (is_bitwise || strstr(reason, "second execution")) {
        scenario.executions = 4;
    }
    return scenario;
}
