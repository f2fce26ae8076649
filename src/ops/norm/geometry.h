// Which elements of a normalisation's tensor share their statistics, and which share a scale.
#pragma once

#include "tensor/rows.h"

// A division of a tensor into sets of equal size. A set is runs of `run` neighbours, `step` apart.
struct sets {
    int64_t count, length;
    int64_t run, step;
};

// The tensor is `images` x `channels` x `positions`. A row is a set with one mean and one variance.
// Layer normalisation has an image for each row, and one position.
struct norm_geometry {
    int64_t images, channels, positions;
    struct sets rows;
};

// A row for each image and group of neighbouring channels.
struct norm_geometry geometry_of_groups(int64_t images, int64_t channels, int64_t positions,
                                        int64_t groups);

// A row for each channel, over all images.
struct norm_geometry geometry_of_batch(int64_t images, int64_t channels, int64_t positions);

struct sets geometry_channels(const struct norm_geometry *geometry);

// The same where there is one position.
static inline struct rows geometry_columns(const struct norm_geometry *geometry) {
    return (struct rows){geometry->channels, geometry->images, geometry->channels};
}

// Gives each of `count` neighbouring elements the value that its channel has.
void geometry_spread(const struct norm_geometry *geometry, const double *per_channel, int64_t start,
                     int64_t count, double *values);

static inline int64_t geometry_channel_of(const struct norm_geometry *geometry, int64_t index) {
    return index / geometry->positions % geometry->channels;
}

// The index in the tensor of a set's first element.
static inline int64_t sets_start(const struct sets *sets, int64_t set) {
    const int64_t side_by_side = sets->step / sets->run;
    return set / side_by_side * side_by_side * sets->length + set % side_by_side * sets->run;
}

// The index in the tensor of a set's element.
static inline int64_t sets_index(const struct sets *sets, int64_t set, int64_t place) {
    return sets_start(sets, set) + place / sets->run * sets->step + place % sets->run;
}

// The set that holds the element with this index.
static inline int64_t sets_find(const struct sets *sets, int64_t index) {
    const int64_t side_by_side = sets->step / sets->run;
    return index / (side_by_side * sets->length) * side_by_side + index % sets->step / sets->run;
}

void sets_load(const struct sets *sets, const struct tensor *tensor, int64_t set, double *values);
void sets_load_part(const struct sets *sets, const struct tensor *tensor, int64_t set,
                    int64_t first, int64_t count, double *values);

// May round `values` in place to the tensor's type.
void sets_store(const struct sets *sets, struct tensor *tensor, int64_t set, double *values);

// As rows_visit and rows_scratch_bytes.
void sets_visit(const struct sets *sets, row_visitor *visit, const void *context);
double sets_scratch_bytes(const struct sets *sets);

// The same, but the first row of the scratch comes with the tensor's set, or is stored as that.
void sets_read(const struct sets *sets, const struct tensor *tensor, row_visitor *visit,
               const void *context);
void sets_write(const struct sets *sets, struct tensor *tensor, row_visitor *visit,
                const void *context);
