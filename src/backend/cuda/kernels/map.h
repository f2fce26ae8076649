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

// The operand of a lane. Its values repeat after `period` lanes.
#define Y y[lane % period]

KERNEL_CODE void act_with(const struct action *action, struct tile tile, uint32_t period,
                          const float y[TILE_LANES], float x[TILE_LANES]) {
    if (action->algorithm == ALG_MUL) {
        EACH_LANE x[lane] *= Y;
        return;
    }
    switch (action->algorithm) {
    case ALG_ADD: EACH_LANE x[lane] += Y; break;
    case ALG_SUB: EACH_LANE x[lane] -= Y; break;
    case ALG_DIV: EACH_LANE x[lane] /= Y; break;
    case ALG_SUM: EACH_LANE x[lane] += action->alpha * (Y - action->beta); break;
    case ALG_PRELU: EACH_LANE x[lane] = x[lane] > 0 ? x[lane] : x[lane] * Y; break;
    case ALG_MAX: EACH_LANE x[lane] = fmaxf(x[lane], Y); break;
    case ALG_MIN: EACH_LANE x[lane] = fminf(x[lane], Y); break;
    case ALG_EQ: EACH_LANE x[lane] = (float)(x[lane] == Y); break;
    case ALG_NE: EACH_LANE x[lane] = (float)(x[lane] != Y); break;
    case ALG_GE: EACH_LANE x[lane] = (float)(x[lane] >= Y); break;
    case ALG_GT: EACH_LANE x[lane] = (float)(x[lane] > Y); break;
    case ALG_LE: EACH_LANE x[lane] = (float)(x[lane] <= Y); break;
    default: EACH_LANE x[lane] = (float)(x[lane] < Y); break;
    }
}

// `rows` is 1 if all the thread's rows have the same operand, as with a value for each channel.
KERNEL_CODE void act_with_rows(const struct action *action, const uint32_t at[SPACE_RANK],
                               struct tile tile, uint32_t rows, float x[TILE_LANES]) {
    const struct view *operand = &action->operand;
    const uint32_t period = rows * LANES;
    struct tile part = tile;
    float y[TILE_LANES];
    part.rows = rows;
    load_floats(operand, offset_of(operand, at), part, y);
    if (action->inverts && rows == 1 && operand->strides[0] == 0) {
        const float only = 1 / y[0];
        EACH_LANE_OF_ROW y[lane] = only;
    } else if (action->inverts) {
        UNROLLED for (uint32_t lane = 0; lane < period; lane++) y[lane] = 1 / y[lane];
    }
    if (!tile.is_dense && action->algorithm == ALG_SELECT) {
        const struct view *condition = &action[1].operand;
        uint32_t keeps[TILE_LANES];
        load_bits(condition, offset_of(condition, at), tile, keeps);
        EACH_LANE x[lane] = keeps[lane] ? x[lane] : Y;
    } else {
        act_with(action, tile, period, y, x);
    }
}

KERNEL_CODE void subtract_rows(const struct correction *correction, const uint32_t at[SPACE_RANK],
                               const uint32_t place[SPACE_RANK], struct tile tile, uint32_t rows,
                               uint32_t totals[TILE_LANES]) {
    const uint32_t period = rows * LANES;
    struct tile part = tile;
    uint32_t y[TILE_LANES];
    uint32_t zero_points[TILE_LANES] = {0};
    part.rows = rows;
    load_rows(&correction->sums, sizeof(int32_t), offset_of(&correction->sums, place), part, y);
    if (correction->zero_point.data)
        load_integers(&correction->zero_point, offset_of(&correction->zero_point, at), part,
                      zero_points);
    EACH_LANE totals[lane] -= Y * (zero_points[lane % period] + (uint32_t)correction->shift);
}

KERNEL_CODE void correct(const struct correction *correction, const uint32_t at[SPACE_RANK],
                         struct tile tile, uint32_t totals[TILE_LANES]) {
    uint32_t place[SPACE_RANK];
    UNROLLED for (int axis = 0; axis < SPACE_RANK; axis++) {
        const struct interior interior = correction->interiors[axis];
        place[axis] = at[axis] > interior.last    ? at[axis] - interior.last + interior.first
                      : at[axis] > interior.first ? interior.first
                                                  : at[axis];
    }
    if (tile.rows == 1 || tile.is_dense ||
        !(correction->sums.row_stride | correction->zero_point.row_stride))
        subtract_rows(correction, at, place, tile, 1, totals);
    else
        subtract_rows(correction, at, place, tile, tile.rows, totals);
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
    EACH_LANE x[lane] = decode(DTYPE_S32, totals[lane]);
}

static inline bool view_is_dense(const struct view *view) {
    return view->is_aligned || view->strides[0] == 0;
}

// Whether a wide map can do without the paths that cost most registers and instructions. That is so
// for the usual epilogue, which would otherwise be bound by those and not by memory.
static inline bool map_is_dense(const struct map_job *job) {
    bool is_dense = job->space.rank <= DENSE_RANK && job->length % LANES == 0 &&
                    view_is_dense(&job->from) && job->to.is_aligned;
    for (int i = 0; i < job->correction_count; i++) {
        const struct correction *correction = &job->corrections[i];
        is_dense = is_dense && view_is_dense(&correction->sums) && !correction->sums.row_stride &&
                   view_is_dense(&correction->zero_point) && !correction->zero_point.row_stride;
    }
    for (int i = 0; i < job->action_count; i++)
        is_dense = is_dense && view_is_dense(&job->actions[i].operand) &&
                   job->actions[i].algorithm != ALG_SELECT;
    return is_dense;
}

KERNEL_CODE void map_thread(const struct map_job *job, uint32_t thread, uint32_t rows,
                            bool is_dense, bool has_curves) {
    uint32_t at[SPACE_RANK];
    float x[TILE_LANES];
    locate(&job->space, is_dense ? DENSE_RANK : SPACE_RANK, thread, at);
    at[0] *= LANES;
    const struct tile tile = {
        rows, job->length - at[0] < LANES ? job->length - at[0] : (uint32_t)LANES, is_dense};
    if (job->ahead.data)
        prefetch_rows(&job->ahead, offset_of(&job->ahead, at), tile);
    load_result(job, at, tile, x);
    for (int i = 0; i < job->action_count; i++) {
        const struct action *action = &job->actions[i];
        if (!action->operand.data)
            act_alone(action, has_curves, tile, x);
        else if (rows == 1 || action->operand.row_stride == 0)
            act_with_rows(action, at, tile, 1, x);
        else
            act_with_rows(action, at, tile, rows, x);
        i += !is_dense && action->algorithm == ALG_SELECT;
    }
    store_floats(&job->to, offset_of(&job->to, at), tile, x);
}
