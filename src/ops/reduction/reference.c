// The reference of reduction. docs/small-ops.md states the bounds.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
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
static struct bounded_value extreme_of(const struct reduction *reduction, const double *terms,
                                       int64_t count) {
    const double sign = reduction->params.algorithm == REDUCTION_MAX ? 1 : -1;
    double most = reduction->mistake == REDUCTION_STARTS_FROM_ZERO ? 0 : -(double)INFINITY;
    bool has_nan = false;
    for (int64_t i = 0; i < count; i++) {
        most = greater(sign * terms[i], most);
        has_nan |= isnan(terms[i]);
    }
    if (has_nan || most < -(double)FLT_MAX)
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
static double power_error(double power) {
    return power > 0 ? (8 + 2 * (abs(ilogb(power)) + 1) * M_LN2) * ROUNDOFF * power : 0;
}

static double raised(double x, double p) {
    return p == 1 ? x : p == 2 ? x * x : pow(x, p);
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
    for (int64_t i = 0; i < count; i++) {
        terms[i] = raised(keeps_signs ? terms[i] : fabs(terms[i]), p);
        if (!(fabs(terms[i]) <= (double)FLT_MAX))
            return unknown;
        inherited +=
            power_error(fabs(terms[i])) +
            (p == 1 || p == 2 ? 0 : approximation_error(reduction->functions, fabs(terms[i])));
    }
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

// The specification of one output.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct reduction *reduction = core;
    const int64_t count = counted_terms(reduction);
    double *terms = memory_new((size_t)reduction->fold.terms + 1, sizeof *terms);
    struct bounded_value result;
    fold_load(&reduction->fold, reduction->src, index, terms);
    switch (reduction->params.algorithm) {
    case REDUCTION_MAX:
    case REDUCTION_MIN: result = extreme_of(reduction, terms, count); break;
    case REDUCTION_MUL: result = product_of(reduction, terms, count); break;
    case REDUCTION_SUM:
    case REDUCTION_MEAN: result = sum_of(reduction, terms, count); break;
    default: result = norm_of(reduction, terms, count);
    }
    free(terms);
    *value = result.value;
    *error = result.error;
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
    static const struct core_type type = {.element = element};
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
