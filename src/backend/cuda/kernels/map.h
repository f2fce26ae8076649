// The kernel that follows a library's: zero-point compensation, scales, bias, post-ops, dst scale
// and dst zero point, and then the only conversion. With no actions it copies between layouts.
#pragma once

#include "backend/cuda/kernels/lanes.h"

KERNEL_CODE float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}
KERNEL_CODE float softened(float x) {
    return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
}
KERNEL_CODE float ramp(float x) {
    return fminf(fmaxf(x, 0), 1);
}

// The functions that need many registers. Most cases have none, and get a kernel without them.
static inline bool action_is_curved(enum algorithm algorithm) {
    return algorithm_is_eltwise(algorithm) && algorithm != ALG_RELU && algorithm != ALG_LINEAR &&
           algorithm != ALG_CLIP && algorithm != ALG_CLIP_V2;
}

KERNEL_CODE float curve(enum algorithm algorithm, float x, float alpha, float beta) {
    switch (algorithm) {
    case ALG_ABS: return fabsf(x);
    case ALG_ELU: return x > 0 ? x : alpha * expm1f(x);
    case ALG_EXP: return expf(x);
    case ALG_GELU_ERF: return 0.5F * x * (1 + erff(x * 0.70710678F));
    case ALG_GELU_TANH: return x * sigmoid(1.59576912F * x * (1 + 0.044715F * x * x));
    case ALG_HARDSIGMOID: return ramp(alpha * x + beta);
    case ALG_HARDSWISH: return x * ramp(alpha * x + beta);
    case ALG_LOG: return logf(x);
    case ALG_LOGISTIC: return sigmoid(x);
    case ALG_MISH: return x * tanhf(softened(x));
    // CUDA's powf may be four units in the last place off.
    case ALG_POW: return (float)((double)alpha * pow((double)x, (double)beta));
    case ALG_ROUND: return rintf(x);
    case ALG_SOFT_RELU: return softened(alpha * x) / alpha;
    case ALG_SQRT: return sqrtf(x);
    case ALG_SQUARE: return x * x;
    case ALG_SWISH: return x * sigmoid(alpha * x);
    default: return tanhf(x);
    }
}

// A call for each element keeps the kernel small, for the functions that few models have.
SHARED_KERNEL_CODE float rare_curve(enum algorithm algorithm, float x, float alpha, float beta) {
    return curve(algorithm, x, alpha, beta);
}

#define CURVE(algorithm)                                                                           \
    case algorithm: EACH_LANE x[lane] = curve(algorithm, x[lane], alpha, beta); break

KERNEL_CODE void act_curved(const struct action *action, struct tile tile, float x[TILE_LANES]) {
    const float alpha = action->alpha;
    const float beta = action->beta;
    switch (action->algorithm) {
        CURVE(ALG_GELU_ERF);
        CURVE(ALG_GELU_TANH);
        CURVE(ALG_HARDSWISH);
        CURVE(ALG_LOGISTIC);
        CURVE(ALG_SWISH);
        CURVE(ALG_TANH);
    default: EACH_LANE x[lane] = rare_curve(action->algorithm, x[lane], alpha, beta);
    }
}

KERNEL_CODE void act_alone(const struct action *action, bool has_curves, struct tile tile,
                           float x[TILE_LANES]) {
    const float alpha = action->alpha;
    const float beta = action->beta;
    switch (action->algorithm) {
    case ALG_RELU: EACH_LANE x[lane] = x[lane] > 0 ? x[lane] : alpha * x[lane]; break;
    case ALG_LINEAR: EACH_LANE x[lane] = alpha * x[lane] + beta; break;
    case ALG_CLIP:
    case ALG_CLIP_V2: EACH_LANE x[lane] = fminf(fmaxf(x[lane], alpha), beta); break;
    default:
        if (has_curves)
            act_curved(action, tile, x);
    }
}

KERNEL_CODE void invert(const struct view *view, struct tile tile, float y[TILE_LANES]) {
    if (is_uniform(view)) {
        const float only = 1 / y[0];
        EACH_LANE y[lane] = only;
    } else {
        EACH_LANE y[lane] = 1 / y[lane];
    }
}

KERNEL_CODE void act_with(const struct action *action, struct tile tile, const float y[TILE_LANES],
                          float x[TILE_LANES]) {
    switch (action->algorithm) {
    case ALG_ADD: EACH_LANE x[lane] += y[lane]; break;
    case ALG_SUB: EACH_LANE x[lane] -= y[lane]; break;
    case ALG_MUL: EACH_LANE x[lane] *= y[lane]; break;
    case ALG_DIV: EACH_LANE x[lane] /= y[lane]; break;
    case ALG_SUM: EACH_LANE x[lane] += action->alpha * (y[lane] - action->beta); break;
    case ALG_PRELU: EACH_LANE x[lane] = x[lane] > 0 ? x[lane] : x[lane] * y[lane]; break;
    case ALG_MAX: EACH_LANE x[lane] = fmaxf(x[lane], y[lane]); break;
    case ALG_MIN: EACH_LANE x[lane] = fminf(x[lane], y[lane]); break;
    case ALG_EQ: EACH_LANE x[lane] = (float)(x[lane] == y[lane]); break;
    case ALG_NE: EACH_LANE x[lane] = (float)(x[lane] != y[lane]); break;
    case ALG_GE: EACH_LANE x[lane] = (float)(x[lane] >= y[lane]); break;
    case ALG_GT: EACH_LANE x[lane] = (float)(x[lane] > y[lane]); break;
    case ALG_LE: EACH_LANE x[lane] = (float)(x[lane] <= y[lane]); break;
    default: EACH_LANE x[lane] = (float)(x[lane] < y[lane]); break;
    }
}

KERNEL_CODE void correct(const struct correction *correction, const uint32_t at[SPACE_RANK],
                         struct tile tile, uint32_t totals[TILE_LANES]) {
    uint32_t place[SPACE_RANK];
    uint32_t sums[TILE_LANES];
    uint32_t zero_points[TILE_LANES] = {0};
    UNROLLED for (int axis = 0; axis < SPACE_RANK; axis++) {
        const struct interior interior = correction->interiors[axis];
        place[axis] = at[axis] > interior.last    ? at[axis] - interior.last + interior.first
                      : at[axis] > interior.first ? interior.first
                                                  : at[axis];
    }
    load_integers(&correction->sums, offset_of(&correction->sums, place), tile, sums);
    if (correction->zero_point.data)
        load_integers(&correction->zero_point, offset_of(&correction->zero_point, at), tile,
                      zero_points);
    EACH_LANE totals[lane] -= sums[lane] * (zero_points[lane] + (uint32_t)correction->shift);
}

// Compensation is in integers, where terms that cancel lose nothing.
KERNEL_CODE void load_result(const struct map_job *job, const uint32_t at[SPACE_RANK],
                             struct tile tile, float x[TILE_LANES]) {
    uint32_t totals[TILE_LANES];
    if (!job->correction_count) {
        load_floats(&job->from, offset_of(&job->from, at), tile, x);
        return;
    }
    load_integers(&job->from, offset_of(&job->from, at), tile, totals);
    for (int i = 0; i < job->correction_count; i++)
        correct(&job->corrections[i], at, tile, totals);
    decode_lanes(DTYPE_S32, tile, totals, x);
}

KERNEL_CODE void map_thread(const struct map_job *job, uint32_t thread, uint32_t rows,
                            bool has_curves) {
    uint32_t at[SPACE_RANK];
    float x[TILE_LANES];
    float y[TILE_LANES];
    locate(&job->space, thread, at);
    at[0] *= LANES;
    const struct tile tile = {rows,
                              job->length - at[0] < LANES ? job->length - at[0] : (uint32_t)LANES};
    load_result(job, at, tile, x);
    for (int i = 0; i < job->action_count; i++) {
        const struct action *action = &job->actions[i];
        if (!action->operand.data) {
            act_alone(action, has_curves, tile, x);
            continue;
        }
        load_floats(&action->operand, offset_of(&action->operand, at), tile, y);
        if (action->inverts)
            invert(&action->operand, tile, y);
        if (action->algorithm == ALG_SELECT) {
            const struct view *condition = &job->actions[++i].operand;
            uint32_t keeps[TILE_LANES];
            load_bits(condition, offset_of(condition, at), tile, keeps);
            EACH_LANE x[lane] = keeps[lane] ? x[lane] : y[lane];
        } else {
            act_with(action, tile, y, x);
        }
    }
    store_floats(&job->to, offset_of(&job->to, at), tile, x);
}
