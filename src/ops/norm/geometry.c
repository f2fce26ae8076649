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

// Sets that are the columns of a matrix are moved in blocks.
static bool are_columns(const struct sets *sets) {
    return sets->run == 1 && sets->step > 1;
}

static struct rows columns_of(const struct sets *sets) {
    return (struct rows){sets->count, sets->length, sets->step};
}

double sets_scratch_bytes(const struct sets *sets) {
    const struct rows columns = columns_of(sets);
    return are_columns(sets) ? rows_block_bytes(&columns)
                             : rows_scratch_bytes(&(struct rows){sets->count, sets->length, 1});
}

// One of the tensors is NULL.
struct transfer {
    const struct sets *sets;
    const struct tensor *from;
    struct tensor *to;
    row_visitor *visit;
    const void *context;
};

static void transfer_set(const void *context, int64_t set, double *scratch) {
    const struct transfer *transfer = context;
    if (transfer->from)
        sets_load(transfer->sets, transfer->from, set, scratch);
    transfer->visit(transfer->context, set, scratch);
    if (transfer->to)
        sets_store(transfer->sets, transfer->to, set, scratch);
}

// A visitor spoils the row after its own, so readers start with the last and writers with the
// first.
static void transfer_block(const void *context, struct row_block block, double *scratch) {
    const struct transfer *transfer = context;
    const struct rows columns = columns_of(transfer->sets);
    if (transfer->from)
        rows_load_block(&columns, transfer->from, block, scratch);
    for (int64_t turn = 0; turn < block.count; turn++) {
        const int64_t i = transfer->from ? block.count - 1 - turn : turn;
        transfer->visit(transfer->context, block.first + i, scratch + i * block.pitch);
    }
    if (transfer->to)
        rows_store_block(&columns, transfer->to, block, scratch);
}

static void transfer_all(struct transfer transfer) {
    const struct rows columns = columns_of(transfer.sets);
    if (are_columns(transfer.sets))
        rows_visit_blocks(&columns, transfer_block, &transfer);
    else
        sets_visit(transfer.sets, transfer_set, &transfer);
}

void sets_read(const struct sets *sets, const struct tensor *tensor, row_visitor *visit,
               const void *context) {
    transfer_all((struct transfer){sets, tensor, NULL, visit, context});
}

void sets_write(const struct sets *sets, struct tensor *tensor, row_visitor *visit,
                const void *context) {
    transfer_all((struct transfer){sets, NULL, tensor, visit, context});
}
