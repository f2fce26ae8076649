#include "ref/function.h"

#include <float.h>
#include <math.h>

#include "ref/aarch64_allowances.h"
#include "ref/formulas.h"

FORMULA double value_at(const struct function *function, double x) {
    const double alpha = function->alpha;
    const double beta = function->beta;
    switch (function->algorithm) {
    case ALG_ABS: return fabs(x);
    case ALG_CLIP:
    case ALG_CLIP_V2: return clamp(x, alpha, beta);
    case ALG_ELU: return x > 0 ? x : alpha * expm1(x);
    case ALG_EXP: return exp(x);
    case ALG_GELU_ERF: return x * erfc(-x * M_SQRT1_2) / 2;
    case ALG_GELU_TANH: return x * logistic(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
    case ALG_HARDSIGMOID: return clamp(alpha * x + beta, 0, 1);
    case ALG_HARDSWISH: return x * clamp(alpha * x + beta, 0, 1);
    case ALG_LINEAR: return alpha * x + beta;
    case ALG_LOG: return log(x);
    case ALG_LOGISTIC: return logistic(x);
    case ALG_MISH: return x * tanh(soft_plus(x));
    case ALG_POW: return alpha * pow(x, beta);
    case ALG_RELU: return x > 0 ? x : alpha * x;
    case ALG_ROUND: return nearbyint(x);
    case ALG_SOFT_RELU: return soft_plus(alpha * x) / alpha;
    case ALG_SQRT: return sqrt(x);
    case ALG_SQUARE: return x * x;
    case ALG_SWISH: return x * logistic(alpha * x);
    case ALG_TANH: return tanh(x);
    default: return (double)NAN;
    }
}

double function_value(const struct function *function, double x) {
    return value_at(function, x);
}

// docs/checking.md has this table, and where its figures come from.
FORMULA double common_allowance(const struct function *function, double x, double f) {
    const double alpha = function->alpha;
    const double u = ROUNDOFF;
    switch (function->algorithm) {
    case ALG_RELU: return x > 0 ? 0 : 4 * u * fabs(f);
    case ALG_SQUARE:
    case ALG_SQRT: return 4 * u * fabs(f);
    case ALG_POW: return 4 * u * fabs(f) + (fabs(f) < 0x1p-126 * fabs(alpha) ? fabs(f) : 0);
    case ALG_TANH: return 8 * u * fabs(f);
    case ALG_EXP:
    case ALG_LOGISTIC: return exp_allowance(x, f);
    case ALG_LINEAR:
    case ALG_HARDSIGMOID: return 4 * u * (fabs(alpha * x) + fabs(function->beta));
    case ALG_ELU: return 4 * u * greater(fabs(alpha), fabs(f));
    case ALG_GELU_ERF:
    case ALG_GELU_TANH:
    case ALG_SWISH:
    case ALG_MISH:
    case ALG_SOFT_RELU: return 16 * u * greater(fabs(x), fabs(f));
    case ALG_HARDSWISH: return 16 * u * fabs(x) * greater(1, fabs(function->beta));
    case ALG_LOG: return 256 * u * greater(1, fabs(f));
    default: return 0;
    }
}

// Where x multiplies a function that lies between 0 and 1, the error is that of the inner one.
static double declared_allowance(const struct function *function, double x, double f) {
    const struct approximation stated = function->approximation;
    if (!approximation_exists(stated))
        return 0;
    switch (function->algorithm) {
    case ALG_EXP:
    case ALG_LOG:
    case ALG_LOGISTIC:
    case ALG_POW:
    case ALG_SOFT_RELU:
    case ALG_SQRT:
    case ALG_TANH: return approximation_error(stated, fabs(f));
    case ALG_ELU: return x > 0 ? 0 : fabs(function->alpha) * approximation_error(stated, 1);
    case ALG_GELU_ERF:
    case ALG_GELU_TANH:
    case ALG_MISH:
    case ALG_SWISH: return stated.relative * fabs(x) + stated.absolute * greater(fabs(x), 1);
    default: return 0;
    }
}

double function_allowance(const struct function *function, double x, double f) {
    return greater(aarch64_allowance(function, x, f), common_allowance(function, x, f)) +
           declared_allowance(function, x, f);
}

FORMULA void evaluate_as(enum algorithm algorithm, const struct function *function, int64_t count,
                         const double *x, double *restrict values, double *restrict allowances) {
    const struct function own = {algorithm, function->alpha, function->beta};
    for (int64_t i = 0; i < count; i++)
        values[i] = value_at(&own, x[i]);
    for (int64_t i = 0; i < count; i++)
        allowances[i] = common_allowance(&own, x[i], values[i]) * share_left(algorithm);
}

VECTORIZED static void evaluate(const struct function *function, int64_t count, const double *x,
                                double *restrict values, double *restrict allowances) {
#define CASE(algorithm)                                                                            \
    case algorithm: evaluate_as(algorithm, function, count, x, values, allowances); break;
    switch (function->algorithm) {
        EACH_FUNCTION(CASE)
        CASE(ALG_ROUND)
    default: evaluate_as(ALG_UNDEF, function, count, x, values, allowances); break;
    }
#undef CASE
}

bool function_run(const struct function *function, int64_t count, const double *x, double *values,
                  double *allowances) {
    enum { AUDIT_STRIDE = 128 };
    evaluate(function, count, x, values, allowances);
    if (approximation_exists(function->approximation) || aarch64_has_allowance(function)) {
        for (int64_t i = 0; i < count; i++)
            allowances[i] =
                function_allowance(function, x[i], values[i]) * share_left(function->algorithm);
    }
    // The stride is odd, so that the samples come from different lanes.
    for (int64_t i = count - 1; i >= 0; i -= AUDIT_STRIDE + 1) {
        const double exact = function_value(function, x[i]);
        if (!(values[i] == exact || (isnan(values[i]) && isnan(exact)) ||
              fabs(values[i] - exact) <= FORMULA_ERROR * fabs(exact) + DBL_MIN))
            return false;
    }
    return true;
}

int function_turns(const struct function *function, double turns[MAX_TURNS]) {
    const double alpha = function->alpha;
    switch (function->algorithm) {
    case ALG_ABS:
    case ALG_SQUARE:
    case ALG_POW:
    case ALG_RELU:
    case ALG_ELU: turns[0] = 0; return 1;
    case ALG_GELU_ERF: turns[0] = -0.7517915246935645; return 1;
    case ALG_GELU_TANH: turns[0] = -0.7524614220710163; return 1;
    case ALG_MISH: turns[0] = -1.1924312145154952; return 1;
    case ALG_SWISH: turns[0] = alpha == 0 ? 0 : -1.2784645427610738 / alpha; return 1;
    case ALG_HARDSWISH:
        if (alpha == 0)
            return 0;
        turns[0] = -function->beta / alpha;
        turns[1] = turns[0] / 2;
        turns[2] = (1 - function->beta) / alpha;
        return 3;
    default: return 0;
    }
}

FORMULA bool is_defined(const struct function *function, double low, double high) {
    switch (function->algorithm) {
    // The usual algorithm takes the exponent from the bits, which a subnormal number lacks.
    case ALG_LOG: return low >= (double)FLT_MIN;
    // The documented formula has a product of twice the result.
    case ALG_GELU_ERF:
    case ALG_GELU_TANH: return high < (double)FLT_MAX / 2;
    case ALG_SQRT: return low >= 0;
    // Kernels form alpha x in f32, where it can overflow although the result would not.
    case ALG_SOFT_RELU: return fabs(function->alpha) * greater(-low, high) < (double)FLT_MAX;
    case ALG_POW:
        return ((function->beta >= 0) | (low > 0) | (high < 0)) &
               ((low >= 0) | (function->beta == floor(function->beta)));
    default: return true;
    }
}

// A power may overflow before alpha brings it back. No magnitude within `safe` of 1 comes near
// that.
static void mark_overflowing_powers(double beta, int64_t count, const double *low,
                                    const double *high, double *marks) {
    const double safe = exp2(127 / fabs(beta));
    const double least = beta < 0 ? 1 / safe : 0;
    const double most = beta < 0 ? (double)INFINITY : safe;
    for (int64_t i = 0; i < count; i++) {
        const double a = fabs(low[i]);
        const double b = fabs(high[i]);
        if (!(lesser(a, b) >= least && greater(a, b) <= most))
            marks[i] += !(greater(pow(a, beta), pow(b, beta)) < (double)FLT_MAX);
    }
}

FORMULA void mark_as(enum algorithm algorithm, const struct function *function, int64_t count,
                     const double *low, const double *high, double *restrict marks) {
    const struct function own = {algorithm, function->alpha, function->beta};
    for (int64_t i = 0; i < count; i++)
        marks[i] += is_defined(&own, low[i], high[i]) ? 0 : 1;
}

VECTORIZED static void mark(const struct function *function, int64_t count, const double *low,
                            const double *high, double *restrict marks) {
#define CASE(algorithm)                                                                            \
    case algorithm: mark_as(algorithm, function, count, low, high, marks); break;
    switch (function->algorithm) {
        EACH_FUNCTION(CASE)
    default: break;
    }
#undef CASE
}

void function_mark_undefined(const struct function *function, int64_t count, const double *low,
                             const double *high, double *marks) {
    mark(function, count, low, high, marks);
    if (function->algorithm == ALG_POW && fabs(function->alpha) < 1)
        mark_overflowing_powers(function->beta, count, low, high, marks);
}

bool function_is_defined(const struct function *function, double low, double high) {
    double marks = 0;
    function_mark_undefined(function, 1, &low, &high, &marks);
    return marks == 0;
}

FORMULA double binary_at(enum algorithm algorithm, double x, double operand) {
    switch (algorithm) {
    case ALG_ADD: return x + operand;
    case ALG_SUB: return x - operand;
    case ALG_MUL: return x * operand;
    case ALG_DIV: return x / operand;
    case ALG_MAX: return greater(operand, x);
    case ALG_MIN: return lesser(operand, x);
    case ALG_EQ: return x == operand ? 1.0 : 0.0;
    case ALG_NE: return x != operand ? 1.0 : 0.0;
    case ALG_GE: return x >= operand ? 1.0 : 0.0;
    case ALG_GT: return x > operand ? 1.0 : 0.0;
    case ALG_LE: return x <= operand ? 1.0 : 0.0;
    case ALG_LT: return x < operand ? 1.0 : 0.0;
    case ALG_PRELU: return x > 0 ? x : x * operand;
    default: return (double)NAN;
    }
}

double function_binary(enum algorithm algorithm, double x, double operand) {
    return binary_at(algorithm, x, operand);
}

VECTORIZED static void compare(enum algorithm algorithm, int64_t count, const double *x,
                               const double *operands, double *restrict values) {
#define CASE(comparison)                                                                           \
    case comparison:                                                                               \
        for (int64_t i = 0; i < count; i++)                                                        \
            values[i] = binary_at(comparison, x[i], operands[i]);                                  \
        break;
    switch (algorithm) {
        CASE(ALG_MAX)
        CASE(ALG_MIN)
        CASE(ALG_EQ)
        CASE(ALG_NE)
        CASE(ALG_GE)
        CASE(ALG_GT)
        CASE(ALG_LE)
        CASE(ALG_LT)
    default:
        for (int64_t i = 0; i < count; i++)
            values[i] = binary_at(algorithm, x[i], operands[i]);
    }
#undef CASE
}

void function_binary_run(enum algorithm algorithm, int64_t count, const double *x,
                         const double *operands, double *values) {
    compare(algorithm, count, x, operands, values);
}
