// The reference of reduction. docs/small-ops.md states the bounds.
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/octave.h"
#include "ops/common/fold.h"
#include "ops/reduction/reduction.h"
#include "ref/references.h"
#include "ref/row_sum.h"

// Integers may be added or multiplied in s32, which wraps around from here on.
#define S32_LIMIT 0x1p31

struct reduction {
    struct reduction_params params;
    const struct tensor *src;
    struct fold fold;
    struct accumulator accumulator;
    struct approximation functions;
    bool is_structured;
    bool may_divide_first; // the terms of a mean, and not their sum
    int mistake;
};

struct bounded_value {
    double value, error;
};

static const struct bounded_value unknown = {0, (double)INFINITY};

// IEEE 754 lets a maximum drop a NaN, and a kernel may start from the lowest finite number.
VECTORIZED static struct bounded_value extreme_of(const struct reduction *reduction,
                                                  const double *terms, int64_t count) {
    const double sign = reduction->params.algorithm == REDUCTION_MAX ? 1 : -1;
    double most = reduction->mistake == REDUCTION_STARTS_FROM_ZERO ? 0 : -(double)INFINITY;
    int64_t nans = 0;
#pragma omp simd reduction(max : most) reduction(+ : nans)
    for (int64_t i = 0; i < count; i++) {
        most = greater(sign * terms[i], most);
        nans += terms[i] != terms[i];
    }
    if (nans || most < -(double)FLT_MAX)
        return unknown;
    return (struct bounded_value){sign * most, isinf(most) ? 0 : fabs(most - (double)(float)most)};
}

// Only factors other than powers of two round. In some order, the partial products are as large as
// all factors above 1 together, and as small as all those below it.
static struct bounded_value product_of(const struct reduction *reduction, const double *terms,
                                       int64_t count) {
    const struct accumulator accumulator = reduction->accumulator;
    double product = 1;
    double extremes[2] = {1, 1};
    double roundings = 0;
    bool has_zero = false;
    bool is_exact = accumulator.roundoff == ROUNDOFF;
    for (int64_t i = 0; i < count; i++) {
        const double size = fabs(terms[i]);
        has_zero |= size == 0;
        if (size == 0 || size == 1) {
            product *= size == 0 ? 1 : terms[i];
            continue;
        }
        product *= terms[i];
        extremes[size > 1] *= size;
        roundings += 1 + (size != (double)(float)size);
        is_exact = is_exact && product == (double)(float)product;
    }
    const bool is_narrow = accumulator.roundoff > ROUNDOFF; // so that each factor is rounded too
    const double most =
        dtype_is_integer(reduction->src->dtype) ? S32_LIMIT - 1 : accumulator.highest;
    if (!(extremes[0] >= greater(0x1p-125, accumulator.least / accumulator.roundoff) &&
          extremes[1] <= most))
        return unknown;
    return (struct bounded_value){
        has_zero ? 0 : product,
        has_zero || is_exact
            ? 0
            : expm1(roundings * (is_narrow ? 2 * accumulator.roundoff : ROUNDOFF)) * fabs(product)};
}

// In the units of the undivided sum, which is then no longer exact.
static double error_of_dividing_first(const struct reduction *reduction, const double *terms,
                                      int64_t count) {
    const struct row_sum sum = row_sum_of(terms, count, reduction->accumulator);
    return row_sum_error(&sum, reduction->is_structured) + 2 * ROUNDOFF * sum.magnitude +
           (double)sum.rounded * (double)count * greater(reduction->accumulator.least, 0x1p-149);
}

static struct bounded_value sum_of(const struct reduction *reduction, double *terms,
                                   int64_t count) {
    struct bounded_value sum;
    const double first =
        reduction->may_divide_first ? error_of_dividing_first(reduction, terms, count) : 0;
    sum.value =
        fold_sum(terms, count, reduction->is_structured, reduction->accumulator, &sum.error);
    sum.error = greater(sum.error, first);
    if (dtype_is_integer(reduction->src->dtype) && fabs(sum.value) >= S32_LIMIT)
        return unknown;
    if (reduction->params.algorithm == REDUCTION_SUM)
        return sum;
    const int64_t all = reduction->fold.terms;
    const double divisor =
        (double)(reduction->mistake == REDUCTION_DIVIDES_BY_ONE_LESS ? all - 1
                 : reduction->mistake == REDUCTION_DIVIDES_BY_PADDED ? number_round_up(all, 16)
                                                                     : all);
    if (divisor <= 0)
        return unknown;
    // The count is rounded to f32, and may be divided by through its reciprocal.
    const double mean = sum.value / divisor;
    const bool divides_exactly = tensor_grid_of_value(divisor).powers_of_two;
    return (struct bounded_value){
        mean, sum.error / divisor +
                  (divides_exactly ? 0 : 4 * reduction->accumulator.roundoff * fabs(mean)) +
                  (fabs(mean) < (double)FLT_MIN ? fabs(mean) : 0)};
}

// A power may be computed as exp(p ln x), whose error grows with the logarithm of the result.
static inline double power_error(double power) {
    return (8 + 2 * (fabs(exponent_of(power)) + 1) * M_LN2) * ROUNDOFF * greater(power, 0);
}

static inline double raised(double x, double p) {
    return p == 1 ? x : p == 2 ? x * x : pow(x, p);
}

// Replaces the terms by their powers, and lists the errors of those. Too large a one is infinite.
VECTORIZED static void raise_terms(const struct reduction *reduction, int64_t count,
                                   double *restrict terms, double *restrict errors) {
    const double p = (double)reduction->params.p;
    for (int64_t i = 0; reduction->mistake != REDUCTION_KEEPS_SIGNS && i < count; i++)
        terms[i] = fabs(terms[i]);
    for (int64_t i = 0; p == 2 && i < count; i++)
        terms[i] *= terms[i];
    for (int64_t i = 0; p != 1 && p != 2 && i < count; i++)
        terms[i] = pow(terms[i], p);
    for (int64_t i = 0; i < count; i++)
        errors[i] =
            fabs(terms[i]) <= (double)FLT_MAX ? power_error(fabs(terms[i])) : (double)INFINITY;
    for (int64_t i = 0; p != 1 && p != 2 && i < count; i++)
        errors[i] += approximation_error(reduction->functions, fabs(terms[i]));
}

static double with_epsilon(const struct reduction *reduction, double x) {
    const enum reduction_algorithm algorithm = reduction->params.algorithm;
    const bool adds = algorithm == REDUCTION_NORM_SUM || algorithm == REDUCTION_POWER_SUM;
    const double epsilon = (double)reduction->params.epsilon;
    return reduction->mistake == REDUCTION_IGNORES_EPSILON               ? x
           : adds != (reduction->mistake == REDUCTION_EPSILON_OTHER_WAY) ? x + epsilon
                                                                         : greater(x, epsilon);
}

// All that follows the sum of powers. It is monotonic, so it takes the ends of an interval to those
// of the result's.
static double finish_norm(const struct reduction *reduction, double sum) {
    const double root =
        reduction_has_root(&reduction->params) ? 1 / (double)reduction->params.p : 1;
    return reduction->mistake == REDUCTION_EPSILON_AFTER_ROOT
               ? with_epsilon(reduction, raised(sum, root))
               : raised(with_epsilon(reduction, sum), root);
}

static struct bounded_value norm_of(const struct reduction *reduction, double *terms,
                                    int64_t count) {
    const double p = (double)reduction->params.p;
    const bool keeps_signs = reduction->mistake == REDUCTION_KEEPS_SIGNS;
    double inherited = 0;
    for (int64_t first = 0; first < count; first += RUN_LENGTH) {
        const int64_t length = number_min(RUN_LENGTH, count - first);
        double errors[RUN_LENGTH];
        raise_terms(reduction, length, terms + first, errors);
        inherited += row_sum_plain(errors, length);
    }
    if (!isfinite(inherited))
        return unknown;
    double error = 0;
    const double sum =
        fold_sum(terms, count, reduction->is_structured, reduction->accumulator, &error);
    error += inherited + reduction->accumulator.roundoff * fabs(with_epsilon(reduction, sum));
    const double value = finish_norm(reduction, sum);
    const double low = finish_norm(reduction, keeps_signs ? sum - error : greater(sum - error, 0));
    const double high = finish_norm(reduction, sum + error);
    if (!isfinite(low + high) || !(p >= 1) || isinf(p))
        return unknown;
    return (struct bounded_value){
        value, greater(value - low, high - value) +
                   (reduction_has_root(&reduction->params)
                        ? power_error(high) + approximation_error(reduction->functions, high)
                        : 0)};
}

static int64_t counted_terms(const struct reduction *reduction) {
    const int64_t count = reduction->fold.terms;
    switch (reduction->mistake) {
    case REDUCTION_LOSES_LAST: return number_max(count - 1, 0);
    case REDUCTION_LOSES_TAIL_OF_8: return count / 8 * 8;
    case REDUCTION_LOSES_TAIL_OF_16: return count / 16 * 16;
    default: return count;
    }
}

// The specification of one output. It changes the terms.
static struct bounded_value result_of(const struct reduction *reduction, double *terms) {
    const int64_t count = counted_terms(reduction);
    switch (reduction->params.algorithm) {
    case REDUCTION_MAX:
    case REDUCTION_MIN: return extreme_of(reduction, terms, count);
    case REDUCTION_MUL: return product_of(reduction, terms, count);
    case REDUCTION_SUM:
    case REDUCTION_MEAN: return sum_of(reduction, terms, count);
    default: return norm_of(reduction, terms, count);
    }
}

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct reduction *reduction = core;
    double *terms = memory_resize(NULL, (size_t)reduction->fold.terms + 1, sizeof *terms);
    fold_load(&reduction->fold, reduction->src, index, terms);
    const struct bounded_value result = result_of(reduction, terms);
    free(terms);
    *value = result.value;
    *error = result.error;
}

// It reads the terms of neighbouring outputs together.
static bool fast_path(const void *core, core_sink *sink, void *context) {
    enum { BLOCK_TERMS = 1 << 17 };
    const struct reduction *reduction = core;
    const struct fold *fold = &reduction->fold;
    const int64_t pitch = fold->terms + 8;
    const int64_t most = number_min(number_min(BLOCK_TERMS / pitch, RUN_LENGTH / 4),
                                    number_divide_up(fold->outputs, omp_get_max_threads()));
    if (most == 0)
        return false;
#pragma omp parallel if (fold->outputs * pitch >= PARALLEL_THRESHOLD)
    {
        double *terms = memory_resize(NULL, (size_t)(most * pitch), sizeof *terms);
#pragma omp for schedule(static)
        for (int64_t first = 0; first < fold->outputs; first += most) {
            const struct row_block block = {first, number_min(most, fold->outputs - first), pitch};
            double values[RUN_LENGTH];
            double errors[RUN_LENGTH];
            fold_load_block(fold, reduction->src, block, terms);
            for (int64_t i = 0; i < block.count; i++) {
                const struct bounded_value result = result_of(reduction, terms + i * pitch);
                values[i] = result.value;
                errors[i] = result.error;
            }
            sink(context, first, block.count, values, errors);
        }
        free(terms);
    }
    return true;
}

// What every result without an error is a multiple of.
static double quantum_of(const struct reduction *reduction) {
    const enum reduction_algorithm algorithm = reduction->params.algorithm;
    if (reduction_has_powers(&reduction->params))
        return 0;
    const double quantum = tensor_grid(reduction->src).quantum;
    if (algorithm == REDUCTION_MUL)
        return quantum >= 1;
    const double terms = greater((double)reduction->fold.terms, 1);
    return algorithm == REDUCTION_MEAN ? quantum / exp2(ceil(log2(terms))) : quantum;
}

bool reduction_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {element, fast_path};
    const struct tensor *src = operands_require(operands, PORT_SRC);
    struct reference *reference = references_add(references, PORT_DST, 0);
    struct reduction *reduction =
        reference_start(reference, &type, sizeof *reduction, operands_require(operands, PORT_DST));
    *reduction = (struct reduction){
        .params = *reduction_params(operands->problem),
        .src = src,
        .fold = fold_of(operands->problem),
        .accumulator = declaration_accumulator(operands->problem),
        .functions = operands->problem->declared.functions,
        .may_divide_first =
            reduction_params(operands->problem)->algorithm == REDUCTION_MEAN &&
            row_sum_may_divide_first(operands->problem, (double)fold_of(operands->problem).terms),
        .is_structured =
            operands->structured || src->dtype != DTYPE_F32 || tensor_grid(src).quantum > 0,
        .mistake = operands->mistake,
    };
    reference->terms = reduction->fold.terms;
    reference->quantum = quantum_of(reduction);
    epilogue_add_attributes(&reference->epilogue, operands);
    epilogue_settle(&reference->epilogue, reference->quantum);
    return true;
}
