#include "measure/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_samples(const void *a, const void *b) {
    const double first = *(const double *)a;
    const double second = *(const double *)b;
    return (first > second) - (first < second);
}

// How many samples lie below the interval. The number below the true median is binomial whatever
// the distribution is, so this is the most for which that tail holds no more than 2.5%.
static int64_t samples_outside(int64_t count) {
    const double n = (double)count;
    if (count > 1000)
        return (int64_t)floor((n - 1.96 * sqrt(n)) / 2) - 1;
    double probability = pow(0.5, n);
    double tail = probability;
    int64_t outside = 0;
    for (;; outside++) {
        probability *= (n - (double)outside) / (double)(outside + 1);
        tail += probability;
        if (tail > 0.025)
            return outside;
    }
}

struct timing statistics_summarize(double *samples_ms, int64_t count) {
    qsort(samples_ms, (size_t)count, sizeof *samples_ms, compare_samples);
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += samples_ms[i];
    const int64_t outside = samples_outside(count);
    return (struct timing){
        .samples = count,
        .calls_per_sample = 1,
        .median_ms = (samples_ms[(count - 1) / 2] + samples_ms[count / 2]) / 2,
        .low_ms = samples_ms[outside],
        .high_ms = samples_ms[count - 1 - outside],
        .min_ms = samples_ms[0],
        .mean_ms = sum / (double)count,
        .max_ms = samples_ms[count - 1],
    };
}

double statistics_uncertainty(const struct timing *timing) {
    const double reach =
        fmax(timing->median_ms - timing->low_ms, timing->high_ms - timing->median_ms);
    return reach > 0 ? reach / timing->median_ms : 0;
}

bool statistics_is_better(const struct timing *a, const struct timing *b) {
    return a->samples &&
           (a->is_disturbed != b->is_disturbed ? b->is_disturbed : a->median_ms < b->median_ms);
}
