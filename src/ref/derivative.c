#include "ref/derivative.h"

#include <math.h>

#include "ref/formulas.h"

FORMULA struct slope relative(double value, double units) {
    return (struct slope){value, units * ROUNDOFF * fabs(value)};
}

// For a slope that is a difference of terms of this size, so that its error does not shrink with
// it.
FORMULA struct slope absolute(double value, double units, double size) {
    return (struct slope){value, units * ROUNDOFF * greater(size, fabs(value))};
}

// The slopes of hardsigmoid and hardswish jump where alpha x + beta is 0 or 1. Within f32's
// error of that, both sides are right.
FORMULA struct slope hard_slope(const struct function *function, double x) {
    const double inner = function->alpha * x + function->beta;
    const double size = fabs(function->alpha * x) + fabs(function->beta);
    const bool is_swish = function->algorithm == ALG_HARDSWISH;
    const double middle = is_swish ? inner + function->alpha * x : function->alpha;
    const double outside = is_swish && inner > 0.5 ? 1 : 0;
    const double error = is_swish ? 8 * ROUNDOFF * size : 0;
    if (lesser(fabs(inner), fabs(inner - 1)) <= 4 * ROUNDOFF * size)
        return (struct slope){(middle + outside) / 2, fabs(middle - outside) / 2 + error};
    return inner > 0 && inner < 1 ? (struct slope){middle, error} : (struct slope){outside, 0};
}

// Kernels round beta - 1, or divide the power by x. That power may leave the range of f32 where the
// slope does not.
FORMULA struct slope power_slope(double alpha, double beta, double x) {
    struct slope slope = relative(beta == 0 ? 0 : alpha * beta * pow(x, beta - 1),
                                  8 + fabs(beta * log(fabs(x) + 0x1p-126)));
    const double power = pow(fabs(x), beta);
    const double factor = fabs(alpha);
    if (x != 0 && (power * lesser(factor, 1) < 0x1p-125 || power * greater(factor, 1) > 0x1p127))
        slope.error += power < 1 ? fabs(slope.value) + 0x1p-125 : (double)INFINITY;
    return slope;
}

// docs/checking.md has this table too.
FORMULA struct slope slope_in_f32(const struct function *function, double x) {
    const double alpha = function->alpha;
    const double beta = function->beta;
    switch (function->algorithm) {
    case ALG_ABS: return relative(x > 0 ? 1 : x < 0 ? -1 : 0, 0);
    case ALG_CLIP: return relative(((x > alpha) & (x <= beta)) ? 1 : 0, 0);
    case ALG_CLIP_V2:
    case ALG_CLIP_V2_DST: return relative(((x > alpha) & (x < beta)) ? 1 : 0, 0);
    case ALG_RELU:
    case ALG_RELU_DST: return relative(x > 0 ? 1 : alpha, 0);
    case ALG_LINEAR: return relative(alpha, 0);
    case ALG_SQUARE: return relative(2 * x, 0);
    case ALG_EXP_DST: return relative(x, 0);
    case ALG_LOG: return relative(1 / x, 4);
    case ALG_SQRT: return relative(0.5 / sqrt(x), 4);
    case ALG_SQRT_DST: return relative(0.5 / x, 4);
    case ALG_POW: return power_slope(alpha, beta, x);
    case ALG_EXP: return (struct slope){exp(x), exp_allowance(x, exp(x))};
    case ALG_ELU: return x > 0 ? relative(1, 0) : absolute(alpha * exp(x), 8, fabs(alpha));
    case ALG_ELU_DST: return relative(x > 0 ? 1 : x + alpha, 2);
    case ALG_TANH: return absolute(1 - tanh(x) * tanh(x), 16, 1);
    case ALG_TANH_DST: return absolute(1 - x * x, 4, 1);
    case ALG_LOGISTIC: return absolute(logistic(x) * logistic(-x), 8, 1);
    case ALG_LOGISTIC_DST: return absolute(x * (1 - x), 4, fabs(x));
    case ALG_SOFT_RELU: return absolute(logistic(alpha * x), 8, 1);
    case ALG_SWISH:
        return absolute(logistic(alpha * x) * (1 + alpha * x * logistic(-alpha * x)), 16,
                        1 + fabs(alpha * x));
    case ALG_GELU_ERF:
        return absolute(erfc(-x * M_SQRT1_2) / 2 + x * exp(-x * x / 2) / sqrt(2 * M_PI), 16, 1);
    case ALG_GELU_TANH: {
        const double inner = 2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x);
        const double stretch = 2 * sqrt(M_2_PI) * x * (1 + 3 * 0.044715 * x * x);
        return absolute(logistic(inner) * (1 + stretch * logistic(-inner)), 16,
                        1 + lesser(fabs(stretch), 64));
    }
    case ALG_MISH: {
        const double squashed = tanh(soft_plus(x));
        return absolute(squashed + x * (1 - squashed * squashed) * logistic(x), 16, 1 + fabs(x));
    }
    case ALG_HARDSIGMOID:
    case ALG_HARDSWISH: return hard_slope(function, x);
    default: return (struct slope){(double)NAN, 0};
    }
}

// What a slope inherits from the approximate functions in its formula. A function that lies between
// -1 and 1 is there up to twice, and x or the derivative of gelu's cubic may multiply it.
static double inherited_error(const struct function *function, double x, double slope) {
    const struct approximation stated = function->approximation;
    const double inner = 2 * approximation_error(stated, 1);
    switch (function->algorithm) {
    case ALG_EXP:
    case ALG_LOG:
    case ALG_POW:
    case ALG_SQRT:
    case ALG_SQRT_DST: return 2 * approximation_error(stated, fabs(slope));
    case ALG_ELU: return x > 0 ? 0 : inner * fabs(function->alpha);
    case ALG_LOGISTIC:
    case ALG_SOFT_RELU:
    case ALG_TANH: return inner * (1 + inner);
    case ALG_SWISH: return inner * (1 + fabs(function->alpha * x));
    case ALG_GELU_ERF:
    case ALG_MISH: return inner * (1 + fabs(x));
    case ALG_GELU_TANH: return inner * (1 + fabs(x) * (1 + 3 * 0.044715 * x * x));
    default: return 0;
    }
}

struct slope derivative_at(const struct function *function, double x) {
    struct slope slope = slope_in_f32(function, x);
    if (approximation_exists(function->approximation))
        slope.error += inherited_error(function, x, slope.value);
    return slope;
}

FORMULA void derive_as(enum algorithm algorithm, const struct function *function, int64_t count,
                       const double *x, double *restrict values, double *restrict errors) {
    const struct function own = {algorithm, function->alpha, function->beta};
    for (int64_t i = 0; i < count; i++) {
        const struct slope slope = slope_in_f32(&own, x[i]);
        values[i] = slope.value;
        errors[i] = slope.error * share_left(algorithm);
    }
}

VECTORIZED static void derive(const struct function *function, int64_t count, const double *x,
                              double *restrict values, double *restrict errors) {
#define CASE(algorithm)                                                                            \
    case algorithm: derive_as(algorithm, function, count, x, values, errors); break;
    switch (function->algorithm) {
        EACH_FUNCTION(CASE)
        CASE(ALG_CLIP_V2_DST)
        CASE(ALG_ELU_DST)
        CASE(ALG_EXP_DST)
        CASE(ALG_LOGISTIC_DST)
        CASE(ALG_RELU_DST)
        CASE(ALG_SQRT_DST)
        CASE(ALG_TANH_DST)
    default: derive_as(ALG_UNDEF, function, count, x, values, errors); break;
    }
#undef CASE
}

void derivative_run(const struct function *function, int64_t count, const double *x, double *values,
                    double *errors) {
    derive(function, count, x, values, errors);
    for (int64_t i = 0; approximation_exists(function->approximation) && i < count; i++)
        errors[i] += inherited_error(function, x[i], values[i]);
}
