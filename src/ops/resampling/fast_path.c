// The fast path of resampling. The weights of each axis come from a table, and several planes go
// side by side in the lanes of a vector.
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "ops/common/lane_results.h"
#include "ops/resampling/sums.h"

enum {
    LONGEST = 1 << 18,        // a longer axis gets no table, which would be larger than the tensors
    BAND_POSITIONS = 2048,    // that a band should have
    MOST_POSITIONS = 1 << 21, // with more in a band, the scalar code is used
};

// The weights of one axis. Those of place p run from starts[p] to starts[p + 1].
struct table {
    int64_t *starts;
    int64_t stride; // of the input
    struct tap {
        int64_t offset; // in the input
        double weight, most_weight;
    } * taps;
};

static struct table table_of(const struct resampling *resampling, int level) {
    const struct resampling_axis *axis = &resampling->axes[level];
    const struct shape *shape = &resampling->input->shape;
    struct table table = {memory_new((size_t)resampling->sizes[level] + 1, sizeof *table.starts),
                          shape_count_between(shape,
                                              number_max(shape->rank - SPATIAL_AXES + level + 1, 2),
                                              shape->rank),
                          memory_make_room(NULL, 0, sizeof *table.taps)};
    for (int64_t place = 0, count = 0; place < resampling->sizes[level]; place++) {
        const struct resampling_span span = resampling_span(axis, place);
        for (int64_t i = span.first; i <= span.last; i++) {
            const struct weight weight = resampling_weight(axis, place, i);
            if (weight.value + weight.doubt == 0)
                continue;
            table.taps = memory_make_room(table.taps, count, sizeof *table.taps);
            table.taps[count++] =
                (struct tap){i * table.stride, weight.value, weight.value + weight.doubt};
        }
        table.starts[place + 1] = count;
    }
    return table;
}

// Planes are cut into bands across their first axis that is longer than 1.
struct banding {
    const struct resampling *resampling;
    struct table tables[SPATIAL_AXES];
    int axis;
    int64_t slice;     // the outputs for each place along that axis
    int64_t thickness; // of a band along it
    int64_t bands, most_inputs;
};

// Positions in a plane of the output, and those of the input that they need.
struct band {
    int64_t first, end;
    int64_t first_input, end_input;
};

static struct band band_at(const struct banding *banding, int64_t number) {
    const struct table *table = &banding->tables[banding->axis];
    const int64_t first = number * banding->thickness;
    const int64_t end =
        number_min(first + banding->thickness, banding->resampling->sizes[banding->axis]);
    struct band band = {first * banding->slice, end * banding->slice, MAX_ELEMENTS, 0};
    for (int64_t i = table->starts[first]; i < table->starts[end]; i++) {
        band.first_input = number_min(band.first_input, table->taps[i].offset);
        band.end_input = number_max(band.end_input, table->taps[i].offset + table->stride);
    }
    return band;
}

struct totals {
    struct lanes values, magnitudes, squares, doubts;
};

static inline struct total total_in(const struct totals *totals, int lane, double terms) {
    return (struct total){totals->values.of[lane], totals->magnitudes.of[lane],
                          totals->squares.of[lane], terms, totals->doubts.of[lane]};
}

static inline __attribute__((always_inline)) void add_lanes(struct totals *restrict totals,
                                                            const struct lanes *restrict x,
                                                            double weight, double most_weight) {
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++) {
        const struct total total =
            total_add(total_in(totals, lane, 0), x->of[lane], weight, most_weight);
        totals->values.of[lane] = total.value;
        totals->magnitudes.of[lane] = total.magnitude;
        totals->squares.of[lane] = total.squares;
        totals->doubts.of[lane] = total.doubt;
    }
}

VECTORIZED static void sum_band(const struct banding *banding, struct band band,
                                const struct lanes *restrict inputs, struct lanes *restrict values,
                                struct lanes *restrict errors) {
    const struct sum_limits limits = banding->resampling->limits;
    const double zero = total_empty(banding->resampling).value;
    const int64_t *sizes = banding->resampling->sizes;
    const struct table *tables = banding->tables;
    int64_t place[] = {band.first / sizes[2] / sizes[1], band.first / sizes[2] % sizes[1],
                       band.first % sizes[2]};
    for (int64_t output = 0; output < band.end - band.first; output++) {
        struct totals totals;
        double terms = 0;
        for (int lane = 0; lane < LANES; lane++) {
            totals.values.of[lane] = zero;
            totals.magnitudes.of[lane] = totals.squares.of[lane] = totals.doubts.of[lane] = 0;
        }
        for (int64_t i = tables[0].starts[place[0]]; i < tables[0].starts[place[0] + 1]; i++) {
            for (int64_t j = tables[1].starts[place[1]]; j < tables[1].starts[place[1] + 1]; j++) {
                for (int64_t k = tables[2].starts[place[2]]; k < tables[2].starts[place[2] + 1];
                     k++) {
                    const struct tap *z = &tables[0].taps[i];
                    const struct tap *y = &tables[1].taps[j];
                    const struct tap *x = &tables[2].taps[k];
                    add_lanes(&totals,
                              &inputs[z->offset + y->offset + x->offset - band.first_input],
                              z->weight * y->weight * x->weight,
                              z->most_weight * y->most_weight * x->most_weight);
                    terms++;
                }
            }
        }
        values[output] = totals.values;
#pragma GCC unroll 1
        for (int lane = 0; lane < LANES; lane++)
            errors[output].of[lane] = total_error(limits, total_in(&totals, lane, terms));
        for (int axis = SPATIAL_AXES - 1; axis >= 0 && ++place[axis] == sizes[axis]; axis--)
            place[axis] = 0;
    }
}

// The share of one thread.
static void run_bands(const struct banding *banding, core_sink *sink, void *context) {
    const struct tensor *input = banding->resampling->input;
    const int64_t planes = shape_count_between(&input->shape, 0, 2);
    const int64_t most_outputs = banding->thickness * banding->slice;
    void *block = NULL;
    struct lanes *values = lanes_new(2 * most_outputs + banding->most_inputs, &block);
    struct lanes *errors = values + most_outputs;
    struct lanes *inputs = errors + most_outputs;
#pragma omp for schedule(static)
    for (int64_t i = 0; i < number_divide_up(planes, LANES) * banding->bands; i++) {
        const struct band band = band_at(banding, i % banding->bands);
        const int64_t first = i / banding->bands * LANES;
        struct planes group = {first, number_min(LANES, planes - first),
                               shape_count_between(&input->shape, 2, input->shape.rank)};
        lanes_load(input, group, band.first_input, band.end_input, inputs);
        sum_band(banding, band, inputs, values, errors);
        group.size = banding->resampling->sizes[banding->axis] * banding->slice;
        lane_results_pass(group, band.first, band.end, values, errors, sink, context);
    }
    free(block);
}

static struct banding banding_of(const struct resampling *resampling) {
    struct banding banding = {resampling, .slice = 1};
    for (int i = 0; i < SPATIAL_AXES; i++)
        banding.tables[i] = table_of(resampling, i);
    while (banding.axis < SPATIAL_AXES - 1 && resampling->axes[banding.axis].input == 1 &&
           resampling->axes[banding.axis].output == 1)
        banding.axis++;
    for (int i = banding.axis + 1; i < SPATIAL_AXES; i++)
        banding.slice *= resampling->sizes[i];
    const int64_t length = resampling->sizes[banding.axis];
    banding.thickness = number_min(number_divide_up(BAND_POSITIONS, banding.slice), length);
    banding.bands = number_divide_up(length, banding.thickness);
    for (int64_t i = 0; i < banding.bands; i++) {
        const struct band band = band_at(&banding, i);
        banding.most_inputs = number_max(banding.most_inputs, band.end_input - band.first_input);
    }
    return banding;
}

bool resampling_fast_path(const void *core, core_sink *sink, void *context) {
    const struct resampling *resampling = core;
    const struct shape *shape = &resampling->input->shape;
    int64_t outputs = shape_count_between(shape, 0, 2);
    for (int i = 0; i < SPATIAL_AXES; i++) {
        if (number_max(resampling->axes[i].input, resampling->axes[i].output) > LONGEST)
            return false;
        outputs *= resampling->sizes[i];
    }
    const struct banding banding = banding_of(resampling);
    const int64_t positions = number_max(banding.most_inputs, banding.thickness * banding.slice);
    if (positions <= MOST_POSITIONS) {
#pragma omp parallel num_threads(lanes_threads(number_max(outputs, shape_count(shape)), positions))
        run_bands(&banding, sink, context);
    }
    for (int i = 0; i < SPATIAL_AXES; i++) {
        free(banding.tables[i].starts);
        free(banding.tables[i].taps);
    }
    return positions <= MOST_POSITIONS;
}
