#include "data/fill.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "tensor/broadcast.h"
#include "tensor/buffer.h"
#include "tensor/floats.h"

enum stream {
    STREAM_VALUE,
    STREAM_SIDE,
    STREAM_THINNING,
    STREAM_EXTREMES,
    STREAM_LOW_BITS,
    STREAM_NON_FINITE,
    STREAM_OCTAVE
};

// Of an element's 32 random bits, the low 8 say on which side of the center it is, and the rest how
// far.
enum { SIDE_BITS = 8, SIDE_MASK = 0xFF };

// The same as two numbers in [0, 1).
struct draws {
    _Alignas(64) double side[RUN_LENGTH];
    double size[RUN_LENGTH];
};

static uint64_t key_for(const struct fill_rule *rule, enum stream stream, int64_t start) {
    return random_key(random_key(rule->key, stream), (uint64_t)start >> 32);
}

VECTORIZED static void draw_words(uint64_t key, int64_t start, int count,
                                  uint32_t *restrict words) {
    for (int i = 0; i < count; i++)
        words[i] = random_bits(key, (uint32_t)start + (uint32_t)i);
}

VECTORIZED static void split_words(const uint32_t *words, int count, struct draws *restrict draws) {
    for (int i = 0; i < count; i++) {
        draws->side[i] = ((int32_t)(words[i] & SIDE_MASK) + 0.5) * 0x1p-8;
        draws->size[i] = (int32_t)(words[i] >> SIDE_BITS) * 0x1p-24;
    }
}

// Multiples of the golden ratio are as far apart, modulo 1, as a sequence can be.
static void spread_sizes(uint64_t key, int64_t start, int count, struct draws *draws) {
    for (int i = 0; i < count; i++)
        draws->size[i] =
            (double)((key + (uint64_t)(start + i) * 0x9E3779B97F4A7C15U) >> 11) * 0x1p-53;
}

// One pair in sixteen is left unbalanced, or the sum could be zero and hide a zero point.
VECTORIZED static void draw_paired_sides(uint64_t key, int64_t start, int count, bool opposite,
                                         uint32_t *restrict words) {
    for (int i = 0; i < count; i++) {
        const uint32_t bits = random_bits(key, (uint32_t)start + (uint32_t)i);
        const uint32_t side = (opposite & (bits >> 28 != 0)) ? ~bits : bits;
        words[i] = (words[i] & ~(uint32_t)SIDE_MASK) | (side & SIDE_MASK);
    }
}

static void balance_sides(const struct fill_rule *rule, int64_t start, int count, uint32_t *words) {
    const int64_t period = rule->length * rule->stride;
    const int64_t half = rule->length / 2 * rule->stride;
    for (int done = 0, length = 0; done < count; done += length) {
        const int64_t place = (start + done) % period;
        const bool second = place >= half && place < 2 * half;
        const int64_t end = place < half ? half : second ? 2 * half : period;
        length = (int)number_min(count - done, end - place);
        draw_paired_sides(key_for(rule, STREAM_SIDE, 0), start + done - (second ? half : 0), length,
                          second, words + done);
    }
}

static void draw(const struct fill_rule *rule, int64_t start, int count, uint32_t *words) {
    draw_words(key_for(rule, STREAM_VALUE, start), start, count, words);
    if (rule->length > 1)
        balance_sides(rule, start, count, words);
}

VECTORIZED static void shape_values(const struct fill_rule *rule, const struct draws *draws,
                                    int count, double *restrict values) {
    const double unit = rule->unit;
    const double above = rule->above;
    const double below = rule->below;
    const double upward = above / (above + below);
    const double flip = rule->negated ? 1 : 0;
    const double direction = rule->negated ? -1 : 1;
    if (rule->kind == FILL_OCTAVE) {
        for (int i = 0; i < count; i++) {
            const double magnitude = unit * (1 + draws->size[i]);
            values[i] = flip + direction * draws->side[i] < upward ? magnitude : -magnitude;
        }
    } else if (rule->kind == FILL_STEPS) {
        for (int i = 0; i < count; i++) {
            const bool up = flip + direction * draws->side[i] < upward;
            const double steps = 1 + (int32_t)(draws->size[i] * (up ? above : below));
            values[i] = (up ? unit : -unit) * steps;
        }
    } else {
        for (int i = 0; i < count; i++)
            values[i] = unit * (1 << (int)(draws->size[i] * 3));
    }
}

VECTORIZED static void thin(uint64_t key, int64_t start, int count, double density,
                            double *restrict values) {
    const uint32_t threshold = (uint32_t)(density * 0x1p32);
    for (int i = 0; i < count; i++)
        values[i] = random_bits(key, (uint32_t)start + (uint32_t)i) < threshold ? values[i] : 0;
}

VECTORIZED static void spread_over_octaves(uint64_t key, int64_t start, int count, int octaves,
                                           double *restrict values) {
    _Alignas(64) uint32_t words[RUN_LENGTH];
    draw_words(key, start, count, words);
    for (int i = 0; i < count; i++) {
        const uint32_t octave = (words[i] >> 16) * (uint32_t)octaves >> 16;
        const uint64_t bits = (uint64_t)(octave + 1023) << 52;
        double factor = 0;
        memcpy(&factor, &bits, sizeof factor);
        values[i] *= factor;
    }
}

VECTORIZED static void place(const struct fill_rule *rule, int count, double *restrict values) {
    const double center = rule->center;
    const double lowest = rule->lowest;
    const double highest = rule->highest;
    for (int i = 0; i < count; i++)
        values[i] = clamp(values[i] + center, lowest, highest);
}

static void generate(const struct fill_rule *rule, enum dtype dtype,
                     const struct broadcast *centers, int64_t start, int count, double *values) {
    struct draws draws;
    _Alignas(64) uint32_t words[RUN_LENGTH];
    draw(rule, start, count, words);
    split_words(words, count, &draws);
    if (rule->spread)
        spread_sizes(key_for(rule, STREAM_VALUE, 0), start, count, &draws);
    for (int i = 0; dtype == DTYPE_F64 && !rule->spread && i < count; i++)
        draws.size[i] +=
            (random_bits(key_for(rule, STREAM_LOW_BITS, start), (uint32_t)(start + i)) >> 3) *
            0x1p-53;
    shape_values(rule, &draws, count, values);
    if (rule->kind == FILL_OCTAVE && rule->octaves > 1)
        spread_over_octaves(key_for(rule, STREAM_OCTAVE, start), start, count, rule->octaves,
                            values);
    if (rule->kind == FILL_OCTAVE && rule->coarse)
        dtype_round(rule->coarse, values, count);
    if (rule->density < 1)
        thin(key_for(rule, STREAM_THINNING, start), start, count, rule->density, values);
    if (centers->tensor) {
        broadcast_load(centers, start, count, draws.size);
        for (int i = 0; i < count; i++)
            values[i] += draws.size[i];
    }
    place(rule, count, values);
}

// The two shortcuts below give the same bits as `generate`, in fewer steps, for the rules that
// large tensors have.
enum shortcut { SHORTCUT_NONE, SHORTCUT_OCTAVE, SHORTCUT_STEPS };

static bool is_whole_up_to(double value, double most) {
    return value == floor(value) && fabs(value) <= most;
}

// Whether f32 holds every value of FILL_STEPS, and 32 bits the product of a size and a count.
static bool has_small_steps(const struct fill_rule *rule, const struct dtype_info *type) {
    int exponent = 0;
    const bool is_centered = rule->center != 0 || rule->centers || type->is_integer;
    const bool has_bounds =
        type->is_integer ? is_whole_up_to(rule->lowest, 255) && rule->lowest >= type->lowest &&
                               is_whole_up_to(rule->highest, type->highest)
                         : rule->lowest == type->lowest && rule->highest == type->highest;
    return has_bounds && is_whole_up_to(rule->above, 256) && is_whole_up_to(rule->below, 256) &&
           frexp(rule->unit, &exponent) == 0.5 && abs(exponent) < 100 &&
           (!is_centered || (type->is_integer && type->bits <= 8 &&
                             is_whole_up_to(rule->unit, 256) && is_whole_up_to(rule->center, 256)));
}

static enum shortcut choose_shortcut(const struct fill_rule *rule, enum dtype dtype) {
    if (rule->spread || dtype == DTYPE_F64 || rule->above < 0 || rule->below < 0 ||
        rule->above + rule->below == 0)
        return SHORTCUT_NONE;
    if (rule->kind == FILL_STEPS && has_small_steps(rule, dtype_info(dtype)))
        return SHORTCUT_STEPS;
    // A value that is clamped before it is spread over the octaves ends where it would have.
    const bool may_spread_last = rule->center == 0 && rule->lowest <= 0 && rule->highest >= 0;
    return rule->kind == FILL_OCTAVE && (rule->octaves <= 1 || may_spread_last) &&
                   rule->density >= 1 && !rule->centers &&
                   (!rule->coarse || (rule->coarse == dtype && rule->center == 0 &&
                                      rule->lowest == dtype_info(dtype)->lowest &&
                                      rule->highest == dtype_info(dtype)->highest &&
                                      2 * fabs(rule->unit) < rule->highest))
               ? SHORTCUT_OCTAVE
               : SHORTCUT_NONE;
}

// How many of the 256 sides are upward.
static uint32_t upward_sides(const struct fill_rule *rule) {
    return (uint32_t)ceil(rule->above / (rule->above + rule->below) * 256 - 0.5);
}

VECTORIZED static void generate_octave(const struct fill_rule *rule, int64_t start, int count,
                                       double *restrict values) {
    const uint32_t upward = upward_sides(rule);
    const uint32_t flip = rule->negated ? SIDE_MASK : 0;
    const double unit = rule->unit * 0x1p-24;
    const double center = rule->center;
    const double lowest = rule->lowest;
    const double highest = rule->highest;
    _Alignas(64) uint32_t words[RUN_LENGTH];
    draw(rule, start, count, words);
    for (int i = 0; i < count; i++) {
        const int32_t size = (int32_t)(words[i] >> SIDE_BITS) + (1 << 24);
        const int32_t units = ((words[i] ^ flip) & SIDE_MASK) < upward ? size : -size;
        values[i] = clamp(unit * units + center, lowest, highest);
    }
    if (rule->octaves > 1) {
        spread_over_octaves(key_for(rule, STREAM_OCTAVE, start), start, count, rule->octaves,
                            values);
        place(rule, count, values);
    }
}

// How many units each element lies above its center.
VECTORIZED static void draw_steps(const struct fill_rule *rule, int64_t start, int count,
                                  int32_t *restrict steps) {
    const uint32_t upward = upward_sides(rule);
    const uint32_t flip = rule->negated ? SIDE_MASK : 0;
    const uint32_t above = (uint32_t)rule->above;
    const uint32_t below = (uint32_t)rule->below;
    _Alignas(64) uint32_t words[RUN_LENGTH];
    draw(rule, start, count, words);
    for (int i = 0; i < count; i++) {
        const bool up = ((words[i] ^ flip) & SIDE_MASK) < upward;
        const int32_t size = 1 + (int32_t)((words[i] >> SIDE_BITS) * (up ? above : below) >> 24);
        steps[i] = up ? size : -size;
    }
    if (rule->density >= 1)
        return;
    const uint32_t threshold = (uint32_t)(rule->density * 0x1p32);
    draw_words(key_for(rule, STREAM_THINNING, start), start, count, words);
    for (int i = 0; i < count; i++)
        steps[i] = words[i] < threshold ? steps[i] : 0;
}

VECTORIZED static void fill_small_steps(struct tensor *tensor, const struct fill_rule *rule,
                                        const struct broadcast *centers, int64_t start, int count) {
    const float unit = (float)rule->unit;
    const float center = (float)rule->center;
    const float lowest = (float)rule->lowest;
    const float highest = (float)rule->highest;
    const bool has_centers = rule->centers;
    _Alignas(64) int32_t steps[RUN_LENGTH];
    _Alignas(64) double own_centers[RUN_LENGTH];
    _Alignas(64) float values[RUN_LENGTH];
    draw_steps(rule, start, count, steps);
    if (has_centers)
        broadcast_load(centers, start, count, own_centers);
    for (int i = 0; i < count; i++) {
        float value = unit * (float)steps[i] + center;
        if (has_centers)
            value += (float)own_centers[i];
        value = value < lowest ? lowest : value;
        values[i] = value > highest ? highest : value;
    }
    floats_store(tensor, start, count, values);
}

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
    const uint64_t key = key_for(rule, STREAM_EXTREMES, 0);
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
    const uint64_t key = key_for(rule, STREAM_NON_FINITE, 0);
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
    if (rule->kind == FILL_LIST) {
        fill_periods(tensor, rule, total);
        plant_extremes(tensor, rule, total);
        fill_plant_non_finite(tensor, rule);
        return;
    }
    struct broadcast centers = {0};
    if (rule->centers)
        centers = broadcast_over(rule->centers, &rule->centers->shape, &tensor->shape);
    const enum shortcut shortcut = choose_shortcut(rule, tensor->dtype);

#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int count = (int)number_min(RUN_LENGTH, total - start);
        _Alignas(64) double values[RUN_LENGTH];
        if (shortcut == SHORTCUT_STEPS) {
            fill_small_steps(tensor, rule, &centers, start, count);
            continue;
        }
        if (rule->kind == FILL_CONSTANT)
            vector_fill(values, count, rule->unit);
        else if (shortcut == SHORTCUT_OCTAVE)
            generate_octave(rule, start, count, values);
        else
            generate(rule, tensor->dtype, &centers, start, count, values);
        dtype_store(tensor->dtype, tensor->data, start, count, values);
    }
    plant_extremes(tensor, rule, total);
    fill_plant_non_finite(tensor, rule);
}
