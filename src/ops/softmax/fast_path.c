// The fast path of softmax. It finishes a few rows at a time while they are in the cache, and takes
// each exponential once.
#include "base/number.h"
#include "base/vector_math.h"
#include "ops/softmax/rows.h"

// With fewer rows, the audit would sum most of them again.
enum { MANY_ROWS = 4096 };

// exp of less is 0 for all that f32 can tell, and would take the library's slow way.
#define LEAST_EXPONENT (-700.0)

VECTORIZED static void exponentials(const double *restrict values, int64_t count, double maximum,
                                    double *restrict results) {
    for (int64_t i = 0; i < count; i++)
        results[i] = greater(LEAST_EXPONENT, values[i] - maximum);
    for (int64_t i = 0; i < count; i++)
        results[i] = exp(results[i]);
    for (int64_t i = 0; i < count; i++)
        results[i] = values[i] - maximum < LEAST_EXPONENT ? 0 : results[i];
}

void softmax_exponentials(const double *values, int64_t count, double maximum, double *results) {
    for (int64_t i = 0; i < count; i += RUN_LENGTH)
        exponentials(values + i, number_min(RUN_LENGTH, count - i), maximum, results + i);
}

// In these two, `values` comes with the row of src or dst, and `errors` with that of diff_dst.
VECTORIZED static void finish_forward(const struct softmax *restrict softmax, struct row row,
                                      const double *restrict terms, double *restrict values,
                                      double *restrict errors) {
    for (int64_t i = 0; softmax->is_log && i < softmax->rows.length; i++) {
        const struct output y = softmax_log(softmax, row, row.maximum - values[i]);
        values[i] = y.value;
        errors[i] = y.error;
    }
    for (int64_t i = 0; !softmax->is_log && i < softmax->rows.length; i++) {
        const struct output y = softmax_plain(softmax, row, row.maximum - values[i], terms[i]);
        values[i] = y.value;
        errors[i] = y.error;
    }
}

VECTORIZED static void finish_backward(const struct softmax *restrict softmax, struct row row,
                                       const double *restrict terms, double *restrict values,
                                       double *restrict errors) {
    for (int64_t i = 0; softmax->is_log && i < softmax->rows.length; i++) {
        const struct output dx = softmax_log_gradient(softmax, row, values[i], terms[i], errors[i]);
        values[i] = dx.value;
        errors[i] = dx.error;
    }
    for (int64_t i = 0; !softmax->is_log && i < softmax->rows.length; i++) {
        const struct output dx = softmax_plain_gradient(row, values[i], errors[i]);
        values[i] = dx.value;
        errors[i] = dx.error;
    }
}

static void evaluate_row(const struct softmax *softmax, int64_t index, double *terms,
                         double *values, double *errors) {
    const int64_t length = softmax->rows.length;
    const struct row row = softmax_sum_row(softmax, values, errors, terms);
    if (softmax->rows.count < MANY_ROWS)
        softmax_keep_row(softmax, index, row);
    if (softmax->incoming) {
        if (softmax->is_log)
            softmax_exponentials(values, length, 0, terms);
        finish_backward(softmax, row, terms, values, errors);
    } else if (isinf(row.error)) {
        vector_fill(values, length, 0);
        vector_fill(errors, length, softmax_undefined(softmax, row).error);
    } else {
        finish_forward(softmax, row, terms, values, errors);
    }
}

static void pass_on(const struct rows *rows, struct row_block block, const double *values,
                    const double *errors, core_sink *sink, void *context) {
    const int64_t start = rows_start(rows, block.first);
    const int64_t total = block.count * rows->length;
    for (int64_t i = 0; rows->stride == 1 && i < total; i += RUN_LENGTH)
        sink(context, start + i, number_min(RUN_LENGTH, total - i), values + i, errors + i);
    for (int64_t i = 0; rows->stride > 1 && i < rows->length; i++) {
        double run_values[RUN_LENGTH];
        double run_errors[RUN_LENGTH];
        for (int64_t row = 0; row < block.count; row++) {
            run_values[row] = values[row * block.pitch + i];
            run_errors[row] = errors[row * block.pitch + i];
        }
        sink(context, start + i * rows->stride, block.count, run_values, run_errors);
    }
}

struct work {
    const struct softmax *softmax;
    core_sink *sink;
    void *context;
};

// The audit sums such rows again, so they must be many.
static bool suits_lanes(const struct softmax *softmax, struct row_block block) {
    const struct rows *rows = &softmax->rows;
    const bool are_short = rows->length <= 48 && block.count * rows->length <= MOST_IN_SHORT_ROWS;
    return !softmax->incoming && (rows->stride > 1 || are_short) && block.count >= 8 &&
           rows->count >= MANY_ROWS / 8;
}

static void evaluate_block(const void *context, struct row_block block, double *values) {
    const struct work *work = context;
    const struct softmax *softmax = work->softmax;
    const bool has_lanes = suits_lanes(softmax, block);
    if (has_lanes && softmax->rows.stride > 1 &&
        softmax_pass_side_by_side(softmax, block, values, work->sink, work->context))
        return;
    double *errors = values + block.count * block.pitch;
    double *terms = errors + block.count * block.pitch;
    rows_load_block(&softmax->rows, softmax->data, block, values);
    if (softmax->incoming)
        rows_load_block(&softmax->rows, softmax->incoming, block, errors);
    const bool is_done = has_lanes && softmax->rows.stride == 1 &&
                         softmax_evaluate_short_rows(softmax, block.count, values, errors);
    for (int64_t i = 0; !is_done && i < block.count; i++)
        evaluate_row(softmax, block.first + i, terms, values + i * block.pitch,
                     errors + i * block.pitch);
    pass_on(&softmax->rows, block, values, errors, work->sink, work->context);
}

bool softmax_fast_path(const void *core, core_sink *sink, void *context) {
    const struct softmax *softmax = core;
    if (softmax->mistake)
        return false;
    rows_visit_blocks(&softmax->rows, evaluate_block, &(struct work){softmax, sink, context});
    return true;
}
