// Test data for the normalisations. Rows differ in deviation and mean, so that epsilon matters in
// some, and an outlier at a row's end shows a lost element. The mirrored pass has a large whole
// mean that sums exactly, which shows a variance taken in one pass.
#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/edges.h"
#include "data/epilogue.h"
#include "data/narrow_sums.h"
#include "data/row_fill.h"
#include "ops/norm/statistics.h"
#include "ref/row_sum.h"

#define WIDEST_DEVIATION 30.0
// Distances from the mean, in deviations. Squares near 0 would be lost in a sum, and widen its
// bound.
#define NEAREST 0.125
#define FARTHEST 1.665
#define REACH 3 // of the values around a large mean

// With more of a row's elements away from its mean, f32 would lose the squares of the pairs too.
enum { MOST_PAIRED = 1 << 18 };

// The tensor that is being filled, as rows of the normalisation.
struct filler {
    const struct row_fill *fill;
    struct sets rows;
    const struct dtype_info *type;
    double epsilon;
    void (*write)(const struct filler *filler, int64_t row, double *values);
};

static void fill_row(const void *context, int64_t row, double *values) {
    const struct filler *filler = context;
    filler->write(filler, row, values);
}

// `values` has room for two rows.
static void fill_rows(const struct row_fill *fill,
                      void (*write)(const struct filler *filler, int64_t row, double *values)) {
    const struct problem *problem = fill->operands.problem;
    const struct filler filler = {fill, norm_geometry(problem).rows,
                                  dtype_info(fill->tensor->dtype),
                                  (double)norm_params(problem)->epsilon, write};
    sets_write(&filler.rows, fill->tensor, fill_row, &filler);
}

// The deviation at which epsilon is half of what stands under the root, if the type is that fine.
static double least_deviation(double epsilon, const struct dtype_info *type) {
    const double finest =
        type->is_integer ? 6 : greater(ldexp(16, 1 - type->exponent_bias), 0x1p-40);
    return clamp(epsilon > 0 ? sqrt(epsilon) : 0.25, finest, WIDEST_DEVIATION);
}

VECTORIZED static void scatter(uint64_t key, double mean, double deviation, int64_t count,
                               double *values) {
    uint32_t index = 0;
    for (int64_t i = 0; i < count; i++) {
        const float draw = (float)(int32_t)(random_bits(key, index++) ^ 0x80000000U) *
                           (float)((FARTHEST - NEAREST) * 0x1p-31);
        values[i] = mean + deviation * (double)(copysignf((float)NEAREST, draw) + draw);
    }
}

// `unit` is a power of two.
VECTORIZED static void round_to_multiples(double unit, int64_t count, double *values) {
    const double shift = 0x1.8p52 * unit;
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] + shift) - shift;
}

static void write_mixed(const struct filler *filler, int64_t row, double *values) {
    static const double means[] = {0, 1, -3, 0.5};
    const struct dtype_info *type = filler->type;
    const enum pass pass = filler->fill->pass;
    const int64_t length = filler->rows.length;
    const double deviations[] = {least_deviation(filler->epsilon, type), 1, WIDEST_DEVIATION};
    const double deviation = deviations[(row + pass) % COUNT_OF(deviations)];
    // Once the last bit of a sum nears the deviation, its roundings no longer cancel.
    const double damping = length > LONG_ROW ? pow(LONG_ROW / (double)length, 1.5) : 1;
    const double mean = deviation * means[row % COUNT_OF(means)] * damping +
                        (type->lowest == 0 ? round(type->highest / 2) : 0);
    scatter(row_fill_key(filler->fill, row), mean, deviation, length, values);
    // An outlier holds a fifth of the variance. It is last in one row, and first in the next.
    if (pass == PASS_MAIN && row % 4 < 2)
        values[row % 2 ? 0 : length - 1] =
            lesser(mean + deviation * sqrt((double)length) / 2, type->highest);
    // A narrow type gets the bound for the worst case, unless its values are so coarse that their
    // sums are exact.
    if (pass != PASS_MAIN && type->bits < 32)
        round_to_multiples(ldexp(1, ilogb(deviation) - 1), length, values);
}

// The largest mean whose row the type can hold, and f32 can sum exactly.
static double largest_mean(const struct dtype_info *type, int64_t length) {
    const double whole = type->is_integer ? type->highest : ldexp(2, type->mantissa_bits);
    return floor(lesser(lesser(0x1p23 / (double)length, 0x1p14), whole - 2 * REACH));
}

// The values of the pairs in turn, and the place to which a shuffle takes each.
VECTORIZED static void draw_pairs(uint64_t key, double mean, int64_t count, double *restrict values,
                                  double *restrict places) {
    for (int64_t i = 0; i < count / 2; i++) {
        const double step = 1 + (int32_t)(REACH * random_fraction(key, i));
        values[2 * i] = mean + step;
        values[2 * i + 1] = mean - step;
    }
    for (int64_t i = 0; i < count; i++)
        places[i] = random_fraction(key + 1, i) * (double)(i + 1);
}

// Pairs of opposite values, shuffled, around a whole mean. In the exact pass the mean is as near 0
// as the type allows, which gives the tightest bounds.
static void write_offset(const struct filler *filler, int64_t row, double *values) {
    static const double shares[] = {1, -0.7, 0.1, -1, 0.4};
    const struct dtype_info *type = filler->type;
    const int64_t length = filler->rows.length;
    const int64_t paired = number_min(length / 2 * 2, MOST_PAIRED);
    const double share = shares[row % COUNT_OF(shares)];
    const double mean =
        filler->fill->pass == PASS_EXACT
            ? greater(type->lowest + REACH, 0)
            : round(largest_mean(type, length) * (type->lowest < 0 ? share : fabs(share)));
    double *places = values + length;
    draw_pairs(row_fill_key(filler->fill, row), mean, length, values, places);
    vector_fill(values + paired, length - paired, mean);
    for (int64_t i = 0; i < length; i++) {
        const double value = values[i];
        values[i] = values[(int64_t)places[i]];
        values[(int64_t)places[i]] = value;
    }
}

// For a narrow accumulator, few values differ from the mean. They are 2 above and below it in turn,
// but an odd number of them starts with 1, 1 and -2.
static void write_thin(const struct filler *filler, int64_t row, double *values) {
    const struct fill_rule *rule = filler->fill->rule;
    const int64_t length = filler->rows.length;
    const double mean = greater(filler->type->lowest + REACH, 0);
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++)
        count += narrow_sums_is_live(rule, row, i, length);
    for (int64_t i = 0, seen = 0; i < length; i++) {
        const bool is_live = narrow_sums_is_live(rule, row, i, length);
        const double step = count % 2 && seen < 2 ? 1 : (count - seen) % 2 ? -2 : 2;
        values[i] = mean + (is_live ? step : 0);
        seen += is_live;
    }
}

// Replaces each x by a gradient, which is 0 where factor x + added is within the margin of 0.
VECTORIZED static void draw_gradients(uint64_t key, double factor, double margin, int64_t count,
                                      const double *restrict added, double *restrict values) {
    for (int64_t i = 0; i < count; i++) {
        const double draw = 2 * random_fraction(key, i) - 1;
        values[i] = fabs(factor * values[i] + added[i]) > margin ? copysign(1, draw) + draw : 0;
    }
}

// No gradient arrives where the input of a relu is so near 0 that a right kernel may have either
// sign. The rows of such a case are its channels.
static void write_gradient_for_relu(const struct filler *filler, int64_t row, double *values) {
    const struct operands *operands = &filler->fill->operands;
    const struct tensor *scales = operands_get(operands, PORT_GAMMA, 0);
    const struct tensor *shifts = operands_get(operands, PORT_BETA, 0);
    const struct tensor *addends = operands_get(operands, PORT_SRC1, 0);
    const double scale = scales ? tensor_get(scales, row) : 1;
    const double shift = shifts ? tensor_get(shifts, row) : 0;
    const double mean = tensor_get(operands_require(operands, PORT_MEAN), row);
    const double variance = tensor_get(operands_require(operands, PORT_VARIANCE), row);
    const double factor = scale / sqrt(variance + filler->epsilon);
    const int64_t length = filler->rows.length;
    const double margin = fabs(scale) * clamp(4 * ROUNDOFF * (double)length, 0.0625, 0.5);
    const uint64_t key = row_fill_key(filler->fill, row);
    double *added = values + length;
    sets_load(&filler->rows, operands_require(operands, PORT_SRC), row, values);
    if (addends)
        sets_load(&filler->rows, addends, row, added);
    else
        vector_fill(added, length, 0);
    vector_add(added, length, shift - mean * factor);
    draw_gradients(key, factor, margin, length, added, values);
}

static void fill_mixed(const struct row_fill *fill) {
    fill_rows(fill, write_mixed);
}

static void fill_offset(const struct row_fill *fill) {
    fill_rows(fill, write_offset);
}

static void fill_thin(const struct row_fill *fill) {
    fill_rows(fill, write_thin);
}

static void fill_gradient_for_relu(const struct row_fill *fill) {
    fill_rows(fill, write_gradient_for_relu);
}

// 0 if it is not finite.
static double mean_of(const double *values, int64_t count) {
    const double sum = row_sum_plain(values, count);
    return isfinite(sum) ? sum / (double)count : 0;
}

// Without a scale, only a small given variance can spread results over an 8-bit integer's range,
// and past its ends. Every other row gets one.
static double narrowing_of(const struct problem *problem, int64_t row) {
    const bool is_needed = problem_is_forward(problem) &&
                           dtype_is_int8(problem->dtypes[MAIN_DST]) &&
                           !norm_has(problem, NORM_SCALE) && !problem->post_ops.count &&
                           !quantization_has(&problem->scales, QUANTIZED_SRC) &&
                           !quantization_has(&problem->scales, QUANTIZED_DST);
    return is_needed && row % 2 == 0 ? 0x1p-13 : 1;
}

// Given statistics are near the row's own, but differ, so that a kernel that ignores them fails.
static void fill_statistic_of_row(const void *context, int64_t row, double *values) {
    const struct filler *filler = context;
    const struct operands *operands = &filler->fill->operands;
    const int64_t length = filler->rows.length;
    const bool is_given = norm_has(operands->problem, NORM_GIVEN_STATISTICS);
    const double draw = random_fraction(filler->fill->rule->key, row);
    const double mean = norm_has(operands->problem, NORM_RMS) ? 0 : mean_of(values, length);
    const bool is_mean = filler->fill->tensor == operands_get(operands, PORT_MEAN, 0);
    if (is_mean && !is_given) {
        tensor_set(filler->fill->tensor, row, mean);
        return;
    }
    statistics_square_distances(values, length, mean, values + length);
    const double variance = mean_of(values + length, length);
    double value = is_given ? (0.5 + 1.5 * draw) * narrowing_of(operands->problem, row) *
                                  (variance > 0 ? variance : 1)
                            : variance;
    if (is_mean)
        value = mean + (draw - 0.5) * (sqrt(variance) + fabs(mean) / 16);
    tensor_set(filler->fill->tensor, row, value);
}

static void fill_statistic(const struct row_fill *fill) {
    const struct filler filler = {fill, norm_geometry(fill->operands.problem).rows};
    for (int64_t row = 0; filler.rows.length == 0 && row < filler.rows.count; row++)
        tensor_set(fill->tensor, row, 1);
    sets_read(&filler.rows, operands_require(&fill->operands, PORT_SRC), fill_statistic_of_row,
              &filler);
}

// `axis` is that of the lines that --fill=nan takes, each of which must lie in one row.
static void choose_filler(const struct datagen *datagen, struct fill_rule *rule, int64_t axis,
                          void (*fill)(const struct row_fill *fill)) {
    row_fill_choose(datagen, rule, (int)axis, NULL);
    rule->write_tensor = fill;
}

static void choose_statistic(const struct datagen *datagen, const char *port) {
    struct fill_rule *rule = datagen_rule(datagen, port, 0);
    if (rule && !datagen_argument(datagen, rule)->is_output)
        choose_filler(datagen, rule, datagen_argument(datagen, rule)->shape.rank, fill_statistic);
}

// Normalised values have a deviation of 1, and only the scale can bring them to dst's range.
static void choose_scale_and_shift(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    struct fill_rule *scale = datagen_rule(datagen, PORT_GAMMA, 0);
    struct fill_rule *shift = datagen_rule(datagen, PORT_BETA, 0);
    struct fill_rule *addend = datagen_rule(datagen, PORT_SRC1, 0);
    const struct target target =
        target_before_post_ops(problem, datagen_first_stage(datagen), datagen->pass != PASS_MAIN);
    const double factor = datagen_scale(datagen, QUANTIZED_SRC);
    // Whole mantissas in every pass make the outputs differ, so that some lie near a tie in dst.
    struct datagen inexact = *datagen;
    inexact.pass = PASS_MAIN;
    if (scale) {
        datagen_multiplier(&inexact, scale, target.deviation / factor);
        scale->negated = datagen->pass == PASS_MIRRORED;
    }
    const double deviation = scale ? datagen_rms(scale) : 1;
    if (shift)
        datagen_addend(&inexact, shift, 0.35 * deviation);
    if (addend)
        datagen_addend(&inexact, addend, 0.5 * deviation);
    datagen_epilogue(datagen, deviation * factor);
}

void norm_choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct sets rows = norm_geometry(problem).rows;
    const bool is_forward = problem_is_forward(problem);
    const bool takes_mean = is_forward && !norm_has(problem, NORM_RMS | NORM_GIVEN_STATISTICS);
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    struct fill_rule *incoming = datagen_rule(datagen, PORT_DIFF_DST, 0);
    // These have tight bounds only in the later passes.
    const bool is_narrow = is_forward && datagen_type(datagen, src)->bits < 32;
    const bool needs_exact = takes_mean && (is_narrow || rows.length > LONG_ROW);
    const bool has_pairs = datagen->pass == PASS_MIRRORED ? takes_mean
                           : datagen->pass == PASS_EXACT  ? needs_exact
                                                          : false;
    const int64_t axis = rows.run == 1 && rows.length > 1 ? 0 : norm_shape(problem).rank - 1;
    if (!is_forward)
        narrow_sums_note_length(
            datagen, number_max(rows.length, norm_has_weight_gradients(problem) ? rows.count : 0));
    else if (!norm_has(problem, NORM_GIVEN_STATISTICS))
        narrow_sums_choose_rows(datagen, src, rows.count, rows.length);
    choose_filler(datagen, src, axis, src->live ? fill_thin : has_pairs ? fill_offset : fill_mixed);
    datagen_quantization(datagen, QUANTIZED_SRC, src);
    choose_statistic(datagen, PORT_MEAN);
    choose_statistic(datagen, PORT_VARIANCE);
    if (incoming && norm_has_relu(problem))
        choose_filler(datagen, incoming, axis, fill_gradient_for_relu);
    else if (incoming)
        datagen_multiplier(datagen, incoming, TYPICAL_FACTOR);
    choose_scale_and_shift(datagen);
    datagen->recipe->misses_curve =
        takes_mean || is_narrow || problem->post_ops.count || norm_has_relu(problem);
    datagen->recipe->misses_terms = needs_exact;
}

// With a scale of 0 the result is the shift, which can then hold the points.
void norm_choose_edges(const struct datagen *datagen) {
    const struct edge_request request = {.most = 1e38};
    struct fill_rule *scale = datagen_rule(datagen, PORT_GAMMA, 0);
    struct fill_rule *shift = datagen_rule(datagen, PORT_BETA, 0);
    if (!scale || !shift || !problem_is_forward(datagen->problem) ||
        norm_has(datagen->problem, NORM_ADD_RELU) ||
        !edge_points_has_function(datagen->problem, request))
        return;
    *scale = (struct fill_rule){.kind = FILL_CONSTANT};
    edges_choose_elementwise(datagen, shift, 1, request);
}
