#include "ref/bounded.h"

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
    for (int64_t i = 0; i < total; i++) {
        const float likely = (float)DEVIATIONS * deviations[i] + 0x1p-100F;
        radii[i] = likely < radii[i] ? likely : radii[i];
    }
}

// Between two neighbouring codes the error is half a step either way. With more of them in reach,
// the rounding is noise like any other.
static struct uncertain rounded_to_integer(enum dtype dtype, struct uncertain x, double low,
                                           double high) {
    if (high - low <= 1)
        return uncertain_between(low, high);
    const double middle = clamp(x.middle, low, high);
    const double error = greater(fabs(dtype_round_one(dtype, middle) - middle), sqrt(1.0 / 12));
    return (struct uncertain){middle, greater(middle - low, high - middle),
                              uncertain_hypot(x.deviation, error)};
}

// Where the rounded value is certain, the middle lies between that and the value itself.
static struct uncertain rounded_to_float(enum dtype dtype, struct uncertain x, double low,
                                         double high) {
    if (greater(fabs(x.middle - x.radius), fabs(x.middle + x.radius)) > dtype_info(dtype)->highest)
        return uncertain_unknown(); // it may saturate, or not
    const double least = lesser(low, x.middle - x.radius);
    const double most = greater(high, x.middle + x.radius);
    const double middle = low == high ? (least + most) / 2 : x.middle;
    const double noise = most > least ? interval_spacing(dtype, x.middle) / sqrt(12) : 0;
    return (struct uncertain){middle, greater(middle - least, most - middle),
                              uncertain_hypot(x.deviation, noise)};
}

static void round_run(struct bounded *value, enum dtype dtype, struct intervals *run) {
    for (int64_t i = 0; i < run->count; i++) {
        const struct uncertain x = bounded_get(value, run->start + i);
        run->low[i] = x.middle - x.radius;
        run->high[i] = x.middle + x.radius;
        run->unjudged[i] = 0;
    }
    interval_round(dtype, run);
    for (int64_t i = 0; i < run->count; i++) {
        const struct uncertain x = bounded_get(value, run->start + i);
        if (isinf(x.middle) && !dtype_info(dtype)->has_infinity)
            bounded_set(value, run->start + i, uncertain_unknown());
        else if (isfinite(x.middle + x.radius))
            bounded_set(value, run->start + i,
                        dtype_is_integer(dtype)
                            ? rounded_to_integer(dtype, x, run->low[i], run->high[i])
                            : rounded_to_float(dtype, x, run->low[i], run->high[i]));
    }
}

void bounded_round(struct bounded *value, enum dtype dtype) {
    const int64_t total = dtype == DTYPE_F32 ? 0 : shape_count(&value->middle.shape);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        struct intervals run;
        run.start = start;
        run.count = total - start < RUN_LENGTH ? total - start : RUN_LENGTH;
        round_run(value, dtype, &run);
    }
}

void bounded_loosen(struct bounded *value, double relative, double least) {
    const int64_t total = shape_count(&value->middle.shape);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t index = 0; index < total; index++) {
        const struct uncertain x = bounded_get(value, index);
        const double most = fabs(x.middle) + x.radius;
        const double floor = lesser(least, most);
        bounded_set(
            value, index,
            uncertain_widened(x, (struct uncertain){0, relative * most + floor,
                                                    (relative * fabs(x.middle) + floor) / 2}));
    }
}
