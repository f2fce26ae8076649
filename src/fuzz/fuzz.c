#include "fuzz/fuzz.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz/step.h"
#include "fuzz/triage.h"
#include "input/suite.h"
#include "problem/line.h"

enum {
    ROUND_CASES = 200, // in one environment, since each needs a worker of its own
    NEIGHBOURS = 4,    // that go to one job
};

enum stream { STREAM_ROUNDS, STREAM_CASES };

static uint64_t key_of(const struct fuzz *fuzz, enum stream stream, int64_t index) {
    const struct fuzz_request *request = fuzz->request;
    const uint64_t run = random_key((uint64_t)request->settings.seed, (uint64_t)request->shard);
    return random_key(random_key(run, stream), (uint64_t)index);
}

// Only the survey counts, so that the next case can be drawn before this one has run.
static void learn(struct step *step) {
    struct fuzz *fuzz = step->fuzz;
    const struct kernel *kernel = step->kernel;
    const bool is_new =
        *kernel->name &&
        coverage_add(&fuzz->coverage, step_digest(step, kernel->name), &step->features);
    corpus_add(&fuzz->corpora[step->op], &step->dice, kernel->name, kernel->is_reference,
               is_new ? step->kept.data : NULL);
    fuzz->drawn++;
}

// The histories are those of the jobs' workers, or NULL.
static bool conclude(struct fuzz *fuzz, const struct problem *problem, const struct result *results,
                     const struct words *histories, struct error *error) {
    const enum status status = results[fuzz->request->libraries.count - 1].outcome.status;
    fuzz->cases++;
    fuzz->unexplained_refusals += outcome_is_refusal(status);
    fuzz->by_status[status]++;
    return triage_case(fuzz, problem, results, histories, error);
}

bool fuzz_finish_case(struct fuzz *fuzz, struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result results[MOST_FUZZED_LIBRARIES];
    struct words histories[MOST_FUZZED_LIBRARIES] = {0};
    bool ok = true;
    for (int i = 0; ok && i < fuzz->request->libraries.count; i++) {
        suite_get_line(jobs_oldest_line(&fuzz->jobs), problem);
        ok = jobs_take(&fuzz->jobs, &fuzz->supervisor, problem, &results[i], &histories[i], error);
    }
    ok = ok && conclude(fuzz, problem, results, histories, error);
    for (int i = 0; i < MOST_FUZZED_LIBRARIES; i++)
        words_free(&histories[i]);
    free(problem);
    return ok;
}

static bool run_case(struct step *step, struct error *error) {
    struct fuzz *fuzz = step->fuzz;
    const int count = fuzz->request->libraries.count;
    for (int i = 0; i < count; i++) {
        fuzz_request_use_library(fuzz->request, i, &step->problem);
        text_clear(&step->scratch);
        line_print(&step->scratch, &step->problem, LINE_WHOLE);
        if (fuzz->announce)
            fuzz->announce(step->scratch.data);
        if (fuzz->jobs.count)
            jobs_add(&fuzz->jobs, step->scratch.data);
        else if (!supervisor_run(&fuzz->supervisor, &step->problem, step->scratch.data,
                                 &step->results[i], error))
            return false;
    }
    learn(step);
    if (!fuzz->jobs.count)
        return conclude(fuzz, &step->problem, step->results, NULL, error);
    return jobs_have_room(&fuzz->jobs) || fuzz_finish_case(fuzz, error);
}

static void start_jobs(struct fuzz *fuzz) {
    const struct fuzz_request *request = fuzz->request;
    const bool is_safe = jobs_suit(&request->settings.environment, request->shard, fuzz->announce);
    const int count = fuzz->job_count ? fuzz->job_count
                      : is_safe       ? jobs_choose_count(fuzz->devices[0].threads)
                                      : 1;
    // The queue holds whole cases, each with a line for every library.
    jobs_start(&fuzz->jobs, count, NEIGHBOURS * request->libraries.count, false);
    fuzz->supervisor.shares_cores = fuzz->jobs.count;
}

bool fuzz_start(struct fuzz *fuzz, struct error *error) {
    fuzz->corpora = memory_new((size_t)fuzz->request->op_count, sizeof *fuzz->corpora);
    if (!environments_probe(&fuzz->environments, fuzz->request, &fuzz->supervisor, fuzz->devices,
                            error))
        return false;
    start_jobs(fuzz);
    return !fuzz->request->settings.environment.plugin[0] ||
           targets_find(&fuzz->targets, fuzz->request, &fuzz->supervisor, error);
}

bool fuzz_step(struct fuzz *fuzz, struct error *error) {
    struct step *step = memory_new(1, sizeof *step);
    struct dice round = {key_of(fuzz, STREAM_ROUNDS, fuzz->drawn / ROUND_CASES)};
    step->fuzz = fuzz;
    step->dice = (struct dice){key_of(fuzz, STREAM_CASES, fuzz->drawn), 0, &step->scratch, true};
    environments_draw(&fuzz->environments, fuzz->request, &round, &step->environment);
    const bool ok =
        (fuzz->targets.count ? step_draw_for_plugin : step_draw_for_library)(step, error) &&
        run_case(step, error);
    text_free(&step->scratch);
    text_free(&step->kept);
    free(step);
    return ok;
}

int fuzz_count_kernels(const struct fuzz *fuzz) {
    int count = 0;
    for (int op = 0; op < fuzz->request->op_count; op++)
        count += fuzz->corpora[op].kernel_count;
    return count;
}

void fuzz_free(struct fuzz *fuzz) {
    jobs_stop(&fuzz->jobs);
    supervisor_stop(&fuzz->supervisor);
    for (int op = 0; fuzz->corpora && op < fuzz->request->op_count; op++)
        corpus_free(&fuzz->corpora[op]);
    free(fuzz->corpora);
    targets_free(&fuzz->targets);
    coverage_free(&fuzz->coverage);
    findings_free(&fuzz->findings);
}
