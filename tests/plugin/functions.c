// Functions of one and of two numbers, by their names.
#include <stdio.h>

#include "work.h"

static bool is(const char *name, const char *other) {
    return name[0] == other[0] && strcmp(name, other) == 0;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return x > 40 ? x : log1p(exp(x));
}

// x times a gate.
static struct point gated(double x, double gate, double slope) {
    return (struct point){x * gate, gate + (slope == 0 ? 0 : x * slope)};
}

static struct point gated_by_sigmoid(double x, double inner, double slope) {
    return gated(x, sigmoid(inner), sigmoid(inner) * sigmoid(-inner) * slope);
}

static struct point from_input(const char *name, double x, double alpha, double beta) {
    const double line = alpha * x + beta;
    const struct point ramp = {line < 0   ? 0
                               : line > 1 ? 1
                                          : line,
                               line > 0 && line < 1 ? alpha : 0};
    if (is(name, "relu"))
        return x > 0 ? (struct point){x, 1} : (struct point){alpha * x, alpha};
    if (is(name, "linear"))
        return (struct point){line, alpha};
    if (is(name, "abs"))
        return (struct point){fabs(x), (x > 0) - (x < 0)};
    if (is(name, "clip") || is(name, "clip_v2"))
        return (struct point){x < alpha  ? alpha
                              : x > beta ? beta
                                         : x,
                              x > alpha && (x < beta || (x == beta && is(name, "clip")))};
    if (is(name, "elu"))
        return x > 0 ? (struct point){x, 1} : (struct point){alpha * expm1(x), alpha * exp(x)};
    if (is(name, "exp"))
        return (struct point){exp(x), exp(x)};
    if (is(name, "gelu_erf"))
        return gated(x, erfc(-x / M_SQRT2) / 2, exp(-x * x / 2) / sqrt(2 * M_PI));
    if (is(name, "gelu_tanh"))
        return gated_by_sigmoid(x, sqrt(8 / M_PI) * x * (1 + 0.044715 * x * x),
                                sqrt(8 / M_PI) * (1 + 3 * 0.044715 * x * x));
    if (is(name, "hardsigmoid"))
        return ramp;
    if (is(name, "hardswish"))
        return gated(x, ramp.value, ramp.slope);
    if (is(name, "log"))
        return (struct point){log(x), 1 / x};
    if (is(name, "logistic"))
        return (struct point){sigmoid(x), sigmoid(x) * sigmoid(-x)};
    if (is(name, "mish"))
        return gated(x, tanh(softplus(x)), sigmoid(x) / pow(cosh(softplus(x)), 2));
    if (is(name, "pow"))
        return (struct point){alpha * pow(x, beta),
                              beta == 0 ? 0 : alpha * beta * pow(x, beta - 1)};
    if (is(name, "round"))
        return (struct point){rint(x), 0};
    if (is(name, "soft_relu"))
        return (struct point){softplus(alpha * x) / alpha, sigmoid(alpha * x)};
    if (is(name, "sqrt"))
        return (struct point){sqrt(x), 0.5 / sqrt(x)};
    if (is(name, "square"))
        return (struct point){x * x, 2 * x};
    if (is(name, "swish"))
        return gated_by_sigmoid(x, alpha * x, alpha);
    return (struct point){tanh(x), 1 / pow(cosh(x), 2)};
}

struct point unary(const char *name, double x, double alpha, double beta) {
    if (!strstr(name, "_dst"))
        return from_input(name, x, alpha, beta);
    char plain[32];
    snprintf(plain, sizeof plain, "%.*s", (int)(strstr(name, "_dst") - name), name);
    struct point point = from_input(plain, x, alpha, beta);
    point.slope = is(plain, "elu")        ? (x > 0 ? 1 : x + alpha)
                  : is(plain, "exp")      ? x
                  : is(plain, "logistic") ? x * (1 - x)
                  : is(plain, "sqrt")     ? 0.5 / x
                  : is(plain, "tanh")     ? 1 - x * x
                                          : point.slope;
    return point;
}

double binary(const char *name, double a, double b) {
    return is(name, "add")     ? a + b
           : is(name, "sub")   ? a - b
           : is(name, "mul")   ? a * b
           : is(name, "div")   ? a / b
           : is(name, "max")   ? fmax(a, b)
           : is(name, "min")   ? fmin(a, b)
           : is(name, "prelu") ? (a > 0 ? a : a * b)
           : is(name, "eq")    ? a == b
           : is(name, "ne")    ? a != b
           : is(name, "ge")    ? a >= b
           : is(name, "gt")    ? a > b
           : is(name, "le")    ? a <= b
                               : a < b;
}
