#include "ops/softmax/rows.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"

enum { ROW_UNKNOWN, ROW_BEING_SUMMED, ROW_KNOWN };

static int64_t summed_length(const struct softmax *softmax) {
    return softmax->rows.length - (softmax->mistake == SOFTMAX_LOSES_LAST);
}

// NaN if the row has one.
VECTORIZED static double maximum_of(const double *logits, int64_t length) {
    const int64_t whole = length / SUM_LANES * SUM_LANES;
    double maxima[SUM_LANES];
    int64_t nans[SUM_LANES] = {0};
    for (int lane = 0; lane < SUM_LANES; lane++)
        maxima[lane] = -(double)INFINITY;
    for (int64_t start = 0; start < whole; start += SUM_LANES) {
#pragma omp simd
        for (int lane = 0; lane < SUM_LANES; lane++) {
            maxima[lane] = greater(logits[start + lane], maxima[lane]);
            nans[lane] |= logits[start + lane] != logits[start + lane];
        }
    }
    double maximum = -(double)INFINITY;
    int64_t has_nan = 0;
    for (int lane = 0; lane < SUM_LANES; lane++) {
        maximum = greater(maxima[lane], maximum);
        has_nan |= nans[lane];
    }
    for (int64_t i = whole; i < length; i++)
        maximum = softmax_greater(logits[i], maximum);
    return has_nan ? (double)NAN : maximum;
}

// The scalar function audits one of the vector library's results, at a place that varies with the
// data, and does the whole row if they disagree.
static void find_exponentials(const struct softmax *softmax, const double *logits, double maximum,
                              double *results) {
    const int64_t length = softmax->rows.length;
    if (softmax->may_use_vectors) {
        softmax_exponentials(logits, length, maximum, results);
        const int64_t place = (int64_t)(lesser(results[0], 1) * 0x1p24) % length;
        const double audited = exp(logits[place] - maximum);
        if (fabs(results[place] - audited) <= 0x1p-44 * audited + 0x1p-1000)
            return;
    }
    for (int64_t i = 0; i < length; i++)
        results[i] = softmax_exponential(softmax, softmax_distance(softmax, maximum, logits[i]));
}

VECTORIZED static struct losses losses_of(const double *logits, const double *terms, int64_t count,
                                          double maximum, double last_bit) {
    const int64_t whole = count / SUM_LANES * SUM_LANES;
    double inherited[SUM_LANES] = {0};
    double worst[SUM_LANES] = {0};
    double drifts[SUM_LANES] = {0};
    for (int64_t start = 0; start < whole; start += SUM_LANES) {
#pragma omp simd
        for (int lane = 0; lane < SUM_LANES; lane++) {
            const double term = terms[start + lane];
            inherited[lane] += softmax_inherited(maximum - logits[start + lane], term);
            worst[lane] += softmax_lost(term, last_bit);
            drifts[lane] += row_sum_drift(term, last_bit);
        }
    }
    struct losses losses = {row_sum_lanes(inherited), row_sum_lanes(worst), row_sum_lanes(drifts)};
    for (int64_t i = whole; i < count; i++) {
        losses.inherited += softmax_inherited(maximum - logits[i], terms[i]);
        losses.worst += softmax_lost(terms[i], last_bit);
        losses.drift += row_sum_drift(terms[i], last_bit);
    }
    return losses;
}

// A row with a NaN, with plus infinity or with nothing but minus infinity has no defined result.
static struct row sum_forward(const struct softmax *softmax, const double *logits, double *terms) {
    const int64_t length = summed_length(softmax);
    const double u = softmax->accumulator.roundoff;
    struct row row = {maximum_of(logits, softmax->rows.length), .error = (double)INFINITY};
    if (!isfinite(row.maximum))
        return row;
    find_exponentials(softmax, logits, row.maximum, terms);
    row.sum = row_sum_plain(terms, length);
    row.log_sum = log(row.sum);
    if (row.sum > 0)
        row.error = softmax_sum_error(softmax, row.maximum, row.sum,
                                      losses_of(logits, terms, length, row.maximum, u * row.sum));
    return row;
}

VECTORIZED static void multiply(const double *a, const double *b, int64_t count, double *products) {
    for (int64_t i = 0; i < count; i++)
        products[i] = a[i] * b[i];
}

struct row softmax_sum_row(const struct softmax *softmax, const double *data,
                           const double *incoming, double *terms) {
    if (!softmax->incoming)
        return sum_forward(softmax, data, terms);
    if (!softmax->is_log)
        multiply(data, incoming, softmax->rows.length, terms);
    const struct row_sum sum = row_sum_of(softmax->is_log ? incoming : terms,
                                          summed_length(softmax), softmax->accumulator);
    return (struct row){.sum = sum.value, .error = row_sum_error(&sum, softmax->is_structured)};
}

static bool claim(const struct softmax *softmax, int64_t index) {
    char state = ROW_UNKNOWN;
    return atomic_load(&softmax->states[index]) == state &&
           atomic_compare_exchange_strong(&softmax->states[index], &state, ROW_BEING_SUMMED);
}

static void publish(const struct softmax *softmax, int64_t index, struct row row) {
    softmax->of_row[index] = row;
    atomic_store_explicit(&softmax->states[index], ROW_KNOWN, memory_order_release);
}

const struct row *softmax_row(const struct softmax *softmax, int64_t index) {
    if (claim(softmax, index)) {
        double *data = memory_resize(NULL, 2 * (size_t)softmax->rows.length, sizeof *data);
        double *other = data + softmax->rows.length;
        rows_load(&softmax->rows, softmax->data, index, data);
        if (softmax->incoming)
            rows_load(&softmax->rows, softmax->incoming, index, other);
        publish(softmax, index,
                softmax_sum_row(softmax, data, other, softmax->incoming ? data : other));
        free(data);
    }
    while (atomic_load(&softmax->states[index]) != ROW_KNOWN)
        sched_yield();
    return &softmax->of_row[index];
}

void softmax_keep_row(const struct softmax *softmax, int64_t index, struct row row) {
    if (claim(softmax, index))
        publish(softmax, index, row);
}
