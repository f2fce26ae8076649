#include "measure/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "measure/disturbance.h"

#define WARM_UP_MS 10.0
#define SHORTEST_SPAN_MS 50.0 // samples that are all close in time share one machine state
#define WANTED_UNCERTAINTY 0.02
#define WAIT_FOR_QUIET_MS 500.0

enum { FEWEST_SAMPLES = 10, MOST_SAMPLES = 1000000 };
enum { SLICES_IN_BUDGET = 80, FEWEST_SLICES = 20, MOST_SLICES = 64 };

// The least time in each stretch of a measurement. On a quiet machine they agree. On a shared one
// the kernel is undisturbed only now and then.
struct slices {
    double least_ms[MOST_SLICES];
    int count; // of the finished ones
    double open_least_ms;
    bool is_settled;
};

static bool most_reach_the_least(const struct slices *slices) {
    double least_ms = slices->least_ms[0];
    int reaching = 0;
    for (int i = 0; i < slices->count; i++)
        least_ms = fmin(least_ms, slices->least_ms[i]);
    for (int i = 0; i < slices->count; i++)
        reaching += slices->least_ms[i] <= least_ms * (1 + WANTED_UNCERTAINTY);
    return 4 * reaching >= 3 * slices->count;
}

static void add_to_slices(struct slices *slices, double sample_ms, double spent_share) {
    slices->open_least_ms = fmin(slices->open_least_ms, sample_ms);
    if (spent_share * SLICES_IN_BUDGET < slices->count + 1)
        return;
    slices->least_ms[slices->count++] = slices->open_least_ms;
    slices->open_least_ms = (double)INFINITY;
    slices->is_settled = spent_share * SLICES_IN_BUDGET >= MOST_SLICES ||
                         (slices->count >= FEWEST_SLICES && most_reach_the_least(slices));
}

static bool is_late(const struct sampler *sampler, int64_t start, double share) {
    return sampler->patience_ms > 0 && clock_ms_since(start) > share * sampler->patience_ms;
}

// Warms up, and finds how many calls make a sample that the clock can measure.
static bool warm_up(const struct sampler *sampler, int64_t *calls, double *spent_ms) {
    const double wanted_ms = sampler->fixed_runs ? 0 : fmin(WARM_UP_MS, sampler->budget_ms / 10);
    const int64_t start = clock_now_ns();
    *calls = 1;
    for (int round = 0;; round++) {
        double elapsed_ms = 0;
        if (!sampler->run(sampler->context, *calls, &elapsed_ms))
            return false;
        *spent_ms += elapsed_ms;
        const bool too_short = !sampler->fixed_runs && elapsed_ms < sampler->shortest_ms;
        // The first call is slow, so it says nothing of how many are needed.
        const bool settled = round > 0 || sampler->fixed_runs || elapsed_ms > WARM_UP_MS;
        if (too_short && *calls < MOST_SAMPLES)
            *calls *= 2;
        else if ((*spent_ms >= wanted_ms && settled) || round > MOST_SAMPLES ||
                 is_late(sampler, start, 0.1))
            return true;
    }
}

struct samples {
    double *ms; // for one call
    int64_t count;
    double spent_ms;
};

// Samples are judged in windows, between two looks at the threads.
struct sampling {
    const struct sampler *sampler;
    int64_t start, calls;
    double warm_up_ms;
    struct disturbance watch;
    struct samples all, clean;
    struct samples probes;  // of contention, after clean windows
    int64_t window_start;   // among all samples
    int64_t clean_in_row;   // samples since the last disturbed window
    double clean_in_row_ms; // their time
    bool had_quiet_stretch; // one that would do for a whole measurement
    int64_t next_look;      // the number of clean samples at which to look at their interval
    struct slices slices;
};

static void add_sample(struct samples *samples, double ms, int64_t calls) {
    samples->ms = memory_make_room(samples->ms, samples->count, sizeof *samples->ms);
    samples->ms[samples->count++] = ms;
    samples->spent_ms += ms * (double)calls;
}

static void close_window(struct sampling *sampling) {
    const bool is_clean = !sampling->sampler->is_watched || disturbance_was_quiet(&sampling->watch);
    for (int64_t i = sampling->window_start; is_clean && i < sampling->all.count; i++) {
        add_sample(&sampling->clean, sampling->all.ms[i], sampling->calls);
        sampling->clean_in_row++;
        sampling->clean_in_row_ms += sampling->all.ms[i] * (double)sampling->calls;
    }
    if (is_clean && sampling->sampler->contention && disturbance_may_probe(&sampling->watch))
        add_sample(&sampling->probes, contention_look(sampling->sampler->contention), 0);
    if (!is_clean) {
        sampling->clean_in_row = 0;
        sampling->clean_in_row_ms = 0;
    }
    sampling->had_quiet_stretch |=
        sampling->clean_in_row >= FEWEST_SAMPLES && sampling->clean_in_row_ms >= SHORTEST_SPAN_MS;
    sampling->window_start = sampling->all.count;
}

// Between the slices of other work, a kernel finds cold caches and busy neighbours. So a few clean
// samples among many disturbed ones are not to be trusted either.
static bool has_enough_clean(const struct sampling *sampling) {
    return (sampling->clean.count && 2 * sampling->clean.spent_ms >= sampling->all.spent_ms) ||
           (sampling->had_quiet_stretch && !sampling->sampler->fixed_runs);
}

static bool is_out_of_time(const struct sampling *sampling) {
    const struct sampler *sampler = sampling->sampler;
    if (sampler->fixed_runs)
        return sampling->all.count == sampler->fixed_runs;
    return sampling->warm_up_ms + sampling->all.spent_ms >= sampler->budget_ms ||
           sampling->all.count == MOST_SAMPLES || is_late(sampler, sampling->start, 1);
}

// Whether more samples would teach nothing: the median is known, or the machine stays busy.
static bool is_concluded(struct sampling *sampling) {
    struct samples *clean = &sampling->clean;
    if (!has_enough_clean(sampling))
        return !sampling->clean_in_row && sampling->all.spent_ms >= WAIT_FOR_QUIET_MS &&
               sampling->all.count >= FEWEST_SAMPLES;
    if (!sampling->slices.is_settled || clean->count < sampling->next_look ||
        clean->spent_ms < SHORTEST_SPAN_MS)
        return false;
    const struct timing timing = statistics_summarize(clean->ms, clean->count);
    sampling->next_look = clean->count + clean->count / 4;
    return statistics_uncertainty(&timing) <= WANTED_UNCERTAINTY;
}

static bool take_samples(struct sampling *sampling) {
    const struct sampler *sampler = sampling->sampler;
    for (bool done = false; !done;) {
        double elapsed_ms = 0;
        if (!sampler->run(sampler->context, sampling->calls, &elapsed_ms))
            return false;
        const double call_ms = elapsed_ms / (double)sampling->calls;
        add_sample(&sampling->all, call_ms, sampling->calls);
        done = is_out_of_time(sampling);
        if (!sampling->slices.is_settled)
            add_to_slices(&sampling->slices, call_ms, sampling->all.spent_ms / sampler->budget_ms);
        if (done || !sampler->is_watched || disturbance_is_due(&sampling->watch)) {
            close_window(sampling);
            done = done || (!sampler->fixed_runs && is_concluded(sampling));
        }
    }
    return true;
}

bool sampler_measure(const struct sampler *sampler, struct timing *timing) {
    struct sampling sampling = {
        sampler, clock_now_ns(), 1, .next_look = FEWEST_SAMPLES,
        .slices = {.open_least_ms = (double)INFINITY,
                   .is_settled = !sampler->seeks_least || sampler->fixed_runs}};
    if (!sampler->is_warm && !warm_up(sampler, &sampling.calls, &sampling.warm_up_ms))
        return false;
    if (sampler->is_watched)
        disturbance_open(&sampling.watch);
    const bool ok = take_samples(&sampling);
    if (ok) {
        const bool is_clean = has_enough_clean(&sampling);
        const struct samples *used =
            is_clean && !sampler->fixed_runs ? &sampling.clean : &sampling.all;
        *timing = statistics_summarize(used->ms, used->count);
        timing->calls_per_sample = sampling.calls;
        timing->is_disturbed =
            !is_clean || (sampler->is_watched && disturbance_was_stolen(&sampling.watch));
        if (sampling.probes.count)
            timing->contention =
                statistics_summarize(sampling.probes.ms, sampling.probes.count).median_ms;
    }
    disturbance_close(&sampling.watch);
    free(sampling.all.ms);
    free(sampling.clean.ms);
    free(sampling.probes.ms);
    return ok;
}
