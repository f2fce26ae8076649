#include "campaign_jobs.h"

#include <stdlib.h>

#include "base/number.h"
#include "problem/op.h"
#include "problem/precision.h"
#include "run/isolation.h"

enum {
    LONGEST_RUN = 32,  // of neighbours in one worker, where a case can spoil the next
    FEWEST_CASES = 96, // that repay the start of more workers
    SAMPLES = 15,
};

// Above this a case uses every core by itself.
#define SMALL_COST 3e8

static bool can_run_ahead(const struct campaign *run, int index) {
    const struct suite_case *source = &run->suite.cases[index];
    const struct logged_case *logged = source->annotation ? source->annotation->logged : NULL;
    return source->mode != MODE_LIST && !mode_times(source->mode) &&
           !resume_has(&run->resume, index) && index >= suite_number(&run->suite, OPTION_START) &&
           !(logged && logged->obstacle);
}

static bool gains_from_jobs(const struct problem *problem) {
    return job_process_takes(problem) && op_estimate_cost(problem) < SMALL_COST &&
           !backend_spins(problem);
}

static bool are_small_and_safe(const struct campaign *run) {
    const struct suite *suite = &run->suite;
    struct problem *problem = memory_new(1, sizeof *problem);
    int small = 0;
    bool is_safe = true;
    for (int i = 0; is_safe && i < suite->count; i++)
        is_safe = !suite->cases[i].has_plugin;
    for (int64_t i = 0; is_safe && i < SAMPLES; i++) {
        suite_get(suite, (int)(i * suite->count / SAMPLES), problem);
        is_safe = jobs_suit(&problem->settings.environment, suite->shard.count,
                            suite_number(suite, OPTION_VERBOSE));
        small += gains_from_jobs(problem);
    }
    free(problem);
    return is_safe && 2 * small > SAMPLES;
}

static int choose_count(const struct campaign *run, const struct device_info *device, int cases) {
    if (!device || cases < FEWEST_CASES || !are_small_and_safe(run))
        return 1;
    return (int)number_min(jobs_choose_count(device->threads), cases / LONGEST_RUN);
}

void campaign_jobs_start(struct campaign *run, const struct device_info *device) {
    int cases = 0;
    for (int i = 0; run->style->runs_once && i < run->suite.count; i++)
        cases += can_run_ahead(run, i);
    const int given = suite_number(&run->suite, OPTION_JOBS);
    const int count = given ? (int)number_min(given, cases) : choose_count(run, device, cases);
    const int64_t run_length = cases / number_max(count, 1) / 8;
    jobs_start(&run->jobs, count, (int)number_max(1, number_min(run_length, LONGEST_RUN)), true);
}

static void add_job(struct jobs *jobs, const struct suite_case *source) {
    struct text line = {0};
    if (source->precision)
        text_printf(&line, "--precision=%s ", precision_names[source->precision]);
    text_add(&line, source->line);
    jobs_add(jobs, line.data);
    text_free(&line);
}

const struct device_info *campaign_jobs_run(struct campaign *run, int index,
                                            const struct problem *problem, struct result *result,
                                            struct error *error) {
    if (run->jobs.count && can_run_ahead(run, index)) {
        for (; run->next_ahead < run->suite.count && jobs_have_room(&run->jobs);
             run->next_ahead++) {
            if (can_run_ahead(run, run->next_ahead))
                add_job(&run->jobs, &run->suite.cases[run->next_ahead]);
        }
        return jobs_take(&run->jobs, &run->supervisor, problem, result, &run->causes, error);
    }
    jobs_pause(&run->jobs);
    const struct device_info *device =
        supervisor_run(&run->supervisor, problem, run->suite.cases[index].line, result, error);
    if (device)
        isolation_find_causes(&run->supervisor, problem, result, &run->causes);
    return device;
}
