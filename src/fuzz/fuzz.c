#include "fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/random.h"
#include "fuzz/draw.h"
#include "fuzz/shared_options.h"
#include "fuzz/triage.h"
#include "input/sweep.h"
#include "problem/line.h"
#include "run/plugin_kernels.h"

enum {
    ROUND_CASES = 200,    // in one environment, since each needs a worker of its own
    NEIGHBOURS = 4,       // that go to one job
    MOST_REDRAWS = 8,     // of a case that the library has no kernel for
    MOST_DECLINES = 200,  // of a plug-in's kernel, in one turn
    MOST_FITTINGS = 2000, // in search of a problem that such a kernel has claimed
    MOST_DRAWS = 10000,   // in search of a problem that is valid
};

// In steps of a plain kernel. Many small cases find more than a few large ones.
#define SMALL_COST 4e5
#define LARGEST_COST 2e8

enum stream { STREAM_ROUNDS, STREAM_CASES };

struct step {
    struct fuzz *fuzz;
    struct dice dice;
    struct text scratch;
    struct environment environment;
    struct fuzz_target *target; // NULL unless a plug-in is fuzzed
    bool has_parent;            // its problem is a cross of a kept one
    bool rounds_sizes;          // since the target has declined a problem
    int op;                     // among the request's
    struct problem problem;
    struct text kept; // the problem's line before it got shared options and a kernel
    double cost;
    struct features features;
    struct survey survey;
    const struct kernel *kernel; // among the survey's; without a name if there is none
    struct result results[MOST_FUZZED_LIBRARIES];
};

static uint64_t key_of(const struct fuzz *fuzz, enum stream stream, int64_t index) {
    const struct fuzz_request *request = fuzz->request;
    const uint64_t run = random_key((uint64_t)request->settings.seed, (uint64_t)request->shard);
    return random_key(random_key(run, stream), (uint64_t)index);
}

static uint64_t digest_of(const struct step *step, const char *kernel) {
    return lookup_digest(lookup_digest(0, step->problem.op->name), kernel);
}

// An op whose cases no longer show anything new keeps a quarter of its shares.
static int weight_of(const struct fuzz *fuzz, int op) {
    return (1 + fuzz->request->ops[op]->extra_random_shares) *
           (100 - (int)(75 * fuzz->corpora[op].staleness));
}

static int draw_op(struct step *step) {
    int total = 0;
    for (int op = 0; op < step->fuzz->request->op_count; op++)
        total += weight_of(step->fuzz, op);
    int op = 0;
    for (int rest = dice_below(&step->dice, total); rest >= weight_of(step->fuzz, op); op++)
        rest -= weight_of(step->fuzz, op);
    return op;
}

// A case that costs ten times as much as a small one is a third as likely to stay.
static bool is_affordable(struct step *step) {
    const double draw = (1 + dice_below(&step->dice, 1000)) / 1000.0;
    step->cost = op_estimate_cost(&step->problem);
    return step->cost <= LARGEST_COST && step->cost * draw * draw <= SMALL_COST;
}

// A kept case has been fitted before.
static bool fit_to_target(struct step *step, const char *parent, struct error *error) {
    const struct fitting *fitting = &step->target->fitting;
    step->has_parent = parent;
    if (!parent || dice_one_in(&step->dice, 2))
        fitting_add_claimed(fitting, &step->dice, &step->problem);
    if (step->rounds_sizes && !dice_one_in(&step->dice, parent ? 2 : 4))
        fitting_round_sizes(&step->dice, &step->problem);
    return fitting_repair(fitting, &step->dice, &step->problem, error);
}

static bool draw_once(struct step *step, struct error *error) {
    const struct fuzz_request *request = step->fuzz->request;
    struct problem *problem = &step->problem;
    struct dice *dice = &step->dice;
    const struct corpus *corpus = &step->fuzz->corpora[step->op];
    const struct fuzz_target *target = step->target;
    const char *parent = !dice_one_in(dice, 2) ? NULL
                         : target              ? corpus_pick_for(corpus, dice, target->name)
                                               : corpus_pick(corpus, dice);
    if (!draw_problem(dice, request->ops[step->op], parent, problem, error) ||
        !fuzz_request_apply(request, problem, error) || !op_is_valid(problem, error) ||
        (target && !fit_to_target(step, parent, error)))
        return false;
    text_clear(&step->kept);
    line_print(&step->kept, problem, LINE_ID);
    shared_options_draw(dice, problem);
    fuzz_request_apply(request, problem, error);
    if (target && !fitting_repair(&target->fitting, dice, problem, error))
        return false;
    problem->settings = request->settings;
    problem->settings.environment = step->environment;
    problem->settings.seed = dice_below(dice, 1000);
    fuzz_request_use_library(request, request->libraries.count - 1, problem);

    // From here on, the problem is what its line says.
    struct suite warnings = {0};
    sweep_normalize(problem, &warnings);
    suite_free(&warnings);
    text_clear(&step->scratch);
    line_print(&step->scratch, problem, LINE_WHOLE);
    return suite_parse_line(step->scratch.data, problem, error) && op_is_valid(problem, error) &&
           (!target || fitting_check(&target->fitting, problem, error)) &&
           (is_affordable(step) || FAIL(error, "it is too large"));
}

static bool draw_valid(struct step *step, struct error *error) {
    for (int i = 0; i < MOST_DRAWS; i++) {
        if (draw_once(step, error))
            return true;
    }
    return FAIL_IN(error, "none of %d random cases of --%s is valid with these options; the last",
                   MOST_DRAWS, step->fuzz->request->ops[step->op]->name);
}

// A reference kernel is slow, and has few paths. That of a graph runs optimised primitives.
static bool is_worth_running(struct step *step, const struct kernel *kernel) {
    return !kernel->is_reference || backend_uses_graph(&step->problem) ||
           (step->cost <= SMALL_COST / 2 && dice_one_in(&step->dice, 2));
}

// The library's first choice matters most. Otherwise it is the kernel that has most to see.
static int choose_kernel(struct step *step) {
    const struct survey *survey = &step->survey;
    int best = 0;
    int most_new = 0;
    for (int i = 1; i < survey->count; i++) {
        const struct kernel *kernel = &survey->kernels[i];
        const int unseen = 1 + dice_below(&step->dice, 8) +
                           coverage_count_new(&step->fuzz->coverage, digest_of(step, kernel->name),
                                              &step->features);
        if (unseen > most_new && is_worth_running(step, kernel) &&
            (!kernel->is_reference || dice_one_in(&step->dice, 3))) {
            best = i;
            most_new = unseen;
        }
    }
    return best;
}

// By name, so that the case keeps its kernel while it shrinks.
static void select_kernel(struct step *step, int index) {
    const char *name = step->survey.kernels[index].name;
    if (!option_apply(OPTION_IMPL, name, &step->problem, &(struct error){""}))
        return;
    for (int i = 0; i < index; i++)
        step->problem.kernel_index +=
            problem_allows_kernel(&step->problem, step->survey.kernels[i].name);
}

static bool is_a_case(struct step *step) {
    const struct fuzz_request *request = step->fuzz->request;
    const enum status status = step->survey.result.outcome.status;
    if (step->survey.count)
        return is_worth_running(step, &step->survey.kernels[0]);
    if (outcome_is_refusal(status))
        return request->reports_refusals || request->libraries.count > 1;
    return status != STATUS_SKIPPED;
}

// Asks the library for its kernels before anything is built, so that a refusal costs little.
static bool draw_case(struct step *step, struct error *error) {
    struct fuzz *fuzz = step->fuzz;
    step->op = draw_op(step);
    const bool *fixed = fuzz->request->fixed;
    const bool has_filter =
        fixed[OPTION_IMPL] || fixed[OPTION_SKIP_IMPL] || fixed[OPTION_IMPL_INDEX];
    const int wanted = !has_filter && dice_one_in(&step->dice, 3) ? MOST_KERNELS : 1;
    const struct survey *survey = &step->survey;
    for (int redraws = 0;; redraws++, fuzz->redrawn++) {
        if (!draw_valid(step, error) ||
            !supervisor_survey(&fuzz->supervisor, &step->problem, wanted, &step->survey, error))
            return false;
        if (redraws == MOST_REDRAWS || is_a_case(step))
            break;
        fuzz->unexplained_refusals += outcome_is_refusal(survey->result.outcome.status);
    }
    coverage_list_features(&step->problem, &step->features);
    const int kernel = choose_kernel(step);
    step->kernel = &survey->kernels[kernel];
    if (kernel)
        select_kernel(step, kernel);
    return true;
}

static bool draw_claimed(struct step *step) {
    for (int i = 0; i < MOST_FITTINGS; i++) {
        if (draw_once(step, &step->target->obstacle))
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

static bool draw_for_plugin(struct step *step, struct error *error) {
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

// Only the survey counts, so that the next case can be drawn before this one has run.
static void learn(struct step *step) {
    struct fuzz *fuzz = step->fuzz;
    const struct kernel *kernel = step->kernel;
    const bool is_new =
        *kernel->name &&
        coverage_add(&fuzz->coverage, digest_of(step, kernel->name), &step->features);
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

// As for a list of cases, the default leaves plug-ins, GPUs, shards and -v with one job.
static void start_jobs(struct fuzz *fuzz) {
    const struct fuzz_request *request = fuzz->request;
    const struct environment *environment = &request->settings.environment;
    const bool is_safe = !environment->plugin[0] && environment->engine.kind == ENGINE_CPU &&
                         !request->shard && !fuzz->announce;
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
        (fuzz->targets.count ? draw_for_plugin : draw_case)(step, error) && run_case(step, error);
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
