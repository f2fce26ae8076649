#include "run/timing.h"

#include <omp.h>

#include "base/bulk.h"
#include "base/random.h"
#include "base/vector.h"
#include "measure/cache.h"
#include "measure/disturbance.h"
#include "measure/placement.h"
#include "measure/sampler.h"
#include "problem/op.h"
#include "ref/reference.h"
#include "ref/references.h"

// Beside a call this long, cold caches and sleeping threads do not count.
#define LONG_CALL_MS 50.0

// Another tenant's hyperthread stays busy for several seconds at a time.
#define CONTENTION_PATIENCE_MS 8000.0

struct timed_trial {
    struct trial *trial;
    struct outcome *outcome;
};

bool timing_flushes(enum cold_cache cold, const struct argument *argument) {
    const bool is_of_weights =
        argument_is(argument, PORT_WEI) || argument_is(argument, PORT_DW_WEI) ||
        argument_has(argument, PORT_HOLDS_WEIGHTS) ||
        ((argument_is(argument, PORT_SCALE) || argument_is(argument, PORT_ZERO_POINT)) &&
         (argument->index == QUANTIZED_WEI || argument->index == QUANTIZED_DW_WEI));
    return cold == COLD_ALL || (cold == COLD_WEIGHTS && is_of_weights);
}

// A remote device can only lose all that it has cached.
static bool flush_caches(const struct trial *trial, struct outcome *outcome) {
    const enum cold_cache cold = trial->problem->settings.cold_cache;
    if (cold != COLD_NONE && trial->library.is_remote)
        return trial->library.backend->flush(trial->library.device, outcome);
    for (int i = 0; cold != COLD_NONE && i < trial->signature.count; i++) {
        if (!timing_flushes(cold, &trial->signature.at[i]))
            continue;
        cache_flush(trial->buffers[i].data, trial->buffers[i].bytes);
        cache_flush(trial->inner[i].data, trial->inner[i].bytes);
    }
    // A plug-in's workspace is what `prepare` has made of the weights.
    if (cold != COLD_NONE && trial_is_plugin(trial))
        cache_flush(trial->workspace.data, trial->workspace.bytes);
    return true;
}

static bool time_batch(const struct trial *trial, int64_t calls, double *ms,
                       struct outcome *outcome) {
    const struct backend *backend = trial->library.backend;
    bulk_release_stranded();
    trial_enter(trial, ACTIVITY_EXECUTING);
    if (backend->time)
        return backend->time(trial->plan, calls, ms, outcome);
    const int64_t start = clock_now_ns();
    const bool ok = backend->execute(trial->plan, calls, outcome);
    const double elapsed_ms = clock_ms_since(start);
    *ms = elapsed_ms - lesser(clock_cost_ms(), elapsed_ms / 2);
    return ok;
}

// With a cold cache, calls are made one by one, and the flushes between them are not timed.
bool timing_time_calls(struct trial *trial, int64_t calls, double *elapsed_ms,
                       struct outcome *outcome) {
    const int64_t batch = trial->problem->settings.cold_cache != COLD_NONE ? 1 : calls;
    bool ok = trial_send(trial, outcome);
    *elapsed_ms = 0;
    for (int64_t left = calls; ok && left > 0; left -= batch) {
        double ms = 0;
        ok = flush_caches(trial, outcome) && time_batch(trial, batch, &ms, outcome);
        *elapsed_ms += ms;
    }
    return ok;
}

static bool time_calls(void *context, int64_t calls, double *elapsed_ms) {
    const struct timed_trial *timed = context;
    return timing_time_calls(timed->trial, calls, elapsed_ms, timed->outcome);
}

// A sample must outweigh what it costs to start and stop the clock: tens of nanoseconds on a
// CPU, a few microseconds with a GPU's events, and up to a hundred to wait for a GPU.
static double shortest_sample_ms(const struct trial *trial) {
    const struct settings *settings = &trial->problem->settings;
    if (settings->environment.engine.kind == ENGINE_CPU)
        return greater(0.001, 40 * clock_cost_ms());
    return settings->cold_cache != COLD_NONE ? 0 : trial->library.backend->time ? 0.5 : 5;
}

// Flushing caches may take far longer than the calls between, which the budget alone would not see.
static struct sampler sampler_for(struct timed_trial *timed, double budget_ms) {
    const bool is_cold = timed->trial->problem->settings.cold_cache != COLD_NONE;
    return (struct sampler){time_calls,
                            timed,
                            budget_ms,
                            .shortest_ms = shortest_sample_ms(timed->trial),
                            .patience_ms = is_cold ? 3 * budget_ms : 0,
                            .is_watched = !timed->trial->library.backend->time};
}

// A plug-in may have threads of its own, whose cores OpenMP's idle ones would take. One call shows
// whether it uses OpenMP. Returns whether a thread was moved.
static bool place_threads(struct trial *trial) {
    if (trial_is_plugin(trial) && !trial->library.is_remote && trial->openmp == OPENMP_UNKNOWN &&
        trial->call_ms < LONG_CALL_MS && !trial->problem->settings.fixed_runs &&
        trial->problem->settings.mode != MODE_SIMULATION) {
        placement_end_openmp_threads();
        trial->library.backend->execute(trial->plan, 1, &(struct outcome){0});
        trial->openmp = placement_end_openmp_threads() ? OPENMP_USED : OPENMP_UNUSED;
    }
    if (trial->openmp != OPENMP_UNUSED)
        return placement_spread_threads();
    omp_pause_resource_all(omp_pause_soft);
    return false;
}

// Measures, and notes how many cores that kept busy: a plug-in may start threads of its own.
static bool sample(const struct sampler *sampler, struct timing *timing, double *busy_cores) {
    const int64_t start = clock_now_ns();
    const double cpu_ms = disturbance_process_cpu_ms();
    const bool ok = sampler_measure(sampler, timing);
    *busy_cores =
        greater(*busy_cores, (disturbance_process_cpu_ms() - cpu_ms) / clock_ms_since(start));
    return ok;
}

struct attempts {
    struct trial *trial;
    const struct sampler *sampler;
    struct timing *best; // without samples after a failure
    double *busy_cores;
};

// Measures once, and returns the contention. That is 0 if waiting for free cores would not help.
static double attempt(void *context) {
    const struct attempts *attempts = context;
    const struct sampler *sampler = attempts->sampler;
    struct timing timing;
    trial_enter(attempts->trial, ACTIVITY_EXECUTING);
    place_threads(attempts->trial);
    bool ok = sample(sampler, &timing, attempts->busy_cores);
    if (ok && place_threads(attempts->trial) && !sampler->fixed_runs)
        ok = sampler_measure(sampler, &timing);
    trial_leave(attempts->trial);
    if (!ok || !attempts->best->samples || statistics_is_better(&timing, attempts->best))
        *attempts->best = ok ? timing : (struct timing){0};
    return ok && !timing.is_disturbed ? timing.contention : 0;
}

void timing_measure(struct trial *trial, bool only_median, struct result *result) {
    static struct contention contention = {contention_probe}; // of this process's cores
    const struct settings *settings = &trial->problem->settings;
    struct timed_trial timed = {trial, &result->outcome};
    const double budget_ms = (double)settings->budget_ms;
    struct sampler sampler =
        sampler_for(&timed, settings->mode == MODE_FAST ? lesser(budget_ms, 10) : budget_ms);
    sampler.fixed_runs = settings->mode == MODE_SIMULATION ? 1 : settings->fixed_runs;
    sampler.seeks_least = settings->mode == MODE_TIME && !only_median;
    sampler.contention = &contention;
    struct attempts attempts = {trial, &sampler, &result->timing, &result->busy_cores};
    result->timing = (struct timing){0};
    // The other modes promise a short run or seek the least time, and the gate spaces its own
    // rounds.
    if (settings->mode == MODE_CHECK_TIME && !sampler.fixed_runs)
        contention_outlast(&contention, CONTENTION_PATIENCE_MS, attempt, &attempts);
    else
        attempt(&attempts);
}

// The steps are timed within whole calls, so that each finds the caches as it would in use.
bool timing_split(struct trial *trial, struct result *result) {
    enum { MOST_CALLS = 201, SPLIT_MS = 25 };
    double samples[STEP_COUNT][MOST_CALLS];
    double total_ms = 0;
    int calls = 0;
    if (!trial->reorders[0] && !trial->kernel.gpu.before[0] && !trial->kernel.gpu.after[0])
        return true;
    trial_enter(trial, ACTIVITY_EXECUTING);
    place_threads(trial);
    bool ok = trial->call_ms > 0 ? trial_send(trial, &result->outcome)
                                 : trial_execute(trial, 1, &result->outcome);
    for (const int64_t start = clock_now_ns();
         ok && calls < MOST_CALLS && (!calls || clock_ms_since(start) < SPLIT_MS); calls++) {
        double ms[STEP_COUNT] = {0};
        trial_enter(trial, ACTIVITY_EXECUTING);
        ok = flush_caches(trial, &result->outcome) &&
             trial->library.backend->time_steps(trial->plan, ms, &result->outcome);
        for (int step = 0; step < STEP_COUNT; step++)
            samples[step][calls] = ms[step];
    }
    trial_leave(trial);
    for (int step = 0; ok && step < STEP_COUNT; step++) {
        result->step_shares[step] = statistics_summarize(samples[step], calls).median_ms;
        total_ms += result->step_shares[step];
    }
    for (int step = 0; total_ms > 0 && step < STEP_COUNT; step++)
        result->step_shares[step] /= total_ms;
    return ok;
}

static struct timing single_call(double ms) {
    return statistics_summarize(&ms, 1);
}

static bool call_once(struct trial *trial, bool *was_quiet, struct result *result) {
    struct disturbance watch;
    disturbance_open(&watch);
    const int64_t start = clock_now_ns();
    const double cpu_ms = disturbance_process_cpu_ms();
    const bool ok = trial_execute(trial, 1, &result->outcome);
    // Such a call is the turn's only sample.
    if (trial->call_ms > LONG_CALL_MS)
        result->busy_cores = (disturbance_process_cpu_ms() - cpu_ms) / clock_ms_since(start);
    *was_quiet = disturbance_was_quiet(&watch) && !disturbance_was_stolen(&watch);
    disturbance_close(&watch);
    return ok;
}

void timing_take_turn(struct trial *trial, double turn_ms, bool is_first, struct result *result) {
    struct timed_trial timed = {trial, &result->outcome};
    struct sampler sampler = sampler_for(&timed, turn_ms);
    trial_enter(trial, ACTIVITY_EXECUTING);
    // On a GPU, a single call on the host's clock says little: the first also loads code.
    if (trial->problem->settings.environment.engine.kind == ENGINE_CPU) {
        place_threads(trial);
        // The last call of the check serves as a slow kernel's first sample.
        const bool has_sample = is_first && trial->call_ms > LONG_CALL_MS;
        bool was_quiet = has_sample && disturbance_has_been_quiet();
        if (!has_sample && !call_once(trial, &was_quiet, result))
            return;
        sampler.is_warm = trial->call_ms > turn_ms / 10;
        if (trial->call_ms > LONG_CALL_MS) {
            result->timing = single_call(trial->call_ms);
            result->timing.is_disturbed = !was_quiet;
        }
    }
    if (!result->timing.samples && !sample(&sampler, &result->timing, &result->busy_cores))
        result->timing = (struct timing){0};
    trial_leave(trial);
}

// Returns the estimated time for the whole output.
static double time_scalar_output(const struct reference *reference, double turn_ms, uint64_t key) {
    enum { RUN = 16 };
    const int64_t count = shape_count(&reference->epilogue.shape);
    if (!count)
        return 0;
    const int64_t start = clock_now_ns();
    int64_t done = 0;
    // Runs of neighbours from all over the tensor cost what the whole loop would, for each output.
    while (!done || clock_ms_since(start) < turn_ms) {
        const int64_t first = random_below(key, (uint64_t)done, count);
        for (int64_t i = 0; i < RUN; i++, done++)
            reference_expect(reference, (first + i) % count);
    }
    const double elapsed_ms = clock_ms_since(start);
    return elapsed_ms * (double)count / (double)done;
}

void timing_take_scalar_turn(struct trial *trial, double turn_ms, struct result *result) {
    const struct operands operands = trial_operands(trial);
    struct references references;
    if (!references_build(&operands, &references)) {
        outcome_skip(&result->outcome, SKIP_MEMORY, "there is no memory for the reference");
        return;
    }
    double total_ms = 0;
    for (int i = 0; i < trial->signature.count; i++) {
        if (references.at[i])
            total_ms += time_scalar_output(references.at[i], turn_ms, (uint64_t)clock_now_ns());
    }
    references_free(&references);
    result->timing = single_call(total_ms);
}
