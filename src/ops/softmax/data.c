// Test data for softmax: rows of small logits under one peak, which holds about half of the row's
// sum. Losing the peak then changes every output, and so does losing many of the others. Further
// passes have masks, logits far below the others, and peaks far above them.
#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/epilogue.h"
#include "data/narrow_sums.h"
#include "data/row_fill.h"
#include "ops/softmax/softmax.h"
#include "ref/row_sum.h"

#define DEPTH 4.0 // the logits lie this far below 0
#define MASKED_SHARE 0.3
#define PAST_EXP 120.0 // an exponential of f32 overflows above this, and vanishes below minus this

enum stream { STREAM_LOGITS, STREAM_PEAKS, STREAM_PLACES, STREAM_MASK };

// The output that a probability of 1 becomes, without post-ops.
static double gain_of(const struct problem *problem) {
    const double src = problem->scales.of[QUANTIZED_SRC].value;
    const double dst = problem->scales.of[QUANTIZED_DST].value;
    return (src > 0 ? src : 1) / (dst > 0 ? dst : 1);
}

// An integer dst shows only peaks, so a row has as many as its scale leaves several steps for.
static int64_t count_lower_peaks(const struct problem *problem, int64_t length) {
    if (!dtype_is_integer(problem->dtypes[MAIN_DST]) ||
        softmax_params(problem)->algorithm == SOFTMAX_LOG)
        return 0;
    return number_min((int64_t)lesser(gain_of(problem) / 8, 12), length / 4);
}

// Of logarithms, an integer dst with a scale shows only those near 0, so the peak has to be higher.
static double most_lift(const struct problem *problem) {
    return dtype_is_integer(problem->dtypes[MAIN_DST]) &&
                   softmax_params(problem)->algorithm == SOFTMAX_LOG
               ? clamp(log(gain_of(problem)), 0, 6)
               : 0;
}

// In the mirrored pass, every other row has a peak so high that only the true maximum keeps the
// exponentials in range.
static bool has_lone_peak(const struct row_fill *fill, int64_t row) {
    return fill->pass == PASS_MIRRORED && row % 2 == 0 &&
           problem_is_forward(fill->operands.problem);
}

// Of the ordinary rows and of those with a lone peak, the first has it last, and the second first.
static int64_t place_of_peak(const struct row_fill *fill, int64_t row, uint64_t key) {
    const int64_t turn = fill->pass == PASS_MIRRORED ? row / 2 : row + (fill->pass == PASS_EXACT);
    return turn == 0   ? fill->rows.length - 1
           : turn == 1 ? 0
                       : random_below(key, 0, fill->rows.length);
}

VECTORIZED static void draw_logits(uint64_t key, double shift, int64_t count, double *values) {
    uint32_t index = 0;
    for (int64_t i = 0; i < count; i++)
        values[i] = shift - DEPTH * random_fraction(key, index++);
}

// Returns the place of the peak. In every fourth row that has from half of the sum to all of it,
// which reaches the top of an integer dst's range.
static int64_t write_logits(const struct row_fill *fill, int64_t row, double shift,
                            double *values) {
    const struct problem *problem = fill->operands.problem;
    const uint64_t key = row_fill_key(fill, row);
    const uint64_t logits = random_key(key, STREAM_LOGITS);
    const uint64_t peaks = random_key(key, STREAM_PEAKS);
    const uint64_t places = random_key(key, STREAM_PLACES);
    const int64_t length = fill->rows.length;
    const double height = shift + log((double)length / DEPTH);
    const bool is_lifted = row % 4 == 3;
    draw_logits(logits, shift, length, values);
    for (int64_t i = is_lifted ? 0 : count_lower_peaks(problem, length); i > 0; i--)
        values[random_below(places, (uint64_t)i, length)] = height - 2 * random_fraction(peaks, i);
    const int64_t peak = place_of_peak(fill, row, places);
    const double lift = greater(most_lift(problem), is_lifted ? DEPTH : 0);
    values[peak] = height - 0.5 + (1 + lift) * random_fraction(peaks, 0);
    return peak;
}

// Lowers some logits by anything up to where their exponentials vanish. In the mirrored pass others
// get the masks that models use.
VECTORIZED static void sink_logits(uint64_t key, bool has_masks, const struct dtype_info *type,
                                   int64_t count, double *restrict values) {
    enum { VECTOR = 16 };
    const double lowest = type->lowest;
    const double infinite = type->has_infinity ? -(double)INFINITY : lowest;
    const int32_t sunk = (int32_t)(MASKED_SHARE / 3 * 0x1p24);
    const int32_t changed = has_masks ? 3 * sunk : sunk;
    _Alignas(64) float changes[RUN_LENGTH];
    for (int64_t first = 0; first < count; first += RUN_LENGTH) {
        const int32_t length = (int32_t)number_min(RUN_LENGTH, count - first);
        for (int32_t i = 0; i < (length + VECTOR - 1) / VECTOR * VECTOR; i++) {
            const uint32_t bits = random_bits(key, (uint32_t)first + (uint32_t)i);
            const int32_t draw = (int32_t)(bits >> 8);
            const float finite_mask = bits & 1 ? -1e9F : -1e4F;
            const float mask = bits & 2 ? -INFINITY : finite_mask;
            const float change = draw < sunk ? (float)draw * (float)(-PAST_EXP / sunk) : mask;
            changes[i] = draw < changed ? change : 0;
        }
        double *run = values + first;
        for (int32_t i = 0; i < length; i++)
            run[i] += (double)changes[i]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
        for (int32_t i = 0; lowest > -1e10 && i < length; i++)
            run[i] = run[i] == -(double)INFINITY ? infinite : greater(lowest, run[i]);
    }
}

// Rows are shifted in turn to where an exponential overflows, and to where it vanishes. In u8 one
// row lies across 128, which shows a wrong signedness. A few lie below any first guess at a
// maximum.
static double shift_of(const struct row_fill *fill, int64_t row) {
    static const double shifts[2][3] = {{0, 100, -110}, {129, 230, DEPTH}};
    const struct dtype_info *type = dtype_info(fill->tensor->dtype);
    if (has_lone_peak(fill, row))
        return type->lowest == 0 ? DEPTH : row % 4 ? 0 : -20;
    if (fill->pass == PASS_MIRRORED && row % 8 == 3 && type->lowest < -3e4)
        return -3e4;
    const double shift = shifts[type->lowest == 0][(row + fill->pass) % 3];
    return type->highest > fabs(shift) ? shift : 0;
}

// For SOFTMAX_INF_AS_ZERO, the exact pass masks rows whole: the first five, so that neighbours in a
// vector are all masked, and then every third.
static bool is_masked_whole(const struct row_fill *fill, int64_t row) {
    return softmax_params(fill->operands.problem)->algorithm == SOFTMAX_INF_AS_ZERO &&
           fill->pass == PASS_EXACT && dtype_info(fill->tensor->dtype)->has_infinity &&
           (row % 3 == 0 || (row < 5 && fill->rows.count > 8));
}

// For a narrow accumulator, a few logits are about equal, and the others' exponentials vanish.
static void write_thin(const struct row_fill *fill, int64_t row, double *values) {
    const int64_t length = fill->rows.length;
    const uint64_t key = row_fill_key(fill, row);
    const double low = greater(-PAST_EXP, dtype_info(fill->tensor->dtype)->lowest);
    for (int64_t i = 0; i < length; i++)
        values[i] = narrow_sums_is_live(fill->rule, row, i, length)
                        ? low + PAST_EXP + random_fraction(key, i) / 2
                        : low;
}

static void write_source(const struct row_fill *fill, int64_t row, double *values) {
    if (is_masked_whole(fill, row)) {
        vector_fill(values, fill->rows.length, -(double)INFINITY);
        return;
    }
    const int64_t peak = write_logits(fill, row, shift_of(fill, row), values);
    if (has_lone_peak(fill, row))
        values[peak] = lesser(values[peak] + PAST_EXP, dtype_info(fill->tensor->dtype)->highest);
    if (fill->pass == PASS_MAIN)
        return;
    const struct dtype_info *type = dtype_info(fill->tensor->dtype);
    const double height = greater(type->lowest, values[peak]);
    sink_logits(random_key(row_fill_key(fill, row), STREAM_MASK), fill->pass == PASS_MIRRORED, type,
                fill->rows.length, values);
    values[peak] = height;
}

// Data must be the same on every CPU, which the results of a vector maths library are not. For such
// logits, a series for exp(x / 16) in f32 is good to four digits.
VECTORIZED static void exponentials(const double *restrict logits, int64_t count,
                                    double *restrict results) {
    for (int64_t i = 0; i < count; i++) {
        const float x = (float)logits[i];
        float y = 1;
#pragma GCC unroll 8
        for (int term = 8; term > 0; term--)
            y = 1 + y * (x * (1.0F / 16 / (float)term));
#pragma GCC unroll 4
        for (int squaring = 0; squaring < 4; squaring++)
            y *= y;
        results[i] = (double)y;
    }
}

VECTORIZED static void divide(const double *restrict terms, int64_t count, double sum,
                              double *restrict results) {
    const double reciprocal = 1 / sum;
    for (int64_t i = 0; i < count; i++)
        results[i] = terms[i] * reciprocal;
}

// What a forward pass makes of such logits. `values` has room for two rows. The logsoftmax of a
// lone logit must be exactly 0, or its gradient is the series' error and too small to judge.
static void write_result(const struct row_fill *fill, int64_t row, double *values) {
    const int64_t length = fill->rows.length;
    double *terms = values + length;
    write_logits(fill, row, 0, values);
    exponentials(values, length, terms);
    const double sum = row_sum_plain(terms, length);
    if (softmax_params(fill->operands.problem)->algorithm == SOFTMAX_LOG)
        vector_add(values, length, length == 1 ? -values[0] : -log(sum));
    else
        divide(terms, length, sum, values);
}

void softmax_choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct softmax_params *params = softmax_params(problem);
    const struct rows rows = rows_along(&problem->shapes[0], params->axis);
    const double length = greater((double)rows.length, 1);
    const bool is_forward = problem_is_forward(problem);
    struct fill_rule *input = datagen_rule(datagen, is_forward ? PORT_SRC : PORT_DST, 0);
    if (is_forward)
        narrow_sums_choose_rows(datagen, input, rows.count, rows.length);
    else
        narrow_sums_note_length(datagen, rows.length);
    row_fill_choose(datagen, input, params->axis,
                    input->live  ? write_thin
                    : is_forward ? write_source
                                 : write_result);
    if (!is_forward)
        datagen_multiplier(datagen, datagen_rule(datagen, PORT_DIFF_DST, 0), TYPICAL_FACTOR);
    datagen_quantization(datagen, QUANTIZED_SRC, input);

    const double typical = params->algorithm == SOFTMAX_LOG              ? 1 + log(length)
                           : dtype_is_integer(problem->dtypes[MAIN_DST]) ? 0.25
                                                                         : 1 / length;
    datagen_epilogue(datagen, typical * datagen_scale(datagen, QUANTIZED_SRC));
    // The mirrored pass always runs for its masks, and few rows need the exact one for its shifts.
    datagen->recipe->misses_curve = is_forward;
    datagen->recipe->misses_terms =
        is_forward && (rows.count < 3 || params->algorithm == SOFTMAX_INF_AS_ZERO);
}
