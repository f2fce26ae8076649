// The references of the normalisations and of their gradients. docs/checking.md states the bounds.
#include <math.h>

#include "ops/lnorm/lnorm.h"
#include "ref/references.h"
#include "ref/row_sum.h"

#define FLUSHED 0x1p-125 // a value below this may be flushed to zero

// What the outputs of a case share.
struct lnorm {
    const struct operands *operands; // only while the references are built
    const struct tensor *src, *incoming;
    const struct tensor *scale, *shift; // each may be NULL
    struct rows rows;
    bool is_rms, is_given;
    bool is_structured;
    int mistake;
    double epsilon;

    // One for each row. The factor is 1 / sqrt(variance + epsilon), and its error is relative.
    struct estimate *mean, *variance, *factor;
    // In a backward pass, the means of g and of g z, where g = scale dy and z is normalised src.
    struct estimate *gradient_mean, *projection;
    // One for each channel.
    struct estimate *diff_scale, *diff_shift;

    struct estimate storage[];
};

static double scale_at(const struct lnorm *lnorm, int64_t channel) {
    return lnorm->scale ? tensor_get(lnorm->scale, channel) : 1;
}

// A division may be a product with a rounded reciprocal.
static struct estimate divided(double sum, double error, int64_t count) {
    const double value = sum / (double)count;
    return (struct estimate){value, error / (double)count + 2 * ROUNDOFF * fabs(value) + FLUSHED};
}

// An exact sum has no error, but Welford's running mean is still rounded at every step.
static struct estimate mean_of(const struct lnorm *lnorm, const double *values) {
    const int64_t length = lnorm->rows.length;
    if (lnorm->is_rms && lnorm->mistake != LNORM_RMS_SUBTRACTS_MEAN)
        return (struct estimate){0, 0};
    const struct row_sum sum =
        row_sum_of(values, length - (lnorm->mistake == LNORM_MEAN_LOSES_LAST));
    const double running =
        ROUNDOFF * (1.5 * sqrt((double)length) * fabs(sum.value) + 4 * sum.magnitude);
    const bool is_exact = sum.is_exact && !lnorm->operands->structured;
    return divided(sum.value, is_exact ? running : row_sum_error(&sum, lnorm->is_structured),
                   length);
}

// Squares whose sum would be exact still get the bound for random terms, since a kernel's own mean
// may be off in its last bit. The last term is for Welford's method, whose means are rounded.
static struct estimate variance_of(const struct lnorm *lnorm, struct estimate mean,
                                   double *values) {
    const int64_t length = lnorm->rows.length;
    for (int64_t i = 0; i < length; i++)
        values[i] = (values[i] - mean.value) * (values[i] - mean.value);
    const struct row_sum sum =
        row_sum_of(values, length - (lnorm->mistake == LNORM_VARIANCE_LOSES_LAST));
    struct estimate variance =
        divided(sum.value, row_sum_error(&sum, lnorm->is_structured && !sum.is_exact),
                length - (lnorm->mistake == LNORM_DIVIDES_BY_ONE_LESS));
    variance.error +=
        mean.error * mean.error + 4 * ROUNDOFF * fabs(mean.value) * sqrt(fabs(variance.value));
    return variance;
}

static struct estimate factor_of(const struct lnorm *lnorm, struct estimate variance) {
    const int mistake = lnorm->mistake;
    const double epsilon = mistake == LNORM_EPSILON_DROPPED   ? 0
                           : mistake == LNORM_EPSILON_TENTH   ? lnorm->epsilon / 10
                           : mistake == LNORM_EPSILON_TENFOLD ? lnorm->epsilon * 10
                                                              : lnorm->epsilon;
    const double square = mistake == LNORM_EPSILON_OUTSIDE ? pow(sqrt(variance.value) + epsilon, 2)
                                                           : variance.value + epsilon;
    // Nothing can be said where f32 cannot hold the variance, or where that may be all error.
    if (!(square > 2 * variance.error && square > 0x1p-120 &&
          square * (double)lnorm->rows.length < 0x1p127))
        return (struct estimate){0, (double)INFINITY};
    return (struct estimate){1 / sqrt(square), 1 / sqrt(1 - variance.error / square) - 1};
}

static void find_statistics(const void *context, int64_t row, double *values) {
    const struct lnorm *lnorm = context;
    const struct tensor *mean = operands_get(lnorm->operands, PORT_MEAN, 0);
    if (lnorm->is_given || lnorm->incoming) {
        lnorm->mean[row] = (struct estimate){mean ? tensor_get(mean, row) : 0, 0};
        lnorm->variance[row] =
            (struct estimate){tensor_get(operands_require(lnorm->operands, PORT_VARIANCE), row), 0};
    } else {
        rows_load(&lnorm->rows, lnorm->src, row, values);
        lnorm->mean[row] = mean_of(lnorm, values);
        lnorm->variance[row] = variance_of(lnorm, lnorm->mean[row], values);
    }
    lnorm->factor[row] = factor_of(lnorm, lnorm->variance[row]);
}

static double normalised(const struct lnorm *lnorm, int64_t row, int64_t index) {
    return (tensor_get(lnorm->src, index) - lnorm->mean[row].value) * lnorm->factor[row].value;
}

static bool is_unjudged(const struct lnorm *lnorm, int64_t row, double *value, double *error) {
    *value = 0;
    *error = (double)INFINITY;
    return isinf(lnorm->factor[row].error);
}

// The error of a normalised value in a kernel that scales a given mean apart from src, and so
// rounds at the size of the mean.
static double offset_error(const struct lnorm *lnorm, int64_t row) {
    return (2 * ROUNDOFF * fabs(lnorm->mean[row].value) + FLUSHED) * lnorm->factor[row].value +
           FLUSHED;
}

// The specification of one output of a forward pass.
static void forward_element(const struct lnorm *lnorm, int64_t index, double *value,
                            double *error) {
    const int64_t row = index / lnorm->rows.length;
    const int64_t channel = index % lnorm->rows.length;
    if (is_unjudged(lnorm, row, value, error))
        return;
    const struct estimate mean = lnorm->mean[row];
    const struct estimate factor = lnorm->factor[row];
    const double z = normalised(lnorm, row, index);
    const double scale = scale_at(lnorm, channel);
    const double shift = lnorm->shift ? tensor_get(lnorm->shift, channel) : 0;
    *value = scale * z + shift;
    *error =
        fabs(scale) * (offset_error(lnorm, row) + mean.error * factor.value * (1 + factor.error) +
                       fabs(z) * (factor.error + 6 * ROUNDOFF)) +
        2 * ROUNDOFF * (fabs(shift) + fabs(*value)) + FLUSHED;
}

// Given statistics are constants, so nothing flows back through them. RMS has no mean to flow
// through.
static void sum_gradients(const void *context, int64_t row, double *terms) {
    const struct lnorm *lnorm = context;
    const int64_t length = lnorm->rows.length;
    lnorm->gradient_mean[row] = lnorm->projection[row] = (struct estimate){0, 0};
    if (lnorm->is_given)
        return;
    rows_load(&lnorm->rows, lnorm->incoming, row, terms);
    for (int64_t i = 0; i < length; i++)
        terms[i] *= scale_at(lnorm, i);
    struct row_sum sum = row_sum_of(terms, length - (lnorm->mistake == LNORM_MEAN_LOSES_LAST));
    const struct estimate mean =
        divided(sum.value, row_sum_error(&sum, lnorm->is_structured), length);
    if (!lnorm->is_rms || lnorm->mistake == LNORM_RMS_SUBTRACTS_MEAN)
        lnorm->gradient_mean[row] = mean;
    for (int64_t i = 0; i < length; i++)
        terms[i] *= normalised(lnorm, row, row * length + i);
    sum = row_sum_of(terms, length - (lnorm->mistake == LNORM_VARIANCE_LOSES_LAST));
    lnorm->projection[row] = divided(sum.value, row_sum_error(&sum, lnorm->is_structured),
                                     length - (lnorm->mistake == LNORM_DIVIDES_BY_ONE_LESS));
    // A kernel may sum g src, and subtract mean times the sum of g afterwards.
    lnorm->projection[row].error +=
        2 * mean.error * fabs(lnorm->mean[row].value) * lnorm->factor[row].value;
}

// The specification of one element of diff_src.
static void backward_element(const struct lnorm *lnorm, int64_t index, double *value,
                             double *error) {
    const int64_t row = index / lnorm->rows.length;
    if (is_unjudged(lnorm, row, value, error))
        return;
    const struct estimate mean = lnorm->gradient_mean[row];
    const struct estimate projection = lnorm->projection[row];
    const double factor = lnorm->factor[row].value;
    const double z = normalised(lnorm, row, index);
    const double g =
        scale_at(lnorm, index % lnorm->rows.length) * tensor_get(lnorm->incoming, index);
    *value = factor * (g - mean.value - z * projection.value);
    *error =
        factor * (mean.error + fabs(z) * projection.error +
                  2 * offset_error(lnorm, row) * fabs(projection.value) +
                  8 * ROUNDOFF * (fabs(g) + fabs(mean.value) + 2 * fabs(z * projection.value))) +
        FLUSHED;
}

// The specification of diff_scale and diff_shift. A term of diff_scale has the roundings of z in
// it.
static void sum_channel(const void *context, int64_t channel, double *terms) {
    const struct lnorm *lnorm = context;
    const struct rows channels = {lnorm->rows.length, lnorm->rows.count, lnorm->rows.length};
    bool is_judged = true;
    rows_load(&channels, lnorm->incoming, channel, terms);
    struct row_sum sum = row_sum_of(terms, channels.length);
    lnorm->diff_shift[channel] =
        (struct estimate){sum.value, sum.is_exact ? 0 : row_sum_error(&sum, lnorm->is_structured)};
    double inherited = 0;
    for (int64_t row = 0; row < channels.length; row++) {
        inherited += fabs(terms[row]) * offset_error(lnorm, row);
        terms[row] *= normalised(lnorm, row, row * channels.stride + channel);
        is_judged &= !isinf(lnorm->factor[row].error);
    }
    sum = row_sum_of(terms, channels.length);
    const double error = row_sum_error(&sum, lnorm->is_structured) + 4 * ROUNDOFF * sum.magnitude +
                         inherited + FLUSHED;
    lnorm->diff_scale[channel] = (struct estimate){sum.value, is_judged ? error : (double)INFINITY};
}

// One output: results that are there already, or else dst or diff_src.
struct output {
    const struct lnorm *lnorm;
    const struct estimate *results;
};

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct output *output = core;
    if (output->results) {
        *value = output->results[index].value;
        *error = output->results[index].error;
    } else {
        (output->lnorm->incoming ? backward_element : forward_element)(output->lnorm, index, value,
                                                                       error);
    }
}

// NULL if the case has no such output.
static struct reference *add_output(struct references *references, const struct lnorm *lnorm,
                                    const char *port, const struct estimate *results) {
    static const struct core_type type = {.element = element};
    const struct argument *argument = signature_get(references->signature, port, 0);
    if (!argument || !argument->is_output)
        return NULL;
    struct reference *reference = references_add(references, port, 0);
    struct output *output =
        reference_start(reference, &type, sizeof *output, operands_require(lnorm->operands, port));
    *output = (struct output){lnorm, results};
    return reference;
}

static struct lnorm *start(const struct operands *operands, struct references *references) {
    const struct problem *problem = operands->problem;
    const struct rows rows = lnorm_rows(problem);
    const int64_t count = 5 * rows.count + 2 * rows.length;
    struct lnorm *lnorm =
        references_share(references, sizeof *lnorm + (size_t)count * sizeof *lnorm->storage);
    if (!lnorm)
        return NULL;
    const struct tensor *src = operands_require(operands, PORT_SRC);
    *lnorm = (struct lnorm){
        .operands = operands,
        .src = src,
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .scale = operands_get(operands, PORT_GAMMA, 0),
        .shift = operands_get(operands, PORT_BETA, 0),
        .rows = rows,
        .is_rms = lnorm_has(problem, LNORM_RMS),
        .is_given = lnorm_has(problem, LNORM_GIVEN_STATISTICS),
        .is_structured = operands->structured ||
                         (problem_is_forward(problem) && dtype_info(src->dtype)->bits < 32),
        .mistake = operands->mistake,
        .epsilon = (double)lnorm_params(problem)->epsilon,
        .mean = lnorm->storage,
        .variance = lnorm->storage + rows.count,
        .factor = lnorm->storage + 2 * rows.count,
        .gradient_mean = lnorm->storage + 3 * rows.count,
        .projection = lnorm->storage + 4 * rows.count,
        .diff_scale = lnorm->storage + 5 * rows.count,
        .diff_shift = lnorm->storage + 5 * rows.count + rows.length,
    };
    // The sums over no rows are 0, and rows without elements have no statistics.
    for (int64_t i = 0; rows.count * rows.length == 0 && i < count; i++)
        lnorm->storage[i] = (struct estimate){0, rows.length ? 0 : (double)INFINITY};
    return lnorm;
}

bool lnorm_reference(const struct operands *operands, struct references *references) {
    const struct lnorm *lnorm = start(operands, references);
    if (!lnorm)
        return false;
    const struct rows *rows = &lnorm->rows;
    rows_visit(rows, find_statistics, lnorm);
    if (lnorm->incoming)
        rows_visit(rows, sum_gradients, lnorm);
    if (operands_get(operands, PORT_DIFF_GAMMA, 0) || operands_get(operands, PORT_DIFF_BETA, 0))
        rows_visit(&(struct rows){rows->length, rows->count, rows->length}, sum_channel, lnorm);
    add_output(references, lnorm, PORT_MEAN, lnorm->mean);
    add_output(references, lnorm, PORT_VARIANCE, lnorm->variance);
    add_output(references, lnorm, PORT_DIFF_GAMMA, lnorm->diff_scale);
    add_output(references, lnorm, PORT_DIFF_BETA, lnorm->diff_shift);

    // oneDNN applies src's scale to the result.
    struct epilogue *epilogue =
        &add_output(references, lnorm, lnorm->incoming ? PORT_DIFF_SRC : PORT_DST, NULL)->epilogue;
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC);
    if (scale)
        epilogue_add_scale(epilogue, scale, &scale->shape);
    epilogue_add_attributes(epilogue, operands);
    return true;
}
