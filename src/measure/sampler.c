#include "measure/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define WARM_UP_MS 10.0
#define SHORTEST_SPAN_MS 50.0 // samples that are all close in time share one machine state
#define WANTED_UNCERTAINTY 0.02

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

bool sampler_measure(const struct sampler *sampler, struct timing *timing) {
    const int64_t start = clock_now_ns();
    int64_t calls = 1;
    double warm_up_ms = 0;
    if (!sampler->is_warm && !warm_up(sampler, &calls, &warm_up_ms))
        return false;

    double *samples = NULL;
    int64_t count = 0;
    int64_t next_look = FEWEST_SAMPLES;
    double spent_ms = 0;
    struct slices slices = {.open_least_ms = (double)INFINITY, .is_settled = !sampler->seeks_least};
    for (bool done = false; !done;) {
        double elapsed_ms = 0;
        if (!sampler->run(sampler->context, calls, &elapsed_ms)) {
            free(samples);
            return false;
        }
        samples = memory_make_room(samples, count, sizeof *samples);
        samples[count++] = elapsed_ms / (double)calls;
        spent_ms += elapsed_ms;
        if (sampler->fixed_runs) {
            done = count == sampler->fixed_runs;
        } else if (warm_up_ms + spent_ms >= sampler->budget_ms || count == MOST_SAMPLES ||
                   is_late(sampler, start, 1)) {
            done = true;
        } else if (!slices.is_settled) {
            add_to_slices(&slices, samples[count - 1], spent_ms / sampler->budget_ms);
        } else if (count >= next_look && spent_ms >= SHORTEST_SPAN_MS) {
            *timing = statistics_summarize(samples, count);
            done = statistics_uncertainty(timing) <= WANTED_UNCERTAINTY;
            next_look = count + count / 4;
        }
    }
    *timing = statistics_summarize(samples, count);
    timing->calls_per_sample = calls;
    free(samples);
    return true;
}
