// Test data for the normalisations. Rows differ in deviation and mean, so that epsilon matters in
// some, and an outlier at a row's end shows a lost element. The mirrored pass has a large whole
// mean that sums exactly, which shows a variance taken in one pass.
#include <math.h>

#include "base/random.h"
#include "base/vector.h"
#include "data/edges.h"
#include "data/epilogue.h"
#include "data/row_fill.h"
#include "ops/lnorm/lnorm.h"

#define WIDEST_DEVIATION 30.0
// Distances from the mean, in deviations. Squares near 0 would be lost in a sum, and widen its
// bound.
#define NEAREST 0.125
#define FARTHEST 1.665
#define REACH 3 // of the values around a large mean

// The deviation at which epsilon is half of what stands under the root, if the type is that fine.
static double least_deviation(const struct problem *problem, const struct dtype_info *type) {
    const double finest =
        type->is_integer ? 6 : greater(ldexp(16, 1 - type->exponent_bias), 0x1p-40);
    const double epsilon = (double)lnorm_params(problem)->epsilon;
    return clamp(epsilon > 0 ? sqrt(epsilon) : 0.25, finest, WIDEST_DEVIATION);
}

static void write_mixed(const struct row_fill *fill, int64_t row, double *values) {
    static const double means[] = {0, 1, -3, 0.5};
    const struct dtype_info *type = dtype_info(fill->tensor->dtype);
    const double deviations[] = {least_deviation(fill->operands.problem, type), 1,
                                 WIDEST_DEVIATION};
    const double deviation = deviations[(row + fill->pass) % COUNT_OF(deviations)];
    const double mean = deviation * means[row % COUNT_OF(means)] +
                        (type->lowest == 0 ? round(type->highest / 2) : 0);
    const uint64_t key = row_fill_key(fill, row);
    for (int64_t i = 0; i < fill->rows.length; i++) {
        const double draw = 2 * random_fraction(key, i) - 1;
        values[i] = mean + deviation * (copysign(NEAREST, draw) + (FARTHEST - NEAREST) * draw);
    }
    // An outlier holds a fifth of the variance. It is last in one row, and first in the next.
    if (fill->pass == PASS_MAIN && row % 4 < 2)
        values[row % 2 ? 0 : fill->rows.length - 1] =
            lesser(mean + deviation * sqrt((double)fill->rows.length) / 2, type->highest);
    // A narrow type gets the bound for the worst case, unless its values are so coarse that their
    // sums are exact.
    const double unit = ldexp(1, ilogb(deviation) - 1);
    for (int64_t i = 0; fill->pass != PASS_MAIN && type->bits < 32 && i < fill->rows.length; i++)
        values[i] = unit * nearbyint(values[i] / unit);
}

// The largest mean whose row the type can hold, and f32 can sum exactly.
static double largest_mean(const struct dtype_info *type, int64_t length) {
    const double whole = type->is_integer ? type->highest : ldexp(2, type->mantissa_bits);
    return floor(lesser(lesser(0x1p23 / (double)length, 0x1p14), whole - 2 * REACH));
}

// Pairs of opposite values, shuffled, around a whole mean. In the exact pass the mean is as near 0
// as the type allows, which gives the tightest bounds.
static void write_offset(const struct row_fill *fill, int64_t row, double *values) {
    static const double shares[] = {1, -0.7, 0.1, -1, 0.4};
    const struct dtype_info *type = dtype_info(fill->tensor->dtype);
    const int64_t length = fill->rows.length;
    const double share = shares[row % COUNT_OF(shares)];
    const double mean =
        fill->pass == PASS_EXACT
            ? greater(type->lowest + REACH, 0)
            : round(largest_mean(type, length) * (type->lowest < 0 ? share : fabs(share)));
    const uint64_t key = row_fill_key(fill, row);
    for (int64_t i = 0; i < length; i++) {
        const double step = 1 + floor(REACH * random_fraction(key, i / 2));
        const int64_t place = (int64_t)(random_fraction(key + 1, i) * (double)(i + 1));
        values[i] = values[place];
        values[place] = mean + (i % 2 ? -step : i + 1 < length ? step : 0);
    }
}

// The mean of a row of src, or of its squared distances from `center`.
static double moment_of(const struct row_fill *fill, int64_t row, double center, bool is_squared) {
    const struct tensor *src = operands_require(&fill->operands, PORT_SRC);
    const int64_t length = lnorm_rows(fill->operands.problem).length;
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        const double distance = tensor_get(src, row * length + i) - center;
        sum += is_squared ? distance * distance : distance;
    }
    return length && isfinite(sum) ? sum / (double)length : 0;
}

static double variance_of(const struct row_fill *fill, int64_t row) {
    const bool is_rms = lnorm_has(fill->operands.problem, LNORM_RMS);
    return moment_of(fill, row, is_rms ? 0 : moment_of(fill, row, 0, false), true);
}

// Given statistics are near the row's own, but differ, so that a kernel that ignores them fails.
static void write_mean(const struct row_fill *fill, int64_t row, double *mean) {
    *mean = moment_of(fill, row, 0, false);
    if (lnorm_has(fill->operands.problem, LNORM_GIVEN_STATISTICS))
        *mean += (random_fraction(fill->rule->key, row) - 0.5) *
                 (sqrt(variance_of(fill, row)) + fabs(*mean) / 16);
}

static void write_variance(const struct row_fill *fill, int64_t row, double *variance) {
    *variance = variance_of(fill, row);
    if (lnorm_has(fill->operands.problem, LNORM_GIVEN_STATISTICS))
        *variance =
            (0.5 + 1.5 * random_fraction(fill->rule->key, row)) * (*variance > 0 ? *variance : 1);
}

static void choose_statistic(const struct datagen *datagen, const char *port, row_writer *write) {
    struct fill_rule *rule = datagen_rule(datagen, port, 0);
    if (rule && !datagen_argument(datagen, rule)->is_output)
        row_fill_choose(datagen, rule, (int)datagen_argument(datagen, rule)->shape.rank, write);
}

// Normalised values have a deviation of 1, and only the scale can bring them to dst's range.
static void choose_scale_and_shift(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    struct fill_rule *scale = datagen_rule(datagen, PORT_GAMMA, 0);
    struct fill_rule *shift = datagen_rule(datagen, PORT_BETA, 0);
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
    datagen_epilogue(datagen, deviation * factor);
}

void lnorm_choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const bool takes_mean = problem_is_forward(problem) && !lnorm_has(problem, LNORM_RMS) &&
                            !lnorm_has(problem, LNORM_GIVEN_STATISTICS);
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    const bool is_narrow = datagen_type(datagen, src)->bits < 32 && problem_is_forward(problem);
    const bool has_pairs = takes_mean && (datagen->pass == PASS_MIRRORED ||
                                          (datagen->pass == PASS_EXACT && is_narrow));
    row_fill_choose(datagen, src, (int)problem->shapes[0].rank - 1,
                    has_pairs ? write_offset : write_mixed);
    datagen_quantization(datagen, QUANTIZED_SRC, src);
    choose_statistic(datagen, PORT_MEAN, write_mean);
    choose_statistic(datagen, PORT_VARIANCE, write_variance);
    if (!problem_is_forward(problem))
        datagen_multiplier(datagen, datagen_rule(datagen, PORT_DIFF_DST, 0), TYPICAL_FACTOR);
    choose_scale_and_shift(datagen);
    // A narrow type has tight bounds only in the later passes.
    datagen->recipe->misses_curve = takes_mean || is_narrow || problem->post_ops.count;
    datagen->recipe->misses_terms = takes_mean && is_narrow;
}

// With a scale of 0 the result is the shift, which can then hold the points.
void lnorm_choose_edges(const struct datagen *datagen) {
    const struct edge_request request = {.most = 1e38};
    struct fill_rule *scale = datagen_rule(datagen, PORT_GAMMA, 0);
    struct fill_rule *shift = datagen_rule(datagen, PORT_BETA, 0);
    if (!scale || !shift || !problem_is_forward(datagen->problem) ||
        !edge_points_has_function(datagen->problem, request))
        return;
    *scale = (struct fill_rule){.kind = FILL_CONSTANT};
    edges_choose_elementwise(datagen, shift, 1, request);
}
