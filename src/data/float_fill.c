#include "data/float_fill.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/inline.h"
#include "base/number.h"
#include "base/vector.h"
#include "data/generation.h"
#include "tensor/floats.h"

static bool is_whole_up_to(double value, double most) {
    return value == floor(value) && fabs(value) <= most;
}

// Whether f32 holds every value of FILL_STEPS.
static bool has_small_steps(const struct fill_rule *rule, const struct dtype_info *type) {
    int exponent = 0;
    const bool is_centered = rule->center != 0 || rule->centers || type->is_integer;
    const bool has_bounds =
        type->is_integer ? is_whole_up_to(rule->lowest, 255) && rule->lowest >= type->lowest &&
                               is_whole_up_to(rule->highest, type->highest)
                         : rule->lowest == type->lowest && rule->highest == type->highest;
    return has_bounds && greater(rule->above, rule->below) <= 0x1p15 &&
           frexp(rule->unit, &exponent) == 0.5 && abs(exponent) < 100 &&
           (!is_centered || (type->is_integer && type->bits <= 8 &&
                             is_whole_up_to(rule->unit, 256) && is_whole_up_to(rule->center, 256)));
}

// Whether every value of FILL_OCTAVE is a normal number of the type, and none is clamped.
static bool has_normal_values(const struct fill_rule *rule, enum dtype dtype) {
    const struct dtype_info *type = dtype_info(dtype);
    const double most = ldexp(rule->unit, (int)number_max(rule->octaves, 1));
    return !type->is_integer && dtype != DTYPE_E8M0 && type->mantissa_bits > 0 &&
           rule->unit >= ldexp(1, 1 - type->exponent_bias) &&
           most <= lesser(type->highest, lesser(rule->highest, -rule->lowest));
}

static bool has_plain_octaves(const struct fill_rule *rule, enum dtype dtype) {
    return rule->kind == FILL_OCTAVE && rule->center == 0 && !rule->centers && rule->density >= 1 &&
           has_normal_values(rule, dtype) &&
           (!rule->coarse ||
            (has_normal_values(rule, rule->coarse) &&
             dtype_info(rule->coarse)->mantissa_bits <= dtype_info(dtype)->mantissa_bits));
}

enum float_fill float_fill_choose(const struct fill_rule *rule, enum dtype dtype) {
    if (!generation_is_by_words(rule, dtype))
        return FLOAT_FILL_NONE;
    if (rule->kind == FILL_STEPS && has_small_steps(rule, dtype_info(dtype)))
        return FLOAT_FILL_STEPS;
    return has_plain_octaves(rule, dtype) ? FLOAT_FILL_OCTAVES : FLOAT_FILL_NONE;
}

// What a loop needs to draw the words of a run by itself.
struct drawing {
    uint64_t key, second_key;
    uint32_t start, upward, flip;
};

INLINE struct drawing drawing_of(const struct fill_rule *rule, int64_t start,
                                 enum generation_stream second) {
    return (struct drawing){generation_key(rule, STREAM_VALUE, start),
                            generation_key(rule, second, start), (uint32_t)start,
                            generation_upward_sides(rule), rule->negated ? SIDE_MASK : 0};
}

// `words` is NULL, unless they were drawn before.
INLINE uint32_t word_at(struct drawing drawing, const uint32_t *words, int i) {
    return words ? words[i] : random_bits(drawing.key, drawing.start + (uint32_t)i);
}

INLINE bool is_upward(struct drawing drawing, uint32_t word) {
    return ((word ^ drawing.flip) & SIDE_MASK) < drawing.upward;
}

// Rounds a normal number to nearest, ties to even, by dropping so many of its bits.
INLINE double drop_bits(double value, uint64_t dropped) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits += (UINT64_C(1) << (dropped - 1)) - 1 + (bits >> dropped & 1);
    bits &= UINT64_MAX << dropped;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Among normal numbers, rounding does not depend on the sign or the octave, so it comes first.
INLINE void draw_octaves(const struct fill_rule *rule, struct drawing drawing,
                         const uint32_t *words, int mantissa_bits, int count,
                         float *restrict values) {
    const double unit = rule->unit * 0x1p-24;
    const uint32_t octaves = (uint32_t)rule->octaves;
    for (int i = 0; i < count; i++) {
        const uint32_t word = word_at(drawing, words, i);
        const double exact = unit * (int32_t)(word >> SIDE_BITS | 1 << 24);
        const float size =
            (float)(mantissa_bits == 23 ? exact : drop_bits(exact, (uint64_t)(52 - mantissa_bits)));
        values[i] = is_upward(drawing, word) ? size : -size;
    }
    for (int i = 0; rule->octaves > 1 && i < count; i++) {
        const uint32_t word = random_bits(drawing.second_key, drawing.start + (uint32_t)i);
        values[i] = floats_from_bits(floats_bits(values[i]) + ((word >> 16) * octaves >> 16 << 23));
    }
}

// The values must be normal numbers of the tensor's type.
INLINE void store_normal(struct tensor *tensor, int64_t start, int count, const float *values) {
    uint16_t *restrict halves = (uint16_t *)tensor->data + start;
    if (tensor->dtype == DTYPE_BF16) {
        for (int i = 0; i < count; i++)
            halves[i] = (uint16_t)(floats_bits(values[i]) >> 16);
    } else if (tensor->dtype == DTYPE_F16) {
        for (int i = 0; i < count; i++) {
            const uint32_t bits = floats_bits(values[i] * 0x1p-112F);
            halves[i] = (uint16_t)((bits >> 16 & 0x8000) | bits >> 13);
        }
    } else {
        floats_store(tensor, start, count, values);
    }
}

VECTORIZED static void fill_plain_octaves(struct tensor *tensor, const struct fill_rule *rule,
                                          int64_t start, int count) {
    const struct drawing drawing = drawing_of(rule, start, STREAM_OCTAVE);
    const int bits = dtype_info(rule->coarse ? rule->coarse : tensor->dtype)->mantissa_bits;
    _Alignas(64) uint32_t words[RUN_LENGTH];
    _Alignas(64) float room[RUN_LENGTH];
    float *values = tensor->dtype == DTYPE_F32 ? (float *)tensor->data + start : room;
    if (rule->length > 1) {
        generation_draw(rule, start, count, words);
        draw_octaves(rule, drawing, words, bits, count, values);
    } else if (bits == 23) {
        draw_octaves(rule, drawing, NULL, 23, count, values);
    } else {
        draw_octaves(rule, drawing, NULL, bits, count, values);
    }
    if (values == room)
        store_normal(tensor, start, count, values);
}

// With `is_short`, 32 bits hold the product of a size and a number of steps.
INLINE void draw_steps(const struct fill_rule *rule, struct drawing drawing, const uint32_t *words,
                       bool is_short, int count, float *restrict values) {
    const float unit = (float)rule->unit;
    const double above = rule->above * 0x1p-24;
    const double below = rule->below * 0x1p-24;
    const uint32_t whole_above = (uint32_t)rule->above;
    const uint32_t whole_below = (uint32_t)rule->below;
    const uint32_t threshold = (uint32_t)(lesser(rule->density * 0x1p32, UINT32_MAX));
    for (int i = 0; i < count; i++) {
        const uint32_t word = word_at(drawing, words, i);
        const uint32_t size = word >> SIDE_BITS;
        const bool up = is_upward(drawing, word);
        const int32_t steps = is_short ? (int32_t)(size * (up ? whole_above : whole_below) >> 24)
                                       : (int32_t)((int32_t)size * (up ? above : below));
        values[i] = (up ? unit : -unit) * (float)(1 + steps);
    }
    for (int i = 0; rule->density < 1 && i < count; i++) {
        const uint32_t word = random_bits(drawing.second_key, drawing.start + (uint32_t)i);
        values[i] = word < threshold ? values[i] : 0;
    }
}

INLINE void center_steps(const struct fill_rule *rule, const struct broadcast *centers,
                         int64_t start, int count, float *restrict values) {
    const float center = (float)rule->center;
    const float lowest = (float)rule->lowest;
    const float highest = (float)rule->highest;
    const bool has_centers = rule->centers;
    _Alignas(64) double own_centers[RUN_LENGTH];
    if (has_centers)
        broadcast_load(centers, start, count, own_centers);
    for (int i = 0; i < count; i++) {
        float value = values[i] + center;
        if (has_centers)
            value += (float)own_centers[i];
        value = value < lowest ? lowest : value;
        values[i] = value > highest ? highest : value;
    }
}

VECTORIZED static void fill_small_steps(struct tensor *tensor, const struct fill_rule *rule,
                                        const struct broadcast *centers, int64_t start, int count) {
    const struct drawing drawing = drawing_of(rule, start, STREAM_THINNING);
    const bool is_short = is_whole_up_to(rule->above, 256) && is_whole_up_to(rule->below, 256);
    const double most = rule->unit * (1 + greater(rule->above, rule->below));
    _Alignas(64) uint32_t words[RUN_LENGTH];
    _Alignas(64) float room[RUN_LENGTH];
    float *values = tensor->dtype == DTYPE_F32 ? (float *)tensor->data + start : room;
    if (rule->length > 1) {
        generation_draw(rule, start, count, words);
        draw_steps(rule, drawing, words, is_short, count, values);
    } else if (is_short) {
        draw_steps(rule, drawing, NULL, true, count, values);
    } else {
        draw_steps(rule, drawing, NULL, false, count, values);
    }
    if (rule->center != 0 || rule->centers || most > lesser(rule->highest, -rule->lowest))
        center_steps(rule, centers, start, count, values);
    if (values == room)
        floats_store(tensor, start, count, values);
}

void float_fill_run(enum float_fill kind, struct tensor *tensor, const struct fill_rule *rule,
                    const struct broadcast *centers, int64_t start, int count) {
    if (kind == FLOAT_FILL_STEPS)
        fill_small_steps(tensor, rule, centers, start, count);
    else
        fill_plain_octaves(tensor, rule, start, count);
}
