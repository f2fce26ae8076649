#include "ops/rnn/noisy.h"

#include "base/number.h"

VECTORIZED static void list_bounds(const struct noisy *x, int64_t count, double *restrict values,
                                   double *restrict bounds) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = x[i].value;
        bounds[i] = noisy_bound(x[i]);
    }
}

void noisy_bounds(const struct noisy *x, int64_t count, double *values, double *bounds) {
    list_bounds(x, count, values, bounds);
}

static inline struct noisy activated(struct noisy x, double y, double slope, double allowance) {
    const double own = allowance / 4;
    return (struct noisy){y, slope * slope * x.variance + own * own};
}

// Within the bound, the slope of a smooth function changes by less than its own size times
// `growth`: |f''| is at most f' for logistic, and 2 f' for tanh.
static inline double steepest_slope(double here, double growth, double most) {
    return growth < 1 ? lesser(here * (1 + growth), most) : most;
}

VECTORIZED static void carry_errors(struct function function, int64_t count, const double *y,
                                    const double *allowances, struct noisy *restrict x) {
    for (int64_t i = 0; function.algorithm == ALG_RELU && i < count; i++) {
        const double reach = DEVIATIONS * sqrt(x[i].variance);
        x[i] = activated(x[i], y[i], x[i].value + reach > 0 ? 1 : function.alpha, allowances[i]);
    }
    for (int64_t i = 0; function.algorithm == ALG_TANH && i < count; i++) {
        const double reach = DEVIATIONS * sqrt(x[i].variance);
        x[i] = activated(x[i], y[i], steepest_slope(1 - y[i] * y[i], 2 * reach, 1), allowances[i]);
    }
    for (int64_t i = 0; function.algorithm == ALG_LOGISTIC && i < count; i++) {
        const double reach = DEVIATIONS * sqrt(x[i].variance);
        x[i] = activated(x[i], y[i], steepest_slope(y[i] * (1 - y[i]), reach, 0.25), allowances[i]);
    }
}

VECTORIZED static void list_values(const struct noisy *x, int64_t count, double *restrict values) {
    for (int64_t i = 0; i < count; i++)
        values[i] = x[i].value;
}

void noisy_activate(const struct function *function, enum reference_path path, struct noisy *x,
                    int64_t count) {
    for (int64_t first = 0; first < count; first += RUN_LENGTH) {
        const int64_t length = number_min(RUN_LENGTH, count - first);
        _Alignas(64) double inputs[RUN_LENGTH];
        _Alignas(64) double y[RUN_LENGTH];
        _Alignas(64) double allowances[RUN_LENGTH];
        list_values(x + first, length, inputs);
        const bool is_done =
            path == REFERENCE_FAST && function_run(function, length, inputs, y, allowances);
        for (int64_t i = 0; !is_done && i < length; i++) {
            y[i] = function_value(function, inputs[i]);
            allowances[i] = function_allowance(function, inputs[i], y[i]);
        }
        carry_errors(*function, length, y, allowances, x + first);
    }
}

// Relu's slope jumps at zero. Close to that it may be either, and so is half the jump from their
// middle. In the outer half of the bound the other one is rare, and only has to be covered.
static struct noisy relu_slope(double alpha, struct noisy y) {
    const double bound = DEVIATIONS * sqrt(y.variance);
    const double jump = bound > LEAST_ERROR && fabs(y.value) <= bound ? 1 - alpha : 0;
    if (jump > 0 && fabs(y.value) <= bound / 2)
        return (struct noisy){(1 + alpha) / 2, jump * jump / 4};
    return (struct noisy){y.value > 0 ? 1 : alpha, jump * jump / 16};
}

struct noisy noisy_slope(const struct function *function, struct noisy y) {
    return function->algorithm == ALG_RELU   ? relu_slope(function->alpha, y)
           : function->algorithm == ALG_TANH ? noisy_tanh_slope(y)
                                             : noisy_logistic_slope(y);
}

struct storage storage_of(enum dtype dtype, double scale, double shift) {
    const struct dtype_info *type = dtype_info(dtype);
    if (type->is_integer)
        return (struct storage){dtype,        scale,         shift,           0, 1 / scale, 0, 1,
                                type->lowest, type->highest, (double)INFINITY};
    const double step = ldexp(1, -type->mantissa_bits);
    const double least = ldexp(step, 1 - type->exponent_bias);
    const bool is_narrow = dtype != DTYPE_F32;
    return (struct storage){dtype,
                            scale,
                            shift,
                            is_narrow ? step : 0,
                            is_narrow ? least : 0,
                            step,
                            least,
                            2 * type->lowest,
                            2 * type->highest,
                            type->highest};
}
