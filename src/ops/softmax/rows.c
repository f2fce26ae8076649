#include "ops/softmax/rows.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "ref/row_sum.h"

enum { ROW_UNKNOWN, ROW_BEING_SUMMED, ROW_KNOWN };

// A kernel may round at the size of the maximum, as exp(x - logsumexp) and a fused x log2(e) do.
// Past 2^15 that would leave nothing to judge.
static double shift_error(double maximum) {
    return 2 * ROUNDOFF * lesser(fabs(maximum), 0x1p15);
}

static int64_t summed_length(const struct softmax *softmax) {
    return softmax->rows.length - (softmax->mistake == SOFTMAX_LOSES_LAST);
}

// NaN if the row has one.
VECTORIZED static double maximum_of(const double *logits, int64_t length) {
    double maximum = -(double)INFINITY;
    int64_t nans = 0;
#pragma omp simd reduction(max : maximum) reduction(+ : nans)
    for (int64_t i = 0; i < length; i++) {
        maximum = greater(logits[i], maximum);
        nans += logits[i] != logits[i];
    }
    return nans ? (double)NAN : maximum;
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

// What a sum inherits from its exponentials, and what its additions may lose in the worst case.
struct losses {
    double inherited, worst;
};

// An addition loses at most its term, and at most the last bit of the sum.
VECTORIZED static void list_losses(const double *logits, const double *terms, int64_t count,
                                   double maximum, double last_bit, double *restrict inherited,
                                   double *restrict worst) {
    for (int64_t i = 0; i < count; i++) {
        const double error = terms[i] * softmax_exp_error(maximum - logits[i]);
        inherited[i] = terms[i] > 0 ? error : 0;
        worst[i] = 2 * lesser(terms[i], last_bit);
    }
}

static struct losses losses_of(const double *logits, const double *terms, int64_t count,
                               double maximum, double last_bit) {
    struct losses losses = {0};
    for (int64_t first = 0; first < count; first += RUN_LENGTH) {
        const int64_t length = number_min(RUN_LENGTH, count - first);
        double inherited[RUN_LENGTH];
        double worst[RUN_LENGTH];
        list_losses(logits + first, terms + first, length, maximum, last_bit, inherited, worst);
        losses.inherited += row_sum_plain(inherited, length);
        losses.worst += row_sum_plain(worst, length);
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
    const struct row_sum sum = row_sum_of(terms, length, softmax->accumulator);
    const struct losses losses = losses_of(logits, terms, length, row.maximum, u * sum.value);
    const double likely = 4 * u * sqrt((double)length) * sum.value + sum.drift;
    const double lost = softmax->is_structured ? losses.worst : lesser(losses.worst, likely);
    row.sum = sum.value;
    row.log_sum = log(sum.value);
    if (sum.value > 0)
        row.error = shift_error(row.maximum) + (losses.inherited + lost) / sum.value;
    if (u == ROUNDOFF && !approximation_exists(softmax->functions))
        return row;
    // A declared error is too large for the first order of 1 / (1 - error).
    row.error +=
        softmax->functions.relative + softmax->functions.absolute * (double)length / sum.value;
    row.error = row.error < 0.75 ? row.error / (1 - row.error) : (double)INFINITY;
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
