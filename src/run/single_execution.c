#include "run/single_execution.h"

#include "check/checker.h"
#include "run/perform.h"

void single_execution_check(struct library library, const struct problem *problem,
                            struct single_execution execution, struct result *result) {
    struct trial *trial = memory_new(1, sizeof *trial);
    *result = (struct result){0};
    if (trial_open(trial, library, problem, &result->outcome) &&
        trial_allocate(trial, &result->outcome)) {
        struct over_read over_read = {0};
        struct checker checker = {trial, &result->check, &result->outcome, &over_read};
        const enum scrutiny scrutiny =
            execution.conditions & CONDITION_ROUND_UPWARD ? SCRUTINY_NO_VALUES : SCRUTINY_FULL;
        result->check.total = signature_output_count(&trial->signature);
        trial->limits = execution.limits;
        checker_start(&checker);
        if (checker_load(&checker, (enum pass)execution.pass, execution.round,
                         execution.conditions) &&
            checker_execute(&checker, execution.conditions, scrutiny))
            result->outcome = (struct outcome){.status = STATUS_PASSED};
        checker_finish(&checker);
    }
    text_copy(result->kernel, sizeof result->kernel, trial->kernel.name);
    if (!result->check.spoiled_memory)
        perform_release(trial);
} // NOLINT(clang-analyzer-unix.Malloc): the heap may be broken, and the process ends
