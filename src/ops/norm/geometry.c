#include "ops/norm/geometry.h"

#include <string.h>

#include "base/number.h"
#include "base/vector.h"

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

void geometry_spread(const struct norm_geometry *geometry, const double *per_channel, int64_t start,
                     int64_t count, double *values) {
    const int64_t positions = geometry->positions;
    int64_t channel = geometry_channel_of(geometry, start);
    for (int64_t done = 0, length = 0; done < count; done += length) {
        if (positions == 1) {
            length = number_min(count - done, geometry->channels - channel);
            memcpy(values + done, per_channel + channel, (size_t)length * sizeof *values);
            channel = 0;
        } else {
            length = number_min(count - done, positions - (done ? 0 : start % positions));
            vector_fill(values + done, length, per_channel[channel]);
            channel = channel + 1 < geometry->channels ? channel + 1 : 0;
        }
    }
}

void sets_load_part(const struct sets *sets, const struct tensor *tensor, int64_t set,
                    int64_t first, int64_t count, double *values) {
    int64_t start = sets_index(sets, set, first);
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
    for (int64_t done = 0; done < sets->length; done += sets->run, start += sets->step)
        rows_store_run(tensor, start, sets->run, values + done);
}

void sets_visit(const struct sets *sets, row_visitor *visit, const void *context) {
    rows_visit(&(struct rows){sets->count, sets->length, 1}, visit, context);
}

double sets_scratch_bytes(const struct sets *sets) {
    return rows_scratch_bytes(&(struct rows){sets->count, sets->length, 1});
}
