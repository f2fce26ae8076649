#include "data/generation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "tensor/broadcast.h"
#include "tensor/floats.h"

// Of an element's 32 random bits, the low 8 say on which side of the center it is, and the rest how
// far.
enum { SIDE_BITS = 8, SIDE_MASK = 0xFF };

// The same as two numbers in [0, 1).
struct draws {
    _Alignas(64) double side[RUN_LENGTH];
    double size[RUN_LENGTH];
};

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
        draw_paired_sides(generation_key(rule, STREAM_SIDE, 0), start + done - (second ? half : 0),
                          length, second, words + done);
    }
}

static void draw(const struct fill_rule *rule, int64_t start, int count, uint32_t *words) {
    draw_words(generation_key(rule, STREAM_VALUE, start), start, count, words);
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
        spread_sizes(generation_key(rule, STREAM_VALUE, 0), start, count, &draws);
    for (int i = 0; dtype == DTYPE_F64 && !rule->spread && i < count; i++)
        draws.size[i] +=
            (random_bits(generation_key(rule, STREAM_LOW_BITS, start), (uint32_t)(start + i)) >>
             3) *
            0x1p-53;
    shape_values(rule, &draws, count, values);
    if (rule->kind == FILL_OCTAVE && rule->octaves > 1)
        spread_over_octaves(generation_key(rule, STREAM_OCTAVE, start), start, count, rule->octaves,
                            values);
    if (rule->kind == FILL_OCTAVE && rule->coarse)
        dtype_round(rule->coarse, values, count);
    if (rule->density < 1)
        thin(generation_key(rule, STREAM_THINNING, start), start, count, rule->density, values);
    if (centers->tensor) {
        broadcast_load(centers, start, count, draws.size);
        for (int i = 0; i < count; i++)
            values[i] += draws.size[i];
    }
    place(rule, count, values);
}

// The shortcuts below give the same bits as `generate`, in fewer steps, for the rules that
// large tensors have.
enum shortcut { SHORTCUT_NONE, SHORTCUT_OCTAVE, SHORTCUT_PLAIN_OCTAVE, SHORTCUT_STEPS };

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

static enum shortcut choose_shortcut(const struct fill_rule *rule, enum dtype dtype) {
    if (rule->spread || dtype == DTYPE_F64 || rule->above < 0 || rule->below < 0 ||
        rule->above + rule->below == 0)
        return SHORTCUT_NONE;
    if (rule->kind == FILL_STEPS && has_small_steps(rule, dtype_info(dtype)))
        return SHORTCUT_STEPS;
    if (has_plain_octaves(rule, dtype))
        return SHORTCUT_PLAIN_OCTAVE;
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
        spread_over_octaves(generation_key(rule, STREAM_OCTAVE, start), start, count, rule->octaves,
                            values);
        place(rule, count, values);
    }
}

#define INLINE static inline __attribute__((always_inline))

// What a loop needs to draw the words of a run by itself.
struct drawing {
    uint64_t key, second_key;
    uint32_t start, upward, flip;
};

INLINE struct drawing drawing_of(const struct fill_rule *rule, int64_t start,
                                 enum generation_stream second) {
    return (struct drawing){generation_key(rule, STREAM_VALUE, start),
                            generation_key(rule, second, start), (uint32_t)start,
                            upward_sides(rule), rule->negated ? SIDE_MASK : 0};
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
        draw(rule, start, count, words);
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
        draw(rule, start, count, words);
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

void generation_fill(struct tensor *tensor, const struct fill_rule *rule) {
    const int64_t total = shape_count(&tensor->shape);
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
        if (shortcut == SHORTCUT_PLAIN_OCTAVE) {
            fill_plain_octaves(tensor, rule, start, count);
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
}
