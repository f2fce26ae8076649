#include "data/target.h"

#include <math.h>

#include "base/vector.h"
#include "ref/function.h"

// Most functions bend within a deviation or two of this.
#define CURVE 1.5

static struct target target_for_dst(const struct problem *problem, struct target_stage stage) {
    const struct quantization_entry *scale = &problem->scales.of[stage.quantized];
    const struct quantization_entry *zero_point = &problem->zero_points.of[stage.quantized];
    const struct dtype_info *info = dtype_info(stage.dtype);
    const double factor = !scale->mask.policy            ? 1
                          : !mask_is_single(scale->mask) ? TYPICAL_FACTOR
                          : scale->value > 0             ? scale->value
                                                         : 1;
    // Scales that are computed in an 8-bit float should be near 1, where that has all its bits.
    if (mask_is_dynamic(scale->mask)) {
        const double deviation =
            scale->mask.policy == POLICY_MX ? CURVE : lesser(info->highest, 1e30) / 2;
        return (struct target){deviation, 16 * deviation};
    }
    if (info->is_integer && info->bits <= 8) {
        // About a twentieth of the outputs then saturate at the farther end.
        const double zero = mask_is_single(zero_point->mask) ? zero_point->value
                                                             : (info->lowest + info->highest) / 2;
        const double deviation = factor * greater(info->highest - zero, zero - info->lowest) / 1.6;
        return (struct target){deviation, deviation};
    }
    if (info->is_integer)
        return (struct target){factor * 1e5, factor * 0x1p31};
    const double most = factor * lesser(info->highest, 1e30) / 16;
    return (struct target){
        lesser(most * 4, zero_point->mask.policy || info->bits <= 8 ? CURVE * factor : CURVE),
        most};
}

static struct target exactly(double deviation) {
    return (struct target){deviation, deviation};
}

static struct target divided(struct target target, double divisor) {
    return divisor > 0 && isfinite(divisor)
               ? (struct target){target.deviation / divisor, target.most / divisor}
               : target;
}

static double typical_factor(const struct post_op *post_op) {
    return dtype_is_integer(post_op->dtype) ? TYPICAL_INTEGER_FACTOR : TYPICAL_FACTOR;
}

static struct target before_power(struct target after, double factor, double exponent) {
    if (exponent < 1)
        return exactly(CURVE);
    after = divided(after, factor);
    return (struct target){pow(after.deviation, 1 / exponent) / sqrt(exponent),
                           pow(after.most, 1 / exponent) / exponent};
}

struct target target_before(const struct post_op *post_op, struct target after, bool curved) {
    const double alpha = fabs((double)post_op->alpha);
    const double beta = fabs((double)post_op->beta);
    switch (algorithm_forward(post_op->algorithm)) {
    case ALG_LINEAR: return divided(after, alpha);
    case ALG_MUL: return divided(after, typical_factor(post_op));
    case ALG_DIV: return divided(after, 1 / typical_factor(post_op));
    case ALG_SQUARE: return before_power(after, 1, 2);
    case ALG_POW: return before_power(after, alpha, (double)post_op->beta);
    case ALG_TANH:
    case ALG_LOGISTIC: return exactly(CURVE);
    case ALG_EXP: return exactly(clamp(log(after.deviation) / 1.6, CURVE, 8));
    case ALG_HARDSIGMOID: return divided(exactly(greater(0.5, beta)), alpha);
    case ALG_CLIP:
    case ALG_CLIP_V2: {
        const double limit = greater(isinf(alpha) ? 0 : alpha, isinf(beta) ? 0 : beta);
        return limit > 0 && limit < after.most ? exactly(limit * 0.8) : after;
    }
    case ALG_ROUND: return curved ? exactly(4 * CURVE) : after;
    case ALG_SWISH:
    case ALG_SOFT_RELU:
    case ALG_HARDSWISH: return curved ? divided(exactly(CURVE), alpha) : after;
    case ALG_ELU:
    case ALG_GELU_ERF:
    case ALG_GELU_TANH:
    case ALG_MISH: return curved ? exactly(CURVE) : after;
    case ALG_SQRT:
        return (struct target){pow(after.deviation, 2), pow(lesser(after.most, 1e15), 2)};
    default:
        return algorithm_is_comparison(post_op->algorithm) ? (struct target){4 * CURVE, 1e4}
                                                           : after;
    }
}

struct target target_before_post_ops(const struct problem *problem, struct target_stage stage,
                                     bool curved) {
    struct target target = target_for_dst(problem, stage);
    int end = stage.first;
    while (end < problem->post_ops.count && problem->post_ops.at[end].algorithm != ALG_DEPTHWISE)
        end++;
    for (int i = end - 1; i >= stage.first; i--) {
        target = target_before(&problem->post_ops.at[i], target, curved);
        target.deviation = clamp(target.deviation, 1e-12, 1e12);
        target.most = clamp(target.most, target.deviation, 1e30);
    }
    // Dropout enlarges what it keeps.
    return divided(target, 1 / (1 - (double)problem->dropout.probability));
}

double target_after(const struct post_op *post_op, double deviation) {
    if (algorithm_is_comparison(post_op->algorithm))
        return 0.7;
    if (post_op->algorithm == ALG_MUL)
        return deviation * typical_factor(post_op);
    if (post_op->algorithm == ALG_DIV)
        return deviation / typical_factor(post_op);
    if (!algorithm_is_eltwise(post_op->algorithm))
        return deviation;

    // The root mean square over four quantiles of a normal distribution.
    static const double quantiles[] = {-1.3, -0.4, 0.4, 1.3};
    const struct function function = {algorithm_forward(post_op->algorithm), (double)post_op->alpha,
                                      (double)post_op->beta};
    double squares = 0;
    for (int i = 0; i < 4; i++) {
        const double value = function_value(&function, quantiles[i] * deviation);
        squares += isfinite(value) ? value * value / 4 : 0;
    }
    return squares > 0 ? clamp(sqrt(squares), 1e-12, 1e12) : deviation;
}
