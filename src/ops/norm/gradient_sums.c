// The sums of a normalisation's backward pass: over each row for diff_src, and over each channel
// for diff_scale and diff_shift.
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/norm/statistics.h"
#include "ref/row_sum.h"

// One run of a row on its way through a relu.
struct gate {
    struct statistics forward, backward;
    double scale, shift;
    double addends[RUN_LENGTH];
    double unsure[RUN_LENGTH], weighted[RUN_LENGTH]; // the terms of a `struct doubt`
};

// A gradient passes where the forward pass had a positive result.
VECTORIZED static void pass_run(struct gate *restrict gate, const double *restrict values,
                                int64_t count, double *restrict gradients) {
    const struct statistics forward = gate->forward;
    const struct statistics backward = gate->backward;
    const double scale = gate->scale;
    const double shift = gate->shift;
    for (int64_t i = 0; i < count; i++) {
        const struct estimate y =
            statistics_apply(&forward, values[i], scale, shift, gate->addends[i]);
        const double dy = gradients[i];
        const double doubt = fabs(y.value) > y.error ? 0 : fabs(dy);
        const double weighted = doubt * fabs(statistics_normalised(&backward, values[i]));
        gate->unsure[i] = doubt;
        gate->weighted[i] = doubt != 0 ? weighted : 0;
        gradients[i] = y.value > 0 ? dy : 0 * dy;
    }
}

static void pass_relu(const struct norm *norm, int64_t row, double *scratch) {
    const struct sets *rows = &norm->geometry.rows;
    const bool adds = norm->addend && norm->mistake != NORM_RELU_BEFORE_ADD;
    double *values = scratch;
    double *gradients = scratch + rows->length;
    struct doubt doubt = {0};
    struct tensor passed = norm->passed;
    struct gate gate = {statistics_of_forward(norm, row, scratch), norm->statistics[row],
                        norm->scale[row],
                        norm->mistake == NORM_RELU_BEFORE_SHIFT ? 0 : norm->shift[row]};
    if (norm->is_given)
        sets_load(rows, norm->src, row, values);
    sets_load(rows, operands_require(norm->operands, PORT_DIFF_DST), row, gradients);
    for (int64_t first = 0; first < rows->length; first += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, rows->length - first);
        if (adds)
            sets_load_part(rows, norm->addend, row, first, count, gate.addends);
        pass_run(&gate, values + first, count, gradients + first);
        const double unsure = row_sum_plain(gate.unsure, count);
        if (unsure == 0)
            continue;
        doubt.sum += unsure;
        doubt.weighted_sum += row_sum_plain(gate.weighted, count);
        for (int64_t i = 0; i < count; i++)
            norm->is_unsure[sets_index(rows, row, first + i)] = gate.unsure[i] != 0;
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

static bool rows_are_channels(const struct norm *norm) {
    return norm->operands->problem->op == &bnorm_op;
}

// Given statistics are constants, so nothing flows back through them. RMS has no mean to flow
// through.
static void sum_row(const struct norm *norm, int64_t row, double *terms) {
    const struct sets *rows = &norm->geometry.rows;
    const struct statistics *of = &norm->statistics[row];
    const bool is_structured = norm->has_structured_gradient;
    double *values = terms + rows->length;
    struct flow *flow = &norm->flows[row];
    *flow = (struct flow){{0}};
    if (norm->is_given)
        return;
    sets_load(rows, norm->incoming, row, terms);
    if (rows_are_channels(norm))
        vector_fill(values, rows->length, norm->scale[row]);
    for (int64_t i = 0, start = sets_start(rows, row); !rows_are_channels(norm) && i < rows->length;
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

// Turns dy into a term of diff_scale, and returns the error that this inherits from z.
static inline double make_term(double *term, double z, double offset_error, double factor_error) {
    const double dy = *term;
    *term = dy * z;
    const double error = fabs(dy) * offset_error + fabs(*term) * factor_error;
    return factor_error == (double)INFINITY ? factor_error : error;
}

// For elements of one row. Those errors take the place of `values`.
VECTORIZED static void make_terms(struct statistics of, int64_t count, double *restrict terms,
                                  double *restrict values) {
    for (int64_t i = 0; i < count; i++)
        values[i] = make_term(&terms[i], statistics_normalised(&of, values[i]),
                              statistics_offset_error(&of), of.factor.error);
}

// The statistics of all rows, each in an array of its own.
struct columns {
    const struct norm *norm;
    double *means, *factors, *offset_errors, *factor_errors;
};

// The same for one element of each row.
VECTORIZED static void make_terms_across(struct columns of, int64_t count, double *restrict terms,
                                         double *restrict values) {
    for (int64_t i = 0; i < count; i++)
        values[i] = make_term(&terms[i], (values[i] - of.means[i]) * of.factors[i],
                              of.offset_errors[i], of.factor_errors[i]);
}

// The row moves on by the same number from each image to the next.
static void make_terms_of_channel(const struct norm *norm, int64_t channel, double *terms,
                                  double *values) {
    const struct sets *rows = &norm->geometry.rows;
    const struct sets channels = geometry_channels(&norm->geometry);
    const int64_t start = sets_start(&channels, channel);
    const struct statistics *of = &norm->statistics[sets_find(rows, start)];
    const int64_t step = sets_find(rows, start + channels.step) - sets_find(rows, start);
    const int64_t run = step ? channels.run : channels.length;
    for (int64_t i = 0; i < channels.length; i += run)
        make_terms(of[i / run * step], run, terms + i, values + i);
}

// The specification of diff_scale and diff_shift, from a channel's dy and src. A term of diff_scale
// has the roundings of z in it. `columns` may be NULL.
static void sum_channel(const struct norm *norm, const struct columns *columns, int64_t channel,
                        double *terms, double *values) {
    const struct sets channels = geometry_channels(&norm->geometry);
    const bool is_structured = norm->has_structured_gradient;
    const int64_t summed = statistics_summed(norm, &channels, 0);
    const struct doubt doubt = norm->doubts ? norm->doubts[channel] : (struct doubt){0};
    struct row_sum sum = row_sum_of(terms, summed, norm->accumulator);
    norm->diff_shift[channel] = (struct estimate){
        sum.value,
        (sum.is_exact && doubt.sum == 0 ? 0 : row_sum_error(&sum, is_structured)) + doubt.sum};

    if (columns)
        make_terms_across(*columns, channels.length, terms, values);
    else
        make_terms_of_channel(norm, channel, terms, values);
    const double inherited = row_sum_plain(values, channels.length);
    sum = row_sum_of(terms, summed, norm->accumulator);
    norm->diff_scale[channel] =
        (struct estimate){sum.value, row_sum_error(&sum, is_structured) + doubt.weighted_sum +
                                         4 * ROUNDOFF * sum.magnitude + inherited + FLUSHED};
}

static void visit_channel(const void *context, int64_t channel, double *scratch) {
    const struct norm *norm = context;
    const struct sets channels = geometry_channels(&norm->geometry);
    sets_load(&channels, norm->incoming, channel, scratch);
    sets_load(&channels, norm->src, channel, scratch + channels.length);
    sum_channel(norm, NULL, channel, scratch, scratch + channels.length);
}

static void visit_columns(const void *context, struct row_block block, double *terms) {
    const struct norm *norm = ((const struct columns *)context)->norm;
    const struct rows columns = geometry_columns(&norm->geometry);
    double *values = terms + block.count * block.pitch;
    rows_load_block(&columns, norm->incoming, block, terms);
    rows_load_block(&columns, norm->src, block, values);
    for (int64_t i = 0; i < block.count; i++)
        sum_channel(norm, context, block.first + i, terms + i * block.pitch,
                    values + i * block.pitch);
}

// In layer normalisation a channel is a column of a matrix, and crosses every row.
static void sum_columns(const struct norm *norm) {
    const int64_t count = norm->geometry.images;
    double *block = memory_new(4 * (size_t)count, sizeof *block);
    const struct columns of = {norm, block, block + count, block + 2 * count, block + 3 * count};
    for (int64_t row = 0; row < count; row++) {
        const struct statistics *statistics = &norm->statistics[row];
        of.means[row] = statistics->mean.value;
        of.factors[row] = statistics->factor.value;
        of.offset_errors[row] = statistics_offset_error(statistics);
        of.factor_errors[row] = statistics->factor.error;
    }
    const struct rows columns = geometry_columns(&norm->geometry);
    rows_visit_blocks(&columns, visit_columns, &of);
    free(block);
}

static bool sums_channels(const struct norm *norm) {
    return operands_get(norm->operands, PORT_DIFF_GAMMA, 0) ||
           operands_get(norm->operands, PORT_DIFF_BETA, 0);
}

// All that a row is needed for is done while it is in the cache.
static void visit_row(const void *context, int64_t row, double *scratch) {
    const struct norm *norm = context;
    if (norm->doubts)
        pass_relu(norm, row, scratch);
    sum_row(norm, row, scratch);
    if (rows_are_channels(norm) && sums_channels(norm))
        visit_channel(norm, row, scratch);
}

void statistics_sum_gradients(const struct norm *norm) {
    const struct sets channels = geometry_channels(&norm->geometry);
    if (norm->doubts)
        memset(norm->is_unsure, 0, (size_t)shape_count(&norm->src->shape));
    sets_visit(&norm->geometry.rows, visit_row, norm);
    for (int64_t channel = 0; channels.length == 0 && channel < channels.count; channel++)
        norm->diff_scale[channel] = norm->diff_shift[channel] = (struct estimate){0, 0};
    if (rows_are_channels(norm) || !sums_channels(norm))
        return;
    if (norm->operands->problem->op == &lnorm_op && channels.count > 0)
        sum_columns(norm);
    else
        sets_visit(&channels, visit_channel, norm);
}
