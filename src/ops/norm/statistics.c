#include "ops/norm/statistics.h"

#include "base/vector.h"
#include "ref/row_sum.h"

// The terms of a narrow type repeat, so that their roundings do not cancel.
static bool is_structured(const struct norm *norm) {
    return norm->operands->structured || dtype_info(norm->src->dtype)->bits < 32;
}

int64_t statistics_summed(const struct norm *norm, const struct sets *sets, int losing_last) {
    if (norm->mistake == NORM_LAST_IMAGE_LOST && sets->length > sets->run)
        return sets->length - sets->run;
    return sets->length - (losing_last && norm->mistake == losing_last);
}

// An exact sum has no error, but Welford's running mean is still rounded at every step.
static struct estimate mean_of(const struct norm *norm, const double *values) {
    const struct sets *rows = &norm->geometry.rows;
    if (norm->is_rms && norm->mistake != NORM_RMS_SUBTRACTS_MEAN)
        return (struct estimate){0, 0};
    const struct row_sum sum =
        row_sum_of(values, statistics_summed(norm, rows, NORM_MEAN_LOSES_LAST), norm->accumulator);
    const double running = norm->accumulator.roundoff *
                           (1.5 * sqrt((double)rows->length) * fabs(sum.value) + 4 * sum.magnitude);
    const bool is_exact = sum.is_exact && !norm->operands->structured;
    return statistics_divided(
        sum.value, is_exact ? running : row_sum_error(&sum, is_structured(norm)), rows->length);
}

VECTORIZED static void square_distances(const double *restrict values, int64_t count, double center,
                                        double *restrict squares) {
    for (int64_t i = 0; i < count; i++)
        squares[i] = (values[i] - center) * (values[i] - center);
}

void statistics_square_distances(const double *values, int64_t count, double center,
                                 double *squares) {
    square_distances(values, count, center, squares);
}

// Squares whose sum would be exact still get the bound for random terms, since a kernel's own mean
// may be off in its last bit. The last term is for Welford's method, whose means are rounded.
static struct estimate variance_of(const struct norm *norm, struct estimate mean,
                                   const double *values, double *squares) {
    const struct sets *rows = &norm->geometry.rows;
    square_distances(values, rows->length, mean.value, squares);
    const struct row_sum sum = row_sum_of(
        squares, statistics_summed(norm, rows, NORM_VARIANCE_LOSES_LAST), norm->accumulator);
    struct estimate variance =
        statistics_divided(sum.value, row_sum_error(&sum, is_structured(norm) && !sum.is_exact),
                           rows->length - (norm->mistake == NORM_DIVIDES_BY_ONE_LESS));
    variance.error +=
        mean.error * mean.error +
        4 * norm->accumulator.roundoff * fabs(mean.value) * sqrt(fabs(variance.value)) +
        norm->accumulator.least;
    return variance;
}

static struct estimate factor_of(const struct norm *norm, struct estimate variance) {
    const int mistake = norm->mistake;
    const double epsilon = mistake == NORM_EPSILON_DROPPED   ? 0
                           : mistake == NORM_EPSILON_TENTH   ? norm->epsilon / 10
                           : mistake == NORM_EPSILON_TENFOLD ? norm->epsilon * 10
                           : mistake == NORM_EPSILON_FIXED   ? (double)1e-5F
                                                             : norm->epsilon;
    const double square = mistake == NORM_EPSILON_OUTSIDE ? pow(sqrt(variance.value) + epsilon, 2)
                                                          : variance.value + epsilon;
    // Nothing can be said where f32 cannot hold the variance, or where that may be all error.
    if (!(square > 2 * variance.error && square > 0x1p-120 &&
          square * (double)norm->geometry.rows.length < 0x1p127))
        return (struct estimate){0, (double)INFINITY};
    const double error = 1 / sqrt(1 - variance.error / square) - 1;
    // The approximate function may be the root, or its reciprocal.
    const double root = sqrt(square);
    const double stated =
        approximation_error(norm->functions, lesser(root, 1 / root)) * greater(root, 1 / root);
    return (struct estimate){1 / root, stated < 1 ? error + (1 + error) * stated / (1 - stated)
                                                  : (double)INFINITY};
}

// The variance with which the kernel has normalised a row: the one that it stored, or else the one
// that fits its dst best. A dst that is NaN stands for a negative one.
static struct estimate variance_of_kernel(const struct norm *norm, int64_t row, double mean,
                                          const double *values, double *results) {
    const struct sets *rows = &norm->geometry.rows;
    const struct tensor *stored = operands_get(norm->operands, PORT_VARIANCE, 0);
    const struct tensor *dst = operands_require(norm->operands, PORT_DST);
    if (stored)
        return (struct estimate){tensor_get(stored, row), 0};
    double products = 0;
    double squares = 0;
    double magnitude = 0;
    sets_load(rows, dst, row, results);
    for (int64_t i = 0; i < rows->length; i++) {
        const int64_t channel = geometry_channel_of(&norm->geometry, sets_index(rows, row, i));
        const double scaled = norm->scale[channel] * (values[i] - mean);
        products += scaled * (results[i] - norm->shift[channel]);
        squares += scaled * scaled;
        magnitude += fabs(scaled * results[i]);
    }
    if (isnan(products))
        return (struct estimate){-2 * norm->epsilon - FLUSHED, 0};
    const double square = pow(squares / products, 2);
    const struct dtype_info *type = dtype_info(norm->operands->problem->dtypes[MAIN_DST]);
    const double rounding = ldexp(1, -type->mantissa_bits) + 8 * ROUNDOFF;
    return (struct estimate){square - norm->epsilon,
                             square * rounding * magnitude / fabs(products)};
}

// The result of mean(x²) - mean² depends on the order of the sum, so it cannot be recomputed. The
// kernel's own variance stands for it, where the mean is large and cancellation could have led
// there.
static void allow_one_pass(const struct norm *norm, int64_t row, double *scratch,
                           struct statistics *of) {
    const int64_t length = norm->geometry.rows.length;
    const double square = of->mean.value * of->mean.value;
    const double reach = 3 * ((double)length + 4) * ROUNDOFF * (square + of->variance.value);
    if (norm->incoming || !(square > 4 * of->variance.value))
        return;
    const struct estimate used =
        variance_of_kernel(norm, row, of->mean.value, scratch, scratch + length);
    if (!(fabs(used.value - of->variance.value) <= reach + used.error))
        return;
    of->variance = used;
    of->factor =
        used.value + norm->epsilon < 0 ? (struct estimate){(double)NAN, 0} : factor_of(norm, used);
}

static struct statistics given_statistics(const struct norm *norm, int64_t row) {
    const struct tensor *mean = operands_get(norm->operands, PORT_MEAN, 0);
    const struct estimate variance = {
        tensor_get(operands_require(norm->operands, PORT_VARIANCE), row)};
    return (struct statistics){
        {mean ? tensor_get(mean, row) : 0}, variance, factor_of(norm, variance)};
}

// `scratch` starts with the row.
static struct statistics own_statistics(const struct norm *norm, int64_t row, double *scratch) {
    struct statistics of;
    of.mean = mean_of(norm, scratch);
    of.variance = variance_of(norm, of.mean, scratch, scratch + norm->geometry.rows.length);
    of.factor = factor_of(norm, of.variance);
    if (norm->mistake == NORM_ONE_PASS)
        allow_one_pass(norm, row, scratch, &of);
    return of;
}

struct statistics statistics_of_forward(const struct norm *norm, int64_t row, double *scratch) {
    if (norm->is_given)
        return given_statistics(norm, row);
    sets_load(&norm->geometry.rows, norm->src, row, scratch);
    return own_statistics(norm, row, scratch);
}

static void find_row(const void *context, int64_t row, double *scratch) {
    const struct norm *norm = context;
    norm->statistics[row] = norm->incoming || norm->is_given ? given_statistics(norm, row)
                                                             : own_statistics(norm, row, scratch);
}

// Rows without elements have no statistics.
void statistics_find(const struct norm *norm) {
    const struct sets *rows = &norm->geometry.rows;
    const struct estimate none = {0, (double)INFINITY};
    for (int64_t row = 0; rows->length == 0 && row < rows->count; row++)
        norm->statistics[row] = (struct statistics){none, none, none};
    if (norm->incoming || norm->is_given)
        sets_visit(rows, find_row, norm);
    else
        sets_read(rows, norm->src, find_row, norm);
}
