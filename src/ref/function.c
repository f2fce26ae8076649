#include "ref/function.h"

#include <float.h>
#include <math.h>

#include "base/vector.h"
#include "ref/aarch64_allowances.h"

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

static double soft_plus(double x) {
    return greater(x, 0) + log1p(exp(-fabs(x)));
}

double function_value(const struct function *function, double x) {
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

// docs/checking.md has this table, and where its figures come from.
static double common_allowance(const struct function *function, double x, double f) {
    const double alpha = function->alpha;
    const double u = ROUNDOFF;
    switch (function->algorithm) {
    case ALG_RELU: return x > 0 ? 0 : 4 * u * fabs(f);
    case ALG_SQUARE:
    case ALG_SQRT: return 4 * u * fabs(f);
    case ALG_POW: return 4 * u * fabs(f) + (fabs(f) < 0x1p-126 * fabs(alpha) ? fabs(f) : 0);
    case ALG_TANH: return 8 * u * fabs(f);
    case ALG_EXP:
    case ALG_LOGISTIC: return (8 + 2 * lesser(fabs(x), 128)) * u * fabs(f) + 0x1p-125;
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

bool function_is_defined(const struct function *function, double low, double high) {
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
        if (function->beta < 0 && low <= 0 && high >= 0)
            return false;
        // The power may overflow before alpha brings it back.
        return (low >= 0 || function->beta == floor(function->beta)) &&
               (fabs(function->alpha) >= 1 ||
                greater(pow(fabs(low), function->beta), pow(fabs(high), function->beta)) <
                    (double)FLT_MAX);
    default: return true;
    }
}

double function_binary(enum algorithm algorithm, double x, double operand) {
    switch (algorithm) {
    case ALG_ADD: return x + operand;
    case ALG_SUB: return x - operand;
    case ALG_MUL: return x * operand;
    case ALG_DIV: return x / operand;
    case ALG_MAX: return greater(operand, x);
    case ALG_MIN: return lesser(operand, x);
    case ALG_EQ: return x == operand;
    case ALG_NE: return x != operand;
    case ALG_GE: return x >= operand;
    case ALG_GT: return x > operand;
    case ALG_LE: return x <= operand;
    case ALG_LT: return x < operand;
    case ALG_PRELU: return x > 0 ? x : x * operand;
    default: return (double)NAN;
    }
}
