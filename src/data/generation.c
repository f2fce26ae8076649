#include "data/generation.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "data/float_fill.h"

// The two parts of each word, as numbers in [0, 1).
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

void generation_draw(const struct fill_rule *rule, int64_t start, int count, uint32_t *words) {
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
    generation_draw(rule, start, count, words);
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

// Whether generate_octave gives the same bits as `generate`. A value that is clamped before it is
// spread over the octaves ends where it would have.
static bool has_only_octaves(const struct fill_rule *rule, enum dtype dtype) {
    const bool may_spread_last = rule->center == 0 && rule->lowest <= 0 && rule->highest >= 0;
    return generation_is_by_words(rule, dtype) && rule->kind == FILL_OCTAVE &&
           (rule->octaves <= 1 || may_spread_last) && rule->density >= 1 && !rule->centers &&
           (!rule->coarse ||
            (rule->coarse == dtype && rule->center == 0 &&
             rule->lowest == dtype_info(dtype)->lowest &&
             rule->highest == dtype_info(dtype)->highest && 2 * fabs(rule->unit) < rule->highest));
}

VECTORIZED static void generate_octave(const struct fill_rule *rule, int64_t start, int count,
                                       double *restrict values) {
    const uint32_t upward = generation_upward_sides(rule);
    const uint32_t flip = rule->negated ? SIDE_MASK : 0;
    const double unit = rule->unit * 0x1p-24;
    const double center = rule->center;
    const double lowest = rule->lowest;
    const double highest = rule->highest;
    _Alignas(64) uint32_t words[RUN_LENGTH];
    generation_draw(rule, start, count, words);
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

void generation_fill(struct tensor *tensor, const struct fill_rule *rule) {
    const int64_t total = shape_count(&tensor->shape);
    struct broadcast centers = {0};
    if (rule->centers)
        centers = broadcast_over(rule->centers, &rule->centers->shape, &tensor->shape);
    const enum float_fill kind = float_fill_choose(rule, tensor->dtype);
    const bool is_simple = has_only_octaves(rule, tensor->dtype);

#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int count = (int)number_min(RUN_LENGTH, total - start);
        _Alignas(64) double values[RUN_LENGTH];
        if (kind) {
            float_fill_run(kind, tensor, rule, &centers, start, count);
            continue;
        }
        if (rule->kind == FILL_CONSTANT)
            vector_fill(values, count, rule->unit);
        else if (is_simple)
            generate_octave(rule, start, count, values);
        else
            generate(rule, tensor->dtype, &centers, start, count, values);
        dtype_store(tensor->dtype, tensor->data, start, count, values);
    }
}
