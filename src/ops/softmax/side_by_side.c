// The fast path of a forward softmax whose rows lie side by side, or are short. Each row has a lane
// of the vectors, so that a short row costs no more than its elements.
#include "base/vector_math.h"
#include "ops/softmax/rows.h"

// The parts of a `struct row` and of its `struct losses`, for each row of a block.
struct row_lanes {
    LINE_ALIGNED double maximum[RUN_LENGTH], sum[RUN_LENGTH], log_sum[RUN_LENGTH],
        error[RUN_LENGTH];
    double inherited[RUN_LENGTH], worst[RUN_LENGTH], drift[RUN_LENGTH];
};

// Returns whether every maximum is finite.
VECTORIZED static bool find_maxima(const double *logits, int64_t length, int64_t count,
                                   struct row_lanes *restrict rows) {
    int64_t undefined = 0;
    for (int64_t i = 0; i < count; i++)
        rows->maximum[i] = logits[i];
    for (const double *x = logits; x < logits + length * count; x += count) {
        for (int64_t i = 0; i < count; i++)
            rows->maximum[i] = softmax_greater(x[i], rows->maximum[i]);
    }
    for (int64_t i = 0; i < count; i++)
        undefined += !(fabs(rows->maximum[i]) < (double)INFINITY);
    return !undefined;
}

// Takes the maximum off the logits.
VECTORIZED static void sum_rows(const struct softmax *restrict softmax, int64_t count,
                                double *restrict logits, double *restrict terms,
                                struct row_lanes *restrict rows) {
    const int64_t total = softmax->rows.length * count;
    for (int64_t i = 0; i < count; i++)
        rows->sum[i] = rows->inherited[i] = rows->worst[i] = rows->drift[i] = 0;
    for (int64_t at = 0; at < total; at += count) {
        for (int64_t i = 0; i < count; i++)
            logits[at + i] -= rows->maximum[i];
        softmax_exponentials(logits + at, count, 0, terms + at);
        for (int64_t i = 0; i < count; i++) {
            rows->sum[i] += terms[at + i];
            rows->inherited[i] += softmax_inherited(-logits[at + i], terms[at + i]);
        }
    }
    for (int64_t at = 0; at < total; at += count) {
        for (int64_t i = 0; i < count; i++) {
            const double last_bit = softmax->accumulator.roundoff * rows->sum[i];
            rows->worst[i] += softmax_lost(terms[at + i], last_bit);
            rows->drift[i] += row_sum_drift(terms[at + i], last_bit);
        }
    }
    for (int64_t i = 0; i < count; i++)
        rows->log_sum[i] = log(rows->sum[i]);
    for (int64_t i = 0; i < count; i++)
        rows->error[i] =
            softmax_sum_error(softmax, rows->maximum[i], rows->sum[i],
                              (struct losses){rows->inherited[i], rows->worst[i], rows->drift[i]});
}

// Turns one element of each row into its value and its error.
VECTORIZED static void finish(const struct softmax *restrict softmax,
                              const struct row_lanes *restrict rows, int64_t count,
                              double *restrict values, double *restrict errors) {
    for (int64_t i = 0; softmax->is_log && i < count; i++) {
        const struct row row = {.log_sum = rows->log_sum[i], .error = rows->error[i]};
        const struct output y = softmax_log(softmax, row, -values[i]);
        values[i] = y.value;
        errors[i] = y.error;
    }
    for (int64_t i = 0; !softmax->is_log && i < count; i++) {
        const struct row row = {.sum = rows->sum[i], .error = rows->error[i]};
        const struct output y = softmax_plain(softmax, row, -values[i], errors[i]);
        values[i] = y.value;
        errors[i] = y.error;
    }
}

// Both arrays have the first element of every row, then the second, and so on. False if a row has
// no defined result.
static bool evaluate(const struct softmax *softmax, int64_t count, double *values, double *errors) {
    struct row_lanes lanes;
    if (!find_maxima(values, softmax->rows.length, count, &lanes))
        return false;
    sum_rows(softmax, count, values, errors, &lanes);
    for (int64_t i = 0; i < count; i++) {
        if (isinf(lanes.error[i]))
            return false;
    }
    for (int64_t i = 0; i < softmax->rows.length; i++)
        finish(softmax, &lanes, count, values + i * count, errors + i * count);
    return true;
}

bool softmax_pass_side_by_side(const struct softmax *softmax, struct row_block block,
                               double *scratch, core_sink *sink, void *context) {
    const struct rows *rows = &softmax->rows;
    const int64_t start = rows_start(rows, block.first);
    const int64_t count = block.count;
    double *errors = scratch + rows->length * count;
    for (int64_t i = 0; i < rows->length; i++) {
        if (i + 2 < rows->length)
            rows_prefetch(softmax->data, start + (i + 2) * rows->stride, count);
        dtype_load(softmax->data->dtype, softmax->data->data, start + i * rows->stride, 1, count,
                   scratch + i * count);
    }
    if (!evaluate(softmax, count, scratch, errors))
        return false;
    for (int64_t i = 0; i < rows->length; i++)
        sink(context, start + i * rows->stride, count, scratch + i * count, errors + i * count);
    return true;
}

static void transpose(const double *from, int64_t rows, int64_t columns, double *restrict to) {
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++)
            to[column * rows + row] = from[row * columns + column];
    }
}

bool softmax_evaluate_short_rows(const struct softmax *softmax, int64_t count, double *values,
                                 double *errors) {
    const int64_t length = softmax->rows.length;
    LINE_ALIGNED double lanes[2][MOST_IN_SHORT_ROWS] = {{0}};
    transpose(values, count, length, lanes[0]);
    if (!evaluate(softmax, count, lanes[0], lanes[1]))
        return false;
    transpose(lanes[0], length, count, values);
    transpose(lanes[1], length, count, errors);
    return true;
}
