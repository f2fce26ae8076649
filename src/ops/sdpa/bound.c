#include "ops/sdpa/bound.h"

#include <float.h>
#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/wrong_softmax.h"
#include "ref/function.h"

#define FLUSHED 0x1p-125 // a result below this may be flushed to zero
// A sum of independent errors stays within this many times the root of their limits' squares. That
// is certain for nine of them, and about seven deviations for more.
#define SPREAD 3.0
// How many approximate exponentials go into a term: its own, and those of an online softmax.
#define RESCALINGS 3.0
#define MOST_SCORE_ERROR 6.0 // past this, a row's scores say nothing about its results

// The error of one rounding to a type, beyond what the bounds allow for f32.
static double rounding_of(enum dtype dtype) {
    return dtype == DTYPE_F32 ? 0 : ldexp(1, -1 - dtype_info(dtype)->mantissa_bits);
}

// TF32 may be cut off, which doubles its error.
double rounding_of_fpmath(const struct problem *problem) {
    const enum fpmath_mode mode = problem_fpmath_mode(problem);
    return mode == FPMATH_STRICT ? 0
                                 : ldexp(1 + (mode == FPMATH_TF32), -problem_fpmath_bits(problem));
}

// How much a kernel may change an element of the query, the key or the value before it multiplies.
static double rounding_of_input(const struct problem *problem, enum sdpa_tensor tensor) {
    const struct sdpa_params *params = sdpa_params(problem);
    const enum dtype query = params->dtypes[SDPA_QUERY];
    const enum dtype scale = params->scales[tensor].dtype;
    if (!sdpa_is_quantized(params, tensor))
        return params->dtypes[tensor] == DTYPE_F32 ? rounding_of_fpmath(problem) : 0;
    // It may be dequantised to the type of its scales first.
    return greater(rounding_of(query), rounding_of_fpmath(problem)) +
           (scale != query && (scale == DTYPE_BF16 || scale == DTYPE_F16) ? rounding_of(scale) : 0);
}

static bool has_zero_stride(const struct problem *problem) {
    for (enum sdpa_tensor tensor = 0; tensor < SDPA_DST; tensor++) {
        const struct shape shape = sdpa_shape(problem, tensor);
        if (!signature_strides_can_be_written(&shape, &sdpa_params(problem)->strides[tensor]))
            return true;
    }
    return false;
}

struct sdpa_precision precision_of(const struct operands *operands) {
    const struct problem *problem = operands->problem;
    const struct sdpa_params *params = sdpa_params(problem);
    const enum dtype query = params->dtypes[SDPA_QUERY];
    const enum dtype value = sdpa_product_dtype(params, SDPA_VALUE);
    const enum fpmath_mode mode = problem_fpmath_mode(problem);
    const bool may_use_f16 = query == DTYPE_F16 || value == DTYPE_F16 || mode == FPMATH_F16 ||
                             mode == FPMATH_ANY || problem->declared.accumulator == DTYPE_F16;
    const double probability = greater(greater(rounding_of(query), rounding_of(value)),
                                       value == DTYPE_F32 ? rounding_of_fpmath(problem) : 0);
    struct sdpa_precision precision = {
        .is_worst_case = operands->structured || has_zero_stride(problem),
        // Where the scores are narrow, the scale may as well be folded into a narrow query or key.
        .inputs = rounding_of_input(problem, SDPA_QUERY) + rounding_of_input(problem, SDPA_KEY) +
                  rounding_of(params->scores_dtype),
        .scores = rounding_of(params->scores_dtype),
        .largest_score = dtype_info(params->scores_dtype)->highest,
        .weights = probability + rounding_of_input(problem, SDPA_VALUE),
        .least_weight = may_use_f16 ? 0x1p-25 : FLUSHED,
        .roundoff = declaration_accumulator(problem).roundoff,
        .functions = problem->declared.functions,
        .truncated_block = operands->truncated_block,
    };
    const bool rounds_to_f16 = may_use_f16 || params->scales[SDPA_KEY].dtype == DTYPE_F16 ||
                               params->scales[SDPA_VALUE].dtype == DTYPE_F16 ||
                               params->scores_dtype == DTYPE_F16;
    if (rounds_to_f16 && precision.inputs + rounding_of_input(problem, SDPA_VALUE) > 0)
        precision.least_input = 0x1p-25;
    precision.has_repeats =
        precision.is_worst_case || precision.inputs > 0 || params->dtypes[SDPA_KEY] != DTYPE_F32;
    return precision;
}

VECTORIZED void precision_sizes(const struct sdpa_precision *precision, const double *terms,
                                int64_t count, double *sizes) {
    const bool is_worst_case = precision->is_worst_case;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        sizes[i] = is_worst_case ? fabs(terms[i]) : terms[i] * terms[i];
}

// The limit on a sum of terms with random signs, from the sum of their sizes.
static inline double limit_of(bool is_worst_case, double sizes) {
    return is_worst_case ? sizes : SPREAD * sqrt(sizes);
}

// exp(x) to 12 digits, in a form that vectorises. What f32 cannot hold by far is 0, or too small.
static inline double exponential(double x) {
    const double within = clamp(x, -150, 150);
    const double shifted = within * M_LOG2E + 0x1.8p52;
    const double r = within - (shifted - 0x1.8p52) * M_LN2;
    const double r2 = r * r;
    const double low =
        (1 + r) + r2 * ((1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120)));
    const double high = (1.0 / 720 + r * (1.0 / 5040)) +
                        r2 * ((1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800));
    uint64_t bits = 0;
    double power = 0;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return x < -150 ? 0 : (low + r2 * r2 * r2 * high) * power;
}

// Scales the products, and gives each its error. False if one is past the range of the scores.
VECTORIZED static bool scale_products(const struct attention *attention,
                                      const struct sdpa_precision *precision,
                                      const struct score_row *row) {
    const bool is_worst_case = precision->is_worst_case;
    const double size = (double)attention->geometry.head_size;
    const double factor = attention->factor;
    const double blocks = precision->truncated_block ? ceil(size / precision->truncated_block) : 0;
    const double subnormal = precision->least_input * sqrt(size) * greater(fabs(factor), 1);
    const double constant = subnormal * row->query_norm;
    const double per_norm =
        subnormal + precision->roundoff * fabs(factor) * row->query_norm *
                        (is_worst_case ? 2 * size + 4 : 8 + 2 * blocks / sqrt(size));
    // The same rounding can meet many elements of a quantised key, so a part of it does not cancel.
    const double repeated = sdpa_is_quantized(attention->params, SDPA_KEY) ? precision->inputs : 0;
    const double per_score =
        2 * precision->scores +
        (is_worst_case ? 0 : precision->roundoff * (8 * sqrt(size) + 2 * blocks) + repeated);
    const double per_term = precision->inputs * fabs(factor);
    const double largest = precision->largest_score / greater(fabs(factor), 1);
    const double *norms = row->key_norms;
    double *scores = row->scores;
    double *errors = row->errors;
    int64_t outside = 0;
    if (per_term == 0)
        vector_fill(errors, row->count, 0);
#pragma omp simd
    for (int64_t j = 0; j < (per_term == 0 ? 0 : row->count); j++)
        errors[j] = per_term * limit_of(is_worst_case, errors[j]);
#pragma omp simd reduction(+ : outside)
    for (int64_t j = 0; j < row->count; j++) {
        outside += !(fabs(scores[j]) <= largest);
        scores[j] *= factor;
        errors[j] += constant + per_norm * norms[j] + per_score * fabs(scores[j]);
    }
    return !outside && isfinite(row->query_norm);
}

// Adds the mask, which is in the scratch array. Returns the highest score, or NaN.
VECTORIZED static double add_mask(const struct sdpa_precision *precision,
                                  const struct score_row *row) {
    const double narrow = precision->scores;
    const double *addends = row->scratch;
    double *scores = row->scores;
    double *errors = row->errors;
    double maximum = -(double)INFINITY;
    int64_t nans = 0;
#pragma omp simd reduction(max : maximum) reduction(+ : nans)
    for (int64_t j = 0; j < row->count; j++) {
        const double score = scores[j] + addends[j];
        const double size = lesser(fabs(score), 0x1p200);
        const double added = addends[j] != 0 ? size + lesser(fabs(addends[j]), 0x1p200) : 0;
        errors[j] += 8 * ROUNDOFF * size + narrow * added;
        scores[j] = score;
        maximum = greater(score, maximum);
        nans += score != score;
    }
    return nans ? (double)NAN : maximum;
}

struct exponential_sums {
    double sum, weighted_error;
};

// Puts the exponentials in the scratch array, and makes each score's error that of its exponential.
VECTORIZED static struct exponential_sums exponentiate(const struct score_row *row, double maximum,
                                                       struct approximation stated) {
    const double *scores = row->scores;
    double *errors = row->errors;
    double *terms = row->scratch;
    double sum = 0;
    double weighted_error = 0;
#pragma omp simd reduction(+ : sum, weighted_error)
    for (int64_t j = 0; j < row->count; j++) {
        const double distance = lesser(maximum - scores[j], 0x1p210);
        const double error =
            errors[j] + (16 + 4 * distance) * ROUNDOFF + RESCALINGS * stated.relative;
        terms[j] = exponential(-distance);
        errors[j] = exponential(error - distance) * lesser(error, 1) + RESCALINGS * stated.absolute;
        sum += terms[j];
        weighted_error += terms[j] * error;
    }
    return (struct exponential_sums){sum, weighted_error};
}

VECTORIZED static void normalise(const struct score_row *row, double factor, double error_factor) {
    const double *terms = row->scratch;
    double *scores = row->scores;
    double *errors = row->errors;
#pragma omp simd
    for (int64_t j = 0; j < row->count; j++) {
        scores[j] = terms[j] * factor;
        errors[j] *= error_factor;
    }
}

// Adds to each probability's error what its product with a value, and the sum of those, may lose.
VECTORIZED static void allow_second_product(const struct sdpa_precision *precision,
                                            const struct score_row *row,
                                            struct row_summary *summary) {
    const double count = (double)row->count;
    const double u = precision->roundoff;
    const double truncated =
        precision->truncated_block ? 2 * count / precision->truncated_block : 0;
    const double summing =
        u * (4 + (precision->is_worst_case ? 2 * count : 4 * sqrt(count) + truncated));
    const double relative = precision->weights + summing;
    const double least = precision->least_weight;
    const double *probabilities = row->scores;
    const double top = probabilities[summary->top];
    double *errors = row->errors;
    double shifts = 0;
    double worst = 0;
    double drift = 0;
    summary->top_shift = errors[summary->top];
    summary->top_rounding = relative * top + lesser(top, least);
    errors[summary->top] = 0;
#pragma omp simd reduction(+ : shifts, worst, drift)
    for (int64_t j = 0; j < row->count; j++) {
        const double p = probabilities[j];
        shifts += errors[j];
        errors[j] += relative * p + lesser(p, least);
        // An addition loses at most its term, and at most the last bit of the sum.
        worst += 2 * lesser(p, u);
        drift += p < 4 * u ? 2 * lesser(p, u) : 0;
    }
    errors[summary->top] = 0;
    const double likely = 4 * u * sqrt(count) + drift;
    const double adding = 4 * u + (precision->has_repeats ? worst : lesser(worst, likely));
    summary->stats_error += summary->top_shift + shifts + adding;
    summary->sum_error = shifts + adding + precision->weights + 2 * precision->functions.relative +
                         (precision->is_worst_case ? 0 : likely);
}

// Scores that differ only by the order of an f64 sum must not lead to different keys.
static int64_t find_top(const struct score_row *row, double maximum) {
    int64_t top = 0;
    while (row->scores[top] < maximum - 0x1p-30)
        top++;
    return top;
}

static enum row_state weigh(const struct attention *attention,
                            const struct sdpa_precision *precision, const struct score_row *row,
                            struct row_summary *summary) {
    if (!scale_products(attention, precision, row))
        return ROW_UNJUDGED;
    wrong_softmax_products(attention, row);
    attention_load_mask(attention, row->head, row->query, 0, row->count, row->scratch);
    double maximum = add_mask(precision, row);
    if (maximum == -(double)INFINITY)
        return wrong_softmax_empty_row(attention);
    if (!(fabs(maximum) <= precision->largest_score))
        return ROW_UNJUDGED;
    maximum = wrong_softmax_scores(attention, row, maximum);
    if (isnan(maximum))
        return ROW_NAN;
    summary->top = find_top(row, maximum);
    struct exponential_sums sums = exponentiate(row, maximum, precision->functions);
    const double mean_error = sums.weighted_error / sums.sum;
    if (!(mean_error <= MOST_SCORE_ERROR))
        return ROW_UNJUDGED;
    sums.sum = wrong_softmax_sum(attention, row, maximum, sums.sum);
    normalise(row, 1 / sums.sum, exp(mean_error) / sums.sum);
    wrong_softmax_probabilities(attention, row);
    summary->stats = maximum + log(sums.sum);
    summary->stats_error = ROUNDOFF * (256 * greater(1, log(sums.sum)) + 4 * fabs(summary->stats)) +
                           approximation_error(precision->functions, fabs(log(sums.sum)));
    allow_second_product(precision, row, summary);
    precision_sizes(precision, row->errors, row->count, row->errors);
    return wrong_softmax_range(attention, maximum, summary->stats);
}

struct row_summary bound_softmax(const struct attention *attention,
                                 const struct sdpa_precision *precision,
                                 const struct score_row *row) {
    struct row_summary summary = {.state = ROW_SOUND};
    const enum row_state state = weigh(attention, precision, row, &summary);
    if (state == ROW_SOUND)
        return summary;
    vector_fill(row->scores, row->count, 0);
    vector_fill(row->errors, row->count, 0);
    return (struct row_summary){state, .stats_error = (double)INFINITY};
}

VECTORIZED void bound_results(const struct sdpa_precision *precision,
                              const struct row_summary *summary, const double *top_value,
                              int64_t count, double *values, double *errors) {
    const struct row_summary row = *summary;
    const double least =
        FLUSHED + precision->least_input +
        (precision->roundoff > ROUNDOFF ? precision->least_weight / precision->roundoff : 0);
    const bool is_worst_case = precision->is_worst_case;
    if (row.state != ROW_SOUND) {
        vector_fill(values, count, row.state == ROW_NAN ? (double)NAN : 0);
        vector_fill(errors, count, row.state == ROW_EMPTY ? 0 : (double)INFINITY);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        errors[i] = limit_of(is_worst_case, errors[i]) +
                    row.top_shift * fabs(top_value[i] - values[i]) +
                    row.top_rounding * fabs(top_value[i]) + row.sum_error * fabs(values[i]) + least;
}
