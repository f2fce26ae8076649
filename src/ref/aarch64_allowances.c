#include "ref/aarch64_allowances.h"

#include <math.h>

#include "base/architecture.h"
#include "base/vector.h"

// A process tests one library on one engine, so there is nothing to pass around.
static bool applies = THIS_ARCHITECTURE == ARCHITECTURE_AARCH64;

void aarch64_allowances_apply(bool apply) {
    applies = apply;
}

bool aarch64_has_allowance(const struct function *function) {
    return applies && (function->algorithm == ALG_TANH || function->algorithm == ALG_ELU);
}

// docs/aarch64.md has these rows, and the errors that were sampled.
double aarch64_allowance(const struct function *function, double x, double f) {
    switch (aarch64_has_allowance(function) ? function->algorithm : ALG_UNDEF) {
    // All but the least inputs get 1 - 2 / (1 + exp(2x)), whose error does not shrink with x.
    case ALG_TANH: return fabs(x) < 0x1p-5 ? 0 : 8 * ROUNDOFF;
    // Just below 0, all of the error of SVE's exp is left after the subtraction of 1.
    case ALG_ELU: return x > 0 ? 0 : 8 * ROUNDOFF * greater(fabs(function->alpha), fabs(f));
    default: return 0;
    }
}

// soft_relu begins with a minimum that drops a NaN, and log with the bits of its input.
bool aarch64_may_lose_nan(const struct function *function) {
    return applies && (function->algorithm == ALG_SOFT_RELU || function->algorithm == ALG_LOG);
}
