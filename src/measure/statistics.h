// What a set of timing samples says about a kernel.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Times are for one call.
struct timing {
    int64_t samples; // 0 if the case was not timed
    int64_t calls_per_sample;
    double median_ms;
    double low_ms, high_ms; // the median's 95% interval; the whole range with under six samples
    double min_ms, mean_ms, max_ms;
    bool is_disturbed; // other work took the cores, so the times are too long
    double contention; // the median of contention_probe among the samples; 0 if it is unknown
};

// Sorts the samples, of which there must be at least one.
struct timing statistics_summarize(double *samples_ms, int64_t count);

// How far the interval reaches from the median on its wider side, as a share of the median.
double statistics_uncertainty(const struct timing *timing);

// Whether `a` is the better of two measurements of one kernel: the undisturbed, or else the faster.
bool statistics_is_better(const struct timing *a, const struct timing *b);
