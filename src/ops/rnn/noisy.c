#include "ops/rnn/noisy.h"

#include <string.h>

// Within the bound, the slope of a smooth function changes by less than its own size times
// `growth`: |f''| is at most f' for logistic, and 2 f' for tanh.
struct noisy noisy_activate(const struct function *function, struct noisy x) {
    const double y = function_value(function, x.value);
    const double own = function_allowance(function, x.value, y) / 4;
    const double reach = DEVIATIONS * sqrt(x.variance);
    double slope = x.value + reach > 0 ? 1 : function->alpha;
    if (function->algorithm != ALG_RELU) {
        const bool is_tanh = function->algorithm == ALG_TANH;
        const double growth = is_tanh ? 2 * reach : reach;
        const double steepest = is_tanh ? 1 : 0.25;
        const double here = is_tanh ? 1 - y * y : y * (1 - y);
        slope = growth < 1 ? lesser(here * (1 + growth), steepest) : steepest;
    }
    return (struct noisy){y, slope * slope * x.variance + own * own};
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
    const double x = y.value;
    if (function->algorithm == ALG_RELU)
        return relu_slope(function->alpha, y);
    const bool is_tanh = function->algorithm == ALG_TANH;
    const double change = fabs(is_tanh ? 2 * x : 1 - 2 * x) + DEVIATIONS * sqrt(y.variance);
    return noisy_result(is_tanh ? 1 - x * x : x * (1 - x),
                        change * change * y.variance + ROUNDOFF * ROUNDOFF * x * x);
}

// The distance between neighbouring values around this one.
static double spacing_at(const struct storage *storage, double value) {
    uint64_t bits = 0;
    double octave = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= UINT64_C(0x7FF) << 52;
    memcpy(&octave, &bits, sizeof octave);
    return storage->dtype == DTYPE_BF16  ? greater(octave, 0x1p-126) * 0x1p-7
           : storage->dtype == DTYPE_F16 ? greater(octave, 0x1p-14) * 0x1p-10
                                         : 1 / storage->scale;
}

double storage_round(const struct storage *storage, double value) {
    const double code = dtype_round_one(storage->dtype, value * storage->scale + storage->shift);
    return (code - storage->shift) / storage->scale;
}

struct noisy noisy_maybe_round(const struct storage *storage, struct noisy x) {
    if (storage->dtype == DTYPE_F32)
        return x;
    const double spacing = spacing_at(storage, x.value);
    return (struct noisy){x.value, x.variance + spacing * spacing / 12};
}

// Near a tie the error is half a step, which is more than the average.
struct noisy noisy_round(const struct storage *storage, struct noisy x) {
    if (storage->dtype == DTYPE_F32)
        return x;
    const double low = storage_round(storage, x.value - noisy_bound(x));
    if (low == storage_round(storage, x.value + noisy_bound(x)))
        return noisy_exact(low);
    const double spacing = spacing_at(storage, x.value);
    const double error = storage_round(storage, x.value) - x.value;
    return (struct noisy){x.value, x.variance + greater(spacing * spacing / 12, error * error)};
}
