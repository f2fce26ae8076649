#include "data/fill.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/generation.h"
#include "tensor/buffer.h"

// A step that shares no factor with the count visits every place, and keeps like values apart.
static int step_of(const struct fill_rule *rule) {
    return (rule->list_count % 61 ? 61 : 59) % rule->list_count;
}

static int64_t turn_of(const struct fill_rule *rule, int64_t index) {
    const int64_t turn = index / rule->stride;
    return rule->offset + (rule->live
                               ? turn / rule->length * rule->live + turn % rule->length % rule->live
                               : turn);
}

int fill_place_in_list(const struct fill_rule *rule, int64_t index) {
    const int64_t turn = turn_of(rule, index);
    return (int)((turn + turn / rule->list_count) % rule->list_count * step_of(rule) %
                 rule->list_count);
}

// The same for consecutive elements, with divisions only where the order takes a jump.
static void find_places(const struct fill_rule *rule, int64_t start, int count, int *places) {
    const int step = rule->stride > 1 ? 0 : step_of(rule);
    for (int done = 0; done < count;) {
        const int64_t index = start + done;
        int64_t even = step ? rule->list_count - turn_of(rule, index) % rule->list_count
                            : rule->stride - index % rule->stride;
        if (step && rule->live)
            even = number_min(even, number_min(rule->length - index % rule->length,
                                               rule->live - index % rule->length % rule->live));
        const int end = (int)number_min(count, done + even);
        for (int place = fill_place_in_list(rule, index); done < end; done++) {
            places[done] = place;
            place += step - (place + step >= rule->list_count ? rule->list_count : 0);
        }
    }
}

// A NaN does not keep its payload through a conversion, so its bits are written.
static void write_nan(struct tensor *tensor, int64_t index, int kind) {
    const struct dtype_info *type = dtype_info(tensor->dtype);
    const uint64_t sign = UINT64_C(1) << (type->bits - 1);
    const uint64_t quiet = UINT64_C(1) << (type->mantissa_bits - 1);
    const uint64_t infinity = sign - 2 * quiet;
    const uint64_t codes[FILL_NAN_KINDS] = {sign - 1, 2 * sign - 1, infinity + 1, infinity + quiet};
    const size_t size = (size_t)dtype_size(tensor->dtype);
    memcpy((char *)tensor->data + (size_t)index * size,
           &codes[type->has_infinity ? kind : kind % 2], size);
}

static void fill_from_list(struct tensor *tensor, const struct fill_rule *rule, int64_t start,
                           int count) {
    double values[RUN_LENGTH];
    int places[RUN_LENGTH];
    find_places(rule, start, count, places);
    for (int i = 0; i < count; i++)
        values[i] = rule->list[places[i]];
    dtype_store(tensor->dtype, tensor->data, start, count, values);
    for (int i = 0; i < count; i++) {
        if (isnan(rule->list[places[i]]))
            write_nan(tensor, start + i, places[i] % FILL_NAN_KINDS);
    }
}

// For a list whose values each go to many neighbours.
static void fill_stretches(struct tensor *tensor, const struct fill_rule *rule, int64_t total) {
    const int64_t size = dtype_size(tensor->dtype);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += rule->stride) {
        const int64_t bytes = number_min(rule->stride, total - start) * size;
        char *stretch = (char *)tensor->data + start * size;
        fill_from_list(tensor, rule, start, 1);
        for (int64_t done = size; done < bytes; done *= 2)
            memcpy(stretch + done, stretch, (size_t)number_min(done, bytes - done));
    }
}

// The order comes round again after as many turns as the square of the list's length, so only one
// period is worked out.
static void fill_periods(struct tensor *tensor, const struct fill_rule *rule, int64_t total) {
    const int64_t turns = (int64_t)rule->list_count * rule->list_count;
    const int64_t least = rule->live || rule->stride > total / turns ? total : turns * rule->stride;
    const int64_t period = number_min(number_round_up(PARALLEL_THRESHOLD / 4, least), total);
    const int64_t size = dtype_size(tensor->dtype);
#pragma omp parallel for schedule(static) if (period >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < period; start += RUN_LENGTH)
        fill_from_list(tensor, rule, start, (int)number_min(RUN_LENGTH, period - start));
#pragma omp parallel for schedule(static) if (total - period >= 16 * (int64_t)PARALLEL_THRESHOLD)
    for (int64_t start = period; start < total; start += period)
        memcpy((char *)tensor->data + start * size, tensor->data,
               (size_t)(number_min(period, total - start) * size));
}

static void fill_one_hot(struct tensor *tensor, const struct fill_rule *rule, int64_t total) {
    buffer_poison(&(struct buffer){tensor->data, tensor_bytes(tensor)}, POISON_NONE);
    for (int64_t run = 0; run < total / rule->length; run++) {
        const int64_t place = (run * rule->offset + rule->offset / 2) % rule->length;
        tensor_set(tensor,
                   (run / rule->stride * rule->length + place) * rule->stride + run % rule->stride,
                   rule->negated && run % 2 ? -rule->unit : rule->unit);
    }
}

// Never at either end, where kernels most often lose an element: an extreme may be zero.
static void plant_extremes(struct tensor *tensor, const struct fill_rule *rule, int64_t total) {
    const uint64_t key = generation_key(rule, STREAM_EXTREMES, 0);
    for (int64_t i = 0; total > 2 && i < 2 * rule->extremes; i++)
        tensor_set(tensor, 1 + random_below(key, (uint64_t)i, total - 2),
                   (i % 2 == 0) != rule->negated ? rule->lowest : rule->highest);
}

// A whole line reaches a kernel that reads past the end of its neighbour, and a single element one
// that mixes groups. Most lines stay finite, so that there is something left to check.
void fill_plant_non_finite(struct tensor *tensor, const struct fill_rule *rule) {
    const int64_t total = shape_count(&tensor->shape);
    if (!rule->has_non_finite || total == 0)
        return;
    const double values[] = {(double)NAN, (double)INFINITY, (double)NAN, -(double)INFINITY};
    const uint64_t key = generation_key(rule, STREAM_NON_FINITE, 0);
    const int64_t length = tensor->shape.dims[rule->line_axis];
    const int64_t stride =
        shape_count_between(&tensor->shape, rule->line_axis + 1, tensor->shape.rank);
    const int64_t lines = total / length;
    const int64_t count = number_min(number_max(stride > 1 ? lines / 64 : lines / 4, 1), 16);
    for (int64_t i = 0; i < count; i++) {
        const int64_t line = lines > 1 ? 1 + random_below(key, (uint64_t)i, lines - 1) : 0;
        const int64_t start = line / stride * length * stride + line % stride;
        const int64_t only = i % 3 == 2 ? random_below(key, (uint64_t)(count + i), length) : -1;
        for (int64_t k = 0; k < length; k++) {
            if (only < 0 || k == only)
                tensor_set(tensor, start + k * stride, values[i % 4]);
        }
    }
}

void fill_tensor(struct tensor *tensor, const struct fill_rule *rule) {
    const int64_t total = shape_count(&tensor->shape);
    if (rule->kind == FILL_NONE || rule->kind == FILL_ROWS || total == 0)
        return;
    if (rule->kind == FILL_ONE_HOT) {
        fill_one_hot(tensor, rule, total);
        return;
    }
    if (rule->kind == FILL_LIST && rule->stride >= RUN_LENGTH)
        fill_stretches(tensor, rule, total);
    else if (rule->kind == FILL_LIST)
        fill_periods(tensor, rule, total);
    else
        generation_fill(tensor, rule);
    plant_extremes(tensor, rule, total);
    fill_plant_non_finite(tensor, rule);
}
