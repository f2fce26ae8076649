#include "run/failure.h"

#include <stdlib.h>

#include "base/memory.h"
#include "check/conditions.h"
#include "problem/runtime_sizes.h"

void failure_record_ending(const struct ending *ending, enum reply reply, double limit_s,
                           bool is_plugin, struct result *result) {
    *result = (struct result){0};
    text_copy(result->kernel, sizeof result->kernel, ending->kernel);
    const char *const activities[] = {
        [ACTIVITY_CREATING] = is_plugin ? "setting up the kernel" : "creating the primitive",
        [ACTIVITY_EXECUTING] = is_plugin ? "running the kernel" : "executing the primitive",
        [ACTIVITY_PREPARING] = "calling the kernel's prepare",
        [ACTIVITY_RELEASING] = "calling the kernel's release",
    };
    const char *callee = is_plugin ? "plug-in" : "library";
    const char *activity = (size_t)ending->activity < (size_t)COUNT_OF(activities)
                               ? activities[ending->activity]
                               : NULL;
    if (ending->is_out_of_memory)
        outcome_skip(&result->outcome, SKIP_MEMORY, "the system refused memory for %s",
                     activity ? activity : "dnnprobe's own work on the case");
    else if (reply == REPLY_DIED && activity)
        outcome_end(&result->outcome, STATUS_CRASHED, "%s while %s", ending->cause, activity);
    else if (reply == REPLY_DIED)
        outcome_end(&result->outcome, STATUS_CRASHED,
                    "%s between %s calls; the %s may have damaged the heap", ending->cause, callee,
                    callee);
    else if (activity)
        outcome_end(&result->outcome, STATUS_TIMEOUT, "%s took more than %.3g s", activity,
                    limit_s);
    else
        outcome_end(&result->outcome, STATUS_TIMEOUT, "the worker hung between %s calls", callee);
    result->check.conditions = ending->conditions;
    result->last_pass = ending->pass;
    result->last_round = ending->round;
}

// A failure at other run-time sizes is that of the problem which has them.
void failure_label(const struct device_info *device, const struct problem *problem,
                   struct result *result) {
    const struct check_result *check = &result->check;
    struct problem *failed = memory_new(1, sizeof *failed);
    *failed = *problem;
    if (check->conditions & CONDITIONS_OF_SIZE)
        runtime_sizes_vary(failed, check->conditions & CONDITION_LARGER_SIZES);
    const char *deviation = backend_known_deviation(&(struct symptoms){
        failed, device, result->kernel, result->outcome.status, result->outcome.reason,
        check->diagnosis, check->data, check->total, check->element_count, check->elements,
        *check->also_wrong, check->tensor, check->unexplained});
    text_copy(result->deviation, sizeof result->deviation, deviation ? deviation : "");
    free(failed);
}
