#include "ops/norm/geometry.h"

#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "tensor/floats.h"

struct norm_geometry geometry_of_groups(int64_t images, int64_t channels, int64_t positions,
                                        int64_t groups) {
    const int64_t length = channels / groups * positions;
    return (struct norm_geometry){
        images, channels, positions, {images * groups, length, length, length}};
}

struct norm_geometry geometry_of_batch(int64_t images, int64_t channels, int64_t positions) {
    struct norm_geometry geometry = {images, channels, positions};
    geometry.rows = geometry_channels(&geometry);
    return geometry;
}

struct sets geometry_channels(const struct norm_geometry *geometry) {
    return (struct sets){geometry->channels, geometry->images * geometry->positions,
                         geometry->positions, geometry->channels * geometry->positions};
}

VECTORIZED static void spread(const struct norm_geometry *geometry, const double *per_channel,
                              int64_t start, int64_t count, double *restrict values) {
    const int64_t positions = geometry->positions;
    int64_t channel = geometry_channel_of(geometry, start);
    for (int64_t done = 0, length = 0; done < count; done += length) {
        if (positions == 1) {
            length = number_min(count - done, geometry->channels - channel);
            memcpy(values + done, per_channel + channel, (size_t)length * sizeof *values);
            channel = 0;
        } else {
            length = number_min(count - done, positions - (done ? 0 : start % positions));
            for (int64_t i = 0; i < length; i++)
                values[done + i] = per_channel[channel];
            channel = channel + 1 < geometry->channels ? channel + 1 : 0;
        }
    }
}

void geometry_spread(const struct norm_geometry *geometry, const double *per_channel, int64_t start,
                     int64_t count, double *values) {
    spread(geometry, per_channel, start, count, values);
}

// Shorter runs are moved without a call for each.
enum { SHORT_RUN = 16 };

static bool has_short_runs(const struct sets *sets, const struct tensor *tensor) {
    return sets->run < SHORT_RUN && (tensor->dtype == DTYPE_F32 || tensor->dtype == DTYPE_BF16);
}

static void load_short_runs(const struct sets *sets, const struct tensor *tensor, int64_t start,
                            int64_t place, int64_t count, double *values) {
    const bool is_f32 = tensor->dtype == DTYPE_F32;
    const int64_t run = sets->run;
    const int64_t gap = sets->step - run;
    for (int64_t i = 0, at = start; i < count; i++, at++) {
        values[i] =
            (double)(is_f32
                         ? ((const float *)tensor->data)[at]
                         : floats_from_bits((uint32_t)((const uint16_t *)tensor->data)[at] << 16));
        at += ++place == run ? gap : 0;
        place = place == run ? 0 : place;
    }
}

// The values are converted side by side, and then dealt out.
static void store_short_runs(const struct sets *sets, struct tensor *tensor, int64_t at,
                             double *values) {
    const bool is_f32 = tensor->dtype == DTYPE_F32;
    const int64_t run = sets->run;
    const int64_t gap = sets->step - run;
    union {
        float words[RUN_LENGTH];
        uint16_t halves[RUN_LENGTH];
    } codes;
    struct tensor converted = {.dtype = tensor->dtype, .data = &codes};
    for (int64_t first = 0, place = 0; first < sets->length; first += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, sets->length - first);
        rows_store_run(&converted, 0, count, values + first);
        for (int64_t i = 0; i < count; i++, at++) {
            if (is_f32)
                ((float *)tensor->data)[at] = codes.words[i];
            else
                ((uint16_t *)tensor->data)[at] = codes.halves[i];
            at += ++place == run ? gap : 0;
            place = place == run ? 0 : place;
        }
    }
}

void sets_load_part(const struct sets *sets, const struct tensor *tensor, int64_t set,
                    int64_t first, int64_t count, double *values) {
    int64_t start = sets_index(sets, set, first);
    if (has_short_runs(sets, tensor)) {
        load_short_runs(sets, tensor, start, first % sets->run, count, values);
        return;
    }
    if (sets->run == 1) {
        dtype_load(tensor->dtype, tensor->data, start, sets->step, count, values);
        return;
    }
    for (int64_t done = 0, skipped = first % sets->run; done < count; skipped = 0) {
        const int64_t length = number_min(sets->run - skipped, count - done);
        if (done + length + sets->run < count)
            rows_prefetch(tensor, start - skipped + 2 * sets->step, sets->run);
        dtype_load(tensor->dtype, tensor->data, start, 1, length, values + done);
        done += length;
        start += sets->step - skipped;
    }
}

void sets_load(const struct sets *sets, const struct tensor *tensor, int64_t set, double *values) {
    sets_load_part(sets, tensor, set, 0, sets->length, values);
}

void sets_store(const struct sets *sets, struct tensor *tensor, int64_t set, double *values) {
    int64_t start = sets_start(sets, set);
    if (has_short_runs(sets, tensor)) {
        store_short_runs(sets, tensor, start, values);
        return;
    }
    for (int64_t done = 0; done < sets->length; done += sets->run, start += sets->step)
        rows_store_run(tensor, start, sets->run, values + done);
}

void sets_visit(const struct sets *sets, row_visitor *visit, const void *context) {
    rows_visit(&(struct rows){sets->count, sets->length, 1}, visit, context);
}

double sets_scratch_bytes(const struct sets *sets) {
    return rows_scratch_bytes(&(struct rows){sets->count, sets->length, 1});
}
