#include "run/plugin_kernels.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/string_pool.h"

bool plugin_kernels_list(struct supervisor *supervisor, const struct environment *environment,
                         struct plugin_kernels *kernels, struct error *error) {
    *kernels = (struct plugin_kernels){0};
    do {
        kernels->at = memory_make_room(kernels->at, kernels->count, sizeof *kernels->at);
        if (!supervisor_list_kernel(supervisor, environment, kernels->count,
                                    &kernels->at[kernels->count], error))
            return false;
    } while (++kernels->count < kernels->at->total);
    return true;
}

bool plugin_kernels_choose(struct supervisor *supervisor, struct problem *problem, const char *name,
                           struct outcome *outcome, struct error *error) {
    struct survey *survey = memory_new(1, sizeof *survey);
    problem->filter = (struct kernel_filter){true, string_pool_keep(name)};
    problem->kernel_index = 0;
    const bool ok = supervisor_survey(supervisor, problem, MOST_KERNELS, survey, error);
    int place = 0;
    for (; place < survey->count && strcmp(survey->kernels[place].name, name) != 0; place++)
        problem->kernel_index += problem_allows_kernel(problem, survey->kernels[place].name);
    *outcome = survey->result.outcome;
    if (survey->count && place == survey->count)
        outcome_skip(outcome, SKIP_PLUGIN_LIMIT, "%s does not take the case", name);
    free(survey);
    return ok;
}
