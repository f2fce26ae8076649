#include "ref/bounded.h"

#include <float.h>

#include "base/number.h"
#include "base/octave.h"
#include "ref/interval.h"

bool bounded_create(struct bounded *value, const struct shape *shape, bool has_deviation) {
    *value = (struct bounded){0};
    return tensor_create(&value->middle, DTYPE_F32, shape) &&
           tensor_create(&value->radius, DTYPE_F32, shape) &&
           (!has_deviation || tensor_create(&value->deviation, DTYPE_F32, shape));
}

void bounded_free(struct bounded *value) {
    if (!value->is_borrowed) {
        tensor_free(&value->middle);
        tensor_free(&value->radius);
        tensor_free(&value->deviation);
    }
    *value = (struct bounded){0};
}

struct bounded bounded_reshaped(const struct bounded *value, const struct shape *shape) {
    struct bounded result = *value;
    result.middle.shape = result.radius.shape = result.deviation.shape = *shape;
    result.is_borrowed = true;
    return result;
}

struct stored {
    float middle, radius, deviation;
};

static inline struct stored stored_as(struct uncertain x) {
    const bool is_exact = (x.radius == 0) & (fabs(x.middle) == (double)INFINITY);
    const bool is_known = is_exact | (fabs(x.middle) + x.radius < 3.4e38);
    const float middle = (float)(is_known ? x.middle : 0);
    const double lost = is_exact ? 0 : fabs(x.middle - (double)middle);
    const double radius = x.radius + lost;
    const double deviation = uncertain_hypot(x.deviation, lost);
    // Storing the radius as f32 must not make it smaller.
    const double enough =
        (double)(float)radius == radius ? radius : radius * (1 + 4 * ROUNDOFF) + 0x1p-126;
    return (struct stored){middle, (float)(is_known ? enough : (double)INFINITY),
                           (float)((is_known & (deviation < 1e38)) ? deviation : (double)INFINITY)};
}

void bounded_set(struct bounded *value, int64_t index, struct uncertain x) {
    const struct stored stored = stored_as(x);
    ((float *)value->middle.data)[index] = stored.middle;
    ((float *)value->radius.data)[index] = stored.radius;
    if (value->deviation.data)
        ((float *)value->deviation.data)[index] = stored.deviation;
}

void bounded_load(const struct bounded *value, int64_t start, int64_t stride, int64_t count,
                  struct uncertain_run *run) {
    const void *radii = value->radius.data;
    dtype_load(value->middle.dtype, value->middle.data, start, stride, count, run->middle);
    if (radii) {
        dtype_load(DTYPE_F32, radii, start, stride, count, run->radius);
        dtype_load(DTYPE_F32, value->deviation.data ? value->deviation.data : radii, start, stride,
                   count, run->deviation);
    } else {
        vector_fill(run->radius, count, 0);
        vector_fill(run->deviation, count, 0);
    }
}

VECTORIZED static void store_adjacent(const struct uncertain_run *run, int64_t count,
                                      float *restrict middles, float *restrict radii,
                                      float *restrict deviations) {
    for (int64_t i = 0; i < count; i++) {
        const struct stored stored = stored_as(uncertain_at(run, i));
        middles[i] = stored.middle;
        radii[i] = stored.radius;
        deviations[i] = stored.deviation;
    }
}

void bounded_store(struct bounded *value, int64_t start, int64_t stride, int64_t count,
                   const struct uncertain_run *run) {
    float unused[RUN_LENGTH];
    if (stride == 1)
        store_adjacent(run, count, (float *)value->middle.data + start,
                       (float *)value->radius.data + start,
                       value->deviation.data ? (float *)value->deviation.data + start : unused);
    for (int64_t i = 0; stride != 1 && i < count; i++)
        bounded_set(value, start + i * stride, uncertain_at(run, i));
}

void bounded_update(struct bounded *value, bounded_change *change, const void *context) {
    const int64_t total = shape_count(&value->middle.shape);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        struct uncertain_run run;
        bounded_load(value, start, 1, count, &run);
        change(context, start, count, &run);
        bounded_store(value, start, 1, count, &run);
    }
}

bool bounded_is_exact(const struct bounded *value) {
    const float *radii = value->radius.data;
    const int64_t total = radii ? shape_count(&value->radius.shape) : 0;
    for (int64_t i = 0; i < total; i++) {
        if (radii[i] != 0)
            return false;
    }
    return true;
}

// The floor covers what a kernel flushes to zero, and deviations too small for f32.
void bounded_narrow(struct bounded *value) {
    float *radii = value->radius.data;
    const float *deviations = value->deviation.data;
    const int64_t total = deviations ? shape_count(&value->radius.shape) : 0;
#pragma omp parallel for simd schedule(static) if (parallel                                        \
                                                   : total >= 4 * (int64_t)PARALLEL_THRESHOLD)
    for (int64_t i = 0; i < total; i++) {
        const float likely = (float)DEVIATIONS * deviations[i] + 0x1p-100F;
        radii[i] = likely < radii[i] ? likely : radii[i];
    }
}

// Between two neighbouring codes the error is half a step either way. With more of them in reach,
// the rounding is noise like any other.
static inline struct uncertain rounded_to_integer(struct uncertain x, double low, double high) {
    const double middle = clamp(x.middle, low, high);
    const double error = greater(fabs(rint(middle) - middle), sqrt(1.0 / 12));
    return uncertain_choose(high - low <= 1, uncertain_between(low, high),
                            (struct uncertain){middle, greater(middle - low, high - middle),
                                               uncertain_hypot(x.deviation, error)});
}

// Where the rounded value is certain, the middle lies between that and the value itself.
static inline struct uncertain rounded_to_float(struct uncertain x, double low, double high,
                                                double spacing) {
    const double least = lesser(low, x.middle - x.radius);
    const double most = greater(high, x.middle + x.radius);
    const double middle = low == high ? (least + most) / 2 : x.middle;
    const double noise = most > least ? spacing / sqrt(12) : 0;
    return (struct uncertain){middle, greater(middle - least, most - middle),
                              uncertain_hypot(x.deviation, noise)};
}

VECTORIZED static void round_run(const void *context, int64_t start, int64_t count,
                                 struct uncertain_run *restrict run) {
    const enum dtype dtype = *(const enum dtype *)context;
    const struct dtype_info type = *dtype_info(dtype);
    const double least_normal = interval_least_normal(dtype);
    const double last_place = ldexp(1, -type.mantissa_bits);
    struct intervals ends;
    ends.start = start;
    ends.count = count;
    for (int64_t i = 0; i < count; i++) {
        ends.low[i] = run->middle[i] - run->radius[i];
        ends.high[i] = run->middle[i] + run->radius[i];
        ends.unjudged[i] = 0;
    }
    interval_round(dtype, &ends);
    for (int64_t i = 0; i < (type.is_integer ? count : 0); i++) {
        const struct uncertain x = uncertain_at(run, i);
        const struct uncertain rounded = rounded_to_integer(x, ends.low[i], ends.high[i]);
        const bool is_finite = fabs(x.middle) + x.radius < (double)INFINITY;
        uncertain_put(run, i, uncertain_choose(is_finite, rounded, uncertain_unknown()));
    }
    // Past the range of a float type a value may saturate, or not. An exact infinity stays one.
    const double most_kept = type.has_infinity ? (double)INFINITY : 0;
    for (int64_t i = 0; i < (type.is_integer ? 0 : count); i++) {
        const struct uncertain x = uncertain_at(run, i);
        const double size = fabs(x.middle);
        const struct uncertain rounded = rounded_to_float(
            x, ends.low[i], ends.high[i], octave_of(greater(size, least_normal)) * last_place);
        const struct uncertain beyond =
            uncertain_choose((size > DBL_MAX) & (size <= most_kept), x, uncertain_unknown());
        uncertain_put(run, i, uncertain_choose(size + x.radius <= type.highest, rounded, beyond));
    }
}

void bounded_round(struct bounded *value, enum dtype dtype) {
    if (dtype != DTYPE_F32)
        bounded_update(value, round_run, &dtype);
}

struct loss {
    double relative, least;
};

VECTORIZED static void loosen_run(const void *context, UNUSED int64_t start, int64_t count,
                                  struct uncertain_run *run) {
    const struct loss loss = *(const struct loss *)context;
    for (int64_t i = 0; i < count; i++) {
        const struct uncertain x = uncertain_at(run, i);
        const double most = fabs(x.middle) + x.radius;
        const double floor = lesser(loss.least, most);
        uncertain_put(
            run, i,
            uncertain_widened(x, (struct uncertain){0, loss.relative * most + floor,
                                                    (loss.relative * fabs(x.middle) + floor) / 2}));
    }
}

void bounded_loosen(struct bounded *value, double relative, double least) {
    bounded_update(value, loosen_run, &(struct loss){relative, least});
}
