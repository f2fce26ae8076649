// The fast path of pooling. All planes have the same windows, so several go side by side in the
// lanes of a vector. A gradient visits each window once, and hands its term to the taps.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ops/common/lane_results.h"
#include "ops/pool/pooling.h"

enum {
    BAND_POSITIONS = 2048,   // that a band should have, to stay in the second-level cache
    MOST_POSITIONS = 1 << 20 // with more in a band, or along an axis, the scalar code is used
};

// Planes are cut into bands across their first axis that is longer than 1.
struct banding {
    const struct pooling *pooling;
    struct span *taps[SPATIAL_AXES]; // for each place along each axis
    int axis;
    int64_t input_slice, output_slice; // the positions for each coordinate along that axis
    int64_t length, thickness;         // of the result along that axis, and of a band of it
    int64_t most_inputs, most_outputs; // the positions that a band may need
};

struct range {
    int64_t first, end;
};

struct band {
    int64_t plane, planes;
    struct range places[SPATIAL_AXES]; // of its windows
    struct range inputs, outputs;      // the positions in a plane that those touch
    struct range results;              // the part of either that is the band's own
    struct lanes *src, *incoming, *values, *errors;
    struct lanes *magnitudes, *terms; // of what each element of a gradient has been given
};

static void load(const struct band *band, const struct tensor *tensor, int64_t plane_size,
                 struct range range, struct lanes *to) {
    lanes_load(tensor, (struct planes){band->plane, band->planes, plane_size}, range.first,
               range.end, to);
}

// The taps of one window, as places in a band's inputs.
struct taps {
    int64_t first, count;
    int64_t counts[SPATIAL_AXES], steps[SPATIAL_AXES];
};

// NOLINTBEGIN(bugprone-macro-parentheses): `tap` is a name
#define FOR_EACH_TAP(tap, taps)                                                                    \
    for (int64_t z = 0; z < (taps).counts[0]; z++)                                                 \
        for (int64_t y = 0; y < (taps).counts[1]; y++)                                             \
            for (int64_t x = 0, tap = (taps).first + z * (taps).steps[0] + y * (taps).steps[1];    \
                 x < (taps).counts[2]; x++, tap += (taps).steps[2])
// NOLINTEND(bugprone-macro-parentheses)

static inline struct taps taps_at(const struct banding *banding, const struct band *band,
                                  const int64_t place[SPATIAL_AXES]) {
    const struct span z = banding->taps[0][place[0]];
    const struct span y = banding->taps[1][place[1]];
    const struct span x = banding->taps[2][place[2]];
    const int64_t width = banding->pooling->axes[2].input;
    const int64_t area = banding->pooling->axes[1].input * width;
    return (struct taps){z.first * area + y.first * width + x.first - band->inputs.first,
                         z.count * y.count * x.count,
                         {z.count, y.count, x.count},
                         {z.step * area, y.step * width, x.step}};
}

static inline void move_on(const struct band *band, int64_t place[SPATIAL_AXES]) {
    for (int axis = SPATIAL_AXES - 1; axis >= 0 && ++place[axis] == band->places[axis].end; axis--)
        place[axis] = band->places[axis].first;
}

VECTORIZED static void find_maxima(const struct banding *banding, const struct band *band) {
    int64_t place[] = {band->places[0].first, band->places[1].first, band->places[2].first};
    for (int64_t i = 0; i < band->outputs.end - band->outputs.first; i++, move_on(band, place)) {
        const struct taps taps = taps_at(banding, band, place);
        double most[LANES];
        double magnitudes[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++)
            most[lane] = -(double)INFINITY;
        FOR_EACH_TAP (tap, taps) {
            const double *values = band->src[tap].of;
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                most[lane] = greater(values[lane], most[lane]);
                magnitudes[lane] += fabs(values[lane]);
            }
        }
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const struct pooled result = pooling_maximum(taps.count, most[lane], magnitudes[lane]);
            band->values[i].of[lane] = result.value;
            band->errors[i].of[lane] = result.error;
        }
    }
}

struct sums {
    double values[LANES], magnitudes[LANES], squares[LANES];
};

VECTORIZED static void divide(const struct accumulator *accumulator,
                              const struct averaging *averaging, const struct sums *restrict sums,
                              struct lanes *restrict values, struct lanes *restrict errors) {
    const struct accumulator own = *accumulator;
    const struct averaging of = *averaging;
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++) {
        const struct pooled result = pooling_average(own, of, sums->values[lane],
                                                     sums->magnitudes[lane], sums->squares[lane]);
        values->of[lane] = result.value;
        errors->of[lane] = result.error;
    }
}

VECTORIZED static void find_averages(const struct banding *banding, const struct band *band) {
    enum { REMEMBERED = 16 };
    const struct accumulator accumulator = banding->pooling->accumulator;
    struct averaging known[REMEMBERED];
    for (int i = 0; i < REMEMBERED; i++)
        known[i].count = -1;
    int64_t place[] = {band->places[0].first, band->places[1].first, band->places[2].first};
    for (int64_t i = 0; i < band->outputs.end - band->outputs.first; i++, move_on(band, place)) {
        const struct taps taps = taps_at(banding, band, place);
        if (known[taps.count % REMEMBERED].count != (double)taps.count)
            known[taps.count % REMEMBERED] = pooling_averaging(banding->pooling, taps.count);
        struct sums sums = {0};
        FOR_EACH_TAP (tap, taps) {
            const double *values = band->src[tap].of;
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                sums.values[lane] += values[lane];
                sums.magnitudes[lane] += fabs(values[lane]);
                sums.squares[lane] += values[lane] * values[lane];
            }
        }
        divide(&accumulator, &known[taps.count % REMEMBERED], &sums, &band->values[i],
               &band->errors[i]);
    }
}

// Each tap that has a window's maximum adds its place and this to the lane's tag.
#define ONE_HOLDER (INT64_C(1) << 42)

// For a window in which some lane has its maximum twice, or not at all.
static inline __attribute__((always_inline)) void spread_to_ties(struct band to, struct taps taps,
                                                                 const double *most,
                                                                 const int64_t *tags,
                                                                 const struct lanes *incoming) {
    double terms[LANES];
    double doubts[LANES];
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
        terms[lane] = incoming->of[lane] * (tags[lane] >= 2 * ONE_HOLDER ? 0.5 : 1);
        doubts[lane] = tags[lane] >= 2 * ONE_HOLDER ? fabs(terms[lane]) : 0;
    }
    FOR_EACH_TAP (tap, taps) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const bool is_most = to.src[tap].of[lane] == most[lane];
            const double term = terms[lane];
            const double doubt = doubts[lane];
            to.values[tap].of[lane] += is_most ? term : 0;
            to.errors[tap].of[lane] += is_most ? doubt : 0;
            to.magnitudes[tap].of[lane] += is_most ? fabs(term) : 0;
            to.terms[tap].of[lane] += is_most ? 1 : 0;
        }
    }
}

VECTORIZED static void spread_to_maxima(const struct banding *banding, const struct band *band) {
    const struct band to = *band; // a copy, which the stores cannot change
    int64_t place[] = {band->places[0].first, band->places[1].first, band->places[2].first};
    for (int64_t i = 0; i < band->outputs.end - band->outputs.first; i++, move_on(band, place)) {
        const struct taps taps = taps_at(banding, band, place);
        double most[LANES];
        int64_t tags[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++)
            most[lane] = -(double)INFINITY;
        FOR_EACH_TAP (tap, taps) {
            const double *values = to.src[tap].of;
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                most[lane] = greater(values[lane], most[lane]);
        }
        FOR_EACH_TAP (tap, taps) {
            const double *values = to.src[tap].of;
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                tags[lane] += (ONE_HOLDER + tap) & -(int64_t)(values[lane] == most[lane]);
        }
        int64_t others = 0;
        for (int lane = 0; lane < LANES; lane++)
            others |= tags[lane] ^ ONE_HOLDER;
        if (others >= ONE_HOLDER) {
            spread_to_ties(to, taps, most, tags, &to.incoming[i]);
            continue;
        }
        for (int lane = 0; lane < LANES; lane++) {
            const double term = to.incoming[i].of[lane];
            const int64_t tap = tags[lane] - ONE_HOLDER;
            to.values[tap].of[lane] += term;
            to.magnitudes[tap].of[lane] += fabs(term);
            to.terms[tap].of[lane] += 1;
        }
    }
}

VECTORIZED static void spread_evenly(const struct banding *banding, const struct band *band) {
    const struct band to = *band;
    int64_t place[] = {band->places[0].first, band->places[1].first, band->places[2].first};
    for (int64_t i = 0; i < band->outputs.end - band->outputs.first; i++, move_on(band, place)) {
        const struct taps taps = taps_at(banding, band, place);
        const double divisor = pooling_divisor(banding->pooling, taps.count);
        double terms[LANES];
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            terms[lane] = band->incoming[i].of[lane] / divisor;
        FOR_EACH_TAP (tap, taps) {
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                to.values[tap].of[lane] += terms[lane];
                to.magnitudes[tap].of[lane] += fabs(terms[lane]);
                to.terms[tap].of[lane] += 1;
            }
        }
    }
}

VECTORIZED static void bound_gradients(struct pooling pooling, int64_t count,
                                       const struct lanes *terms, const struct lanes *magnitudes,
                                       struct lanes *restrict errors) {
    for (int64_t i = 0; i < count; i++) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            errors[i].of[lane] +=
                pooling_gradient_error(&pooling, terms[i].of[lane], magnitudes[i].of[lane]);
    }
}

static void find_gradients(const struct banding *banding, const struct band *band) {
    const struct pooling *pooling = banding->pooling;
    const size_t count = (size_t)(band->inputs.end - band->inputs.first);
    load(band, pooling->incoming, pooling->outputs, band->outputs, band->incoming);
    memset(band->values, 0, count * sizeof *band->values);
    memset(band->errors, 0, count * sizeof *band->errors);
    memset(band->magnitudes, 0, count * sizeof *band->magnitudes);
    memset(band->terms, 0, count * sizeof *band->terms);
    (pooling->src ? spread_to_maxima : spread_evenly)(banding, band);
    bound_gradients(*pooling, (int64_t)count, band->terms, band->magnitudes, band->errors);
}

static struct range scaled(struct range range, int64_t factor) {
    return (struct range){range.first * factor, range.end * factor};
}

// A band of a gradient has all windows that reach it, and so shares some with its neighbours.
static void place_band(const struct banding *banding, int64_t first, struct band *band) {
    const struct pooling *pooling = banding->pooling;
    const struct window_axis *axis = &pooling->axes[banding->axis];
    const struct range own = {first, number_min(first + banding->thickness, banding->length)};
    struct range places = own;
    if (pooling->incoming) {
        const struct span near = pooling_windows_near(axis, own.first, own.end - 1);
        places = (struct range){near.first, near.first + near.count};
    }
    struct range inputs = {places.first * axis->stride - axis->padding,
                           (places.end - 1) * axis->stride - axis->padding + window_reach(axis)};
    if (places.first == places.end)
        inputs = own;
    else if (pooling->incoming)
        inputs =
            (struct range){number_min(inputs.first, own.first), number_max(inputs.end, own.end)};
    inputs = (struct range){number_max(inputs.first, 0), number_min(inputs.end, axis->input)};
    for (int i = 0; i < SPATIAL_AXES; i++)
        band->places[i] = i == banding->axis ? places : (struct range){0, pooling->axes[i].output};
    band->inputs = scaled(inputs, banding->input_slice);
    band->outputs = scaled(places, banding->output_slice);
    band->results = scaled(own, pooling->incoming ? banding->input_slice : banding->output_slice);
}

static void pass_on(const struct pooling *pooling, const struct band *band, core_sink *sink,
                    void *context) {
    const struct planes planes = {band->plane, band->planes,
                                  pooling->incoming ? pooling->inputs : pooling->outputs};
    const int64_t skipped =
        band->results.first - (pooling->incoming ? band->inputs : band->outputs).first;
    lane_results_pass(planes, band->results.first, band->results.end, band->values + skipped,
                      band->errors + skipped, sink, context);
}

static struct banding banding_of(const struct pooling *pooling) {
    struct banding banding = {pooling};
    while (banding.axis < SPATIAL_AXES - 1 && pooling->axes[banding.axis].input == 1 &&
           pooling->axes[banding.axis].output == 1)
        banding.axis++;
    const struct window_axis *axis = &pooling->axes[banding.axis];
    const int64_t reach = window_reach(axis);
    banding.input_slice = pooling->inputs / axis->input;
    banding.output_slice = pooling->outputs / axis->output;
    const int64_t slice = number_max(banding.input_slice, banding.output_slice);
    const int64_t inputs = number_max(BAND_POSITIONS / slice, 2 * reach);
    banding.length = pooling->incoming ? axis->input : axis->output;
    banding.thickness = pooling->incoming ? inputs : number_divide_up(inputs, axis->stride);
    banding.most_inputs = number_min(inputs + 2 * reach, axis->input) * banding.input_slice;
    banding.most_outputs =
        number_min((inputs + reach) / axis->stride + 1, axis->output) * banding.output_slice;
    return banding;
}

// Returns the block that holds the band's arrays.
static void *allocate(const struct banding *banding, struct band *band) {
    const struct pooling *pooling = banding->pooling;
    const int64_t inputs = banding->most_inputs;
    const int64_t outputs = banding->most_outputs;
    const int64_t count = pooling->incoming ? 5 * inputs + outputs : inputs + 2 * outputs;
    void *block = NULL;
    band->src = lanes_new(count, &block);
    band->values = band->src + inputs;
    band->errors = band->values + (pooling->incoming ? inputs : outputs);
    if (pooling->incoming) {
        band->magnitudes = band->errors + inputs;
        band->terms = band->magnitudes + inputs;
        band->incoming = band->terms + inputs;
    }
    return block;
}

// The share of one thread.
static void run_bands(const struct banding *banding, core_sink *sink, void *context) {
    const struct pooling *pooling = banding->pooling;
    const int64_t bands = number_divide_up(banding->length, banding->thickness);
    struct band band = {0};
    void *block = allocate(banding, &band);
#pragma omp for schedule(static)
    for (int64_t i = 0; i < number_divide_up(pooling->planes, LANES) * bands; i++) {
        band.plane = i / bands * LANES;
        band.planes = number_min(LANES, pooling->planes - band.plane);
        place_band(banding, i % bands * banding->thickness, &band);
        if (pooling->src)
            load(&band, pooling->src, pooling->inputs, band.inputs, band.src);
        if (pooling->incoming)
            find_gradients(banding, &band);
        else
            (pooling->algorithm == POOLING_MAX ? find_maxima : find_averages)(banding, &band);
        pass_on(pooling, &band, sink, context);
    }
    free(block);
}

static int64_t count_elements(const struct pooling *pooling) {
    return pooling->planes * number_max(pooling->inputs, pooling->outputs);
}

bool pooling_fast_path(const void *core, core_sink *sink, void *context) {
    const struct pooling *pooling = core;
    if (!pooling->inputs || !pooling->outputs)
        return false;
    struct banding banding = banding_of(pooling);
    const int64_t positions = number_max(banding.most_inputs, banding.most_outputs);
    if (positions > MOST_POSITIONS || pooling->axes[banding.axis].output > MOST_POSITIONS)
        return false;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        banding.taps[i] = memory_new((size_t)pooling->axes[i].output, sizeof(struct span));
        for (int64_t place = 0; place < pooling->axes[i].output; place++)
            banding.taps[i][place] = pooling_taps(&pooling->axes[i], place);
    }
#pragma omp parallel num_threads(lanes_threads(count_elements(pooling), positions))
    run_bands(&banding, sink, context);
    for (int i = 0; i < SPATIAL_AXES; i++)
        free(banding.taps[i]);
    return true;
}
