// The sums of a normalisation's backward pass: over each row for diff_src, and over each channel
// for diff_scale and diff_shift.
#include "base/vector.h"
#include "ops/norm/statistics.h"
#include "ref/row_sum.h"

// A gradient passes where the forward pass had a positive result.
static void pass_relu(const void *context, int64_t row, double *scratch) {
    const struct norm *norm = context;
    const struct sets *rows = &norm->geometry.rows;
    const struct statistics forward = statistics_of_forward(norm, row, scratch);
    const double shift = norm->mistake == NORM_RELU_BEFORE_SHIFT ? 0 : norm->shift[row];
    const bool adds = norm->addend && norm->mistake != NORM_RELU_BEFORE_ADD;
    double *values = scratch;
    double *gradients = scratch + rows->length;
    struct doubt doubt = {0};
    struct tensor passed = norm->passed;
    sets_load(rows, norm->src, row, values);
    sets_load(rows, operands_require(norm->operands, PORT_DIFF_DST), row, gradients);
    for (int64_t i = 0, start = sets_start(rows, row); i < rows->length; start += rows->step) {
        for (int64_t index = start; index < start + rows->run; index++, i++) {
            const struct estimate y = statistics_apply(&forward, values[i], norm->scale[row], shift,
                                                       adds ? tensor_get(norm->addend, index) : 0);
            norm->is_unsure[index] = !(fabs(y.value) > y.error) && gradients[i] != 0;
            if (norm->is_unsure[index]) {
                doubt.sum += fabs(gradients[i]);
                doubt.weighted_sum +=
                    fabs(gradients[i] * statistics_normalised(&norm->statistics[row], values[i]));
            }
            gradients[i] *= y.value > 0;
        }
    }
    sets_store(rows, &passed, row, gradients);
    norm->doubts[row] = doubt;
}

VECTORIZED static void multiply(double *restrict terms, const double *restrict factors,
                                int64_t count) {
    for (int64_t i = 0; i < count; i++)
        terms[i] *= factors[i];
}

VECTORIZED static void multiply_by_normalised(double *restrict terms, const double *restrict values,
                                              int64_t count, struct statistics of) {
    for (int64_t i = 0; i < count; i++)
        terms[i] *= statistics_normalised(&of, values[i]);
}

// Given statistics are constants, so nothing flows back through them. RMS has no mean to flow
// through.
static void sum_row(const void *context, int64_t row, double *terms) {
    const struct norm *norm = context;
    const struct sets *rows = &norm->geometry.rows;
    const struct statistics *of = &norm->statistics[row];
    const bool is_structured = norm->has_structured_gradient;
    double *values = terms + rows->length;
    struct flow *flow = &norm->flows[row];
    *flow = (struct flow){{0}};
    if (norm->is_given)
        return;
    sets_load(rows, norm->incoming, row, terms);
    for (int64_t i = 0, start = sets_start(rows, row); i < rows->length;
         i += rows->run, start += rows->step)
        geometry_spread(&norm->geometry, norm->scale, start, rows->run, values + i);
    multiply(terms, values, rows->length);
    const double scale = fabs(values[0]);
    const struct doubt doubt = norm->doubts ? norm->doubts[row] : (struct doubt){0};

    struct row_sum sum =
        row_sum_of(terms, statistics_summed(norm, rows, NORM_MEAN_LOSES_LAST), norm->accumulator);
    const struct estimate mean =
        statistics_divided(sum.value, row_sum_error(&sum, is_structured), rows->length);
    if (!norm->is_rms || norm->mistake == NORM_RMS_SUBTRACTS_MEAN)
        flow->mean =
            (struct estimate){mean.value, mean.error + scale * doubt.sum / (double)rows->length};

    sets_load(rows, norm->src, row, values);
    multiply_by_normalised(terms, values, rows->length, *of);
    sum = row_sum_of(terms, statistics_summed(norm, rows, NORM_VARIANCE_LOSES_LAST),
                     norm->accumulator);
    flow->projection = statistics_divided(
        sum.value, row_sum_error(&sum, is_structured) + scale * doubt.weighted_sum,
        rows->length - (norm->mistake == NORM_DIVIDES_BY_ONE_LESS));
    // A kernel may sum g src, and subtract mean times the sum of g afterwards.
    flow->projection.error += 2 * mean.error * fabs(of->mean.value) * of->factor.value;
}

// The specification of diff_scale and diff_shift. A term of diff_scale has the roundings of z in
// it.
static void sum_channel(const void *context, int64_t channel, double *terms) {
    const struct norm *norm = context;
    const struct sets *rows = &norm->geometry.rows;
    const struct sets channels = geometry_channels(&norm->geometry);
    const bool is_structured = norm->has_structured_gradient;
    const int64_t summed = statistics_summed(norm, &channels, 0);
    const struct doubt doubt = norm->doubts ? norm->doubts[channel] : (struct doubt){0};
    double *values = terms + channels.length;
    sets_load(&channels, norm->incoming, channel, terms);
    struct row_sum sum = row_sum_of(terms, summed, norm->accumulator);
    norm->diff_shift[channel] = (struct estimate){
        sum.value,
        (sum.is_exact && doubt.sum == 0 ? 0 : row_sum_error(&sum, is_structured)) + doubt.sum};

    // The row moves on by the same number from each image to the next.
    const int64_t start = sets_start(&channels, channel);
    const struct statistics *first = &norm->statistics[sets_find(rows, start)];
    const int64_t step = sets_find(rows, start + channels.step) - sets_find(rows, start);
    double inherited = 0;
    sets_load(&channels, norm->src, channel, values);
    for (int64_t image = 0, i = 0; image < norm->geometry.images; image++) {
        const struct statistics of = first[image * step];
        double magnitude = 0;
        double weighted = 0;
        for (const int64_t end = i + channels.run; i < end; i++) {
            magnitude += fabs(terms[i]);
            terms[i] *= statistics_normalised(&of, values[i]);
            weighted += fabs(terms[i]);
        }
        inherited += isinf(of.factor.error)
                         ? (double)INFINITY
                         : magnitude * statistics_offset_error(&of) + weighted * of.factor.error;
    }
    sum = row_sum_of(terms, summed, norm->accumulator);
    norm->diff_scale[channel] =
        (struct estimate){sum.value, row_sum_error(&sum, is_structured) + doubt.weighted_sum +
                                         4 * ROUNDOFF * sum.magnitude + inherited + FLUSHED};
}

void statistics_sum_gradients(const struct norm *norm) {
    const struct sets channels = geometry_channels(&norm->geometry);
    if (norm->doubts)
        sets_visit(&norm->geometry.rows, pass_relu, norm);
    sets_visit(&norm->geometry.rows, sum_row, norm);
    for (int64_t channel = 0; channels.length == 0 && channel < channels.count; channel++)
        norm->diff_scale[channel] = norm->diff_shift[channel] = (struct estimate){0, 0};
    if (operands_get(norm->operands, PORT_DIFF_GAMMA, 0) ||
        operands_get(norm->operands, PORT_DIFF_BETA, 0))
        sets_visit(&channels, sum_channel, norm);
}
