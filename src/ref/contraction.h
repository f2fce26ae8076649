// The one sum of products behind conv, deconv, ip and matmul, in every direction:
//
//     out[batch, row, column, position] =
//         sum over depth and tap of  left[batch, row, depth, tap] *
//                                    right[batch, column, depth, slide(position, tap)]
//
// Positions and taps have up to three axes. A tap that slides off the right factor adds nothing.
#pragma once

#include <math.h>

#include "ref/factor.h"
#include "ref/reference.h"

// One axis of positions and taps. The right factor's coordinate is
// (position * position_step + tap * tap_step + offset) / divisor, where that is a whole number
// from 0 to size - 1. With a divisor above 1, the position's step is 1.
struct slide {
    int64_t positions, taps, size;
    int64_t position_step, tap_step, offset, divisor;
};

// error = unit * size, or 0 while size < exact_below, where
// size = norms * |left| |right| + value * |sum| + left * |left| + right * |right| + constant
// and |left| and |right| are the 2-norms of what was multiplied.
struct error_model {
    double norms, value, left, right, constant;
    double unit, exact_below;
    double overflow_at; // a size at which the accumulator may wrap
};

struct contraction {
    struct factor left, right;
    struct shape batch;
    int64_t rows, columns, depth;
    struct slide slides[SPATIAL_AXES];
    // The output's strides. Its positions are adjacent.
    int64_t batch_stride, row_stride, column_stride;
    struct error_model model;
    struct sparse_terms *sparse_terms; // owned; NULL unless a factor is mostly zeros
};

extern const struct core_type contraction_type;

// An axis along which the position is the coordinate, as for the columns of a matrix.
static inline struct slide contraction_plain_slide(int64_t size) {
    return (struct slide){size, 1, size, 1, 0, 0, 1};
}

// The product of two row-major matrices.
static inline struct contraction contraction_of_matrices(int64_t rows, int64_t columns,
                                                         int64_t depth) {
    return (struct contraction){
        .left = {.free_stride = depth, .depth_stride = 1},
        .right = {.depth_stride = columns, .slide_stride = 1},
        .rows = rows,
        .columns = 1,
        .depth = depth,
        .slides = {contraction_plain_slide(1), contraction_plain_slide(1),
                   contraction_plain_slide(columns)},
        .batch_stride = rows * columns,
        .row_stride = columns,
        .column_stride = columns,
    };
}

static inline int64_t contraction_positions(const struct contraction *contraction) {
    const struct slide *slides = contraction->slides;
    return slides[0].positions * slides[1].positions * slides[2].positions;
}

static inline int64_t contraction_taps(const struct contraction *contraction) {
    const struct slide *slides = contraction->slides;
    return slides[0].taps * slides[1].taps * slides[2].taps;
}

// The coordinate along one axis, or -1 outside the right factor.
static inline int64_t contraction_slide(const struct slide *slide, int64_t position, int64_t tap) {
    int64_t at = position * slide->position_step + tap * slide->tap_step + slide->offset;
    if (slide->divisor > 1)
        at = at % slide->divisor ? -1 : at / slide->divisor;
    return at >= 0 && at < slide->size ? at : -1;
}

// The right factor's offset for a position and a tap, both row-major over the axes, or -1.
int64_t contraction_slide_offset(const struct contraction *contraction, int64_t position,
                                 int64_t tap);

// Where the terms of one output start in each factor, and its position.
struct contraction_place {
    int64_t left, right, position;
};
struct contraction_place contraction_locate(const struct contraction *contraction, int64_t index);

// One term of an output's sum, which is 0 for a tap in the padding.
double contraction_term(const struct contraction *contraction,
                        const struct contraction_place *place, int64_t depth, int64_t tap);

// Where a batch starts in a factor.
static inline int64_t contraction_batch_offset(const struct contraction *contraction,
                                               const struct factor *factor, int64_t batch) {
    int64_t position[MAX_RANK];
    shape_locate(&contraction->batch, batch, position);
    int64_t offset = 0;
    for (int axis = 0; axis < contraction->batch.rank; axis++)
        offset += position[axis] * factor->batch_strides[axis];
    return offset;
}

static inline double contraction_error(const struct error_model *model, double sum, double left,
                                       double right) {
    const double size = model->norms * left * right + model->value * fabs(sum) +
                        model->left * left + model->right * right + model->constant;
    const double error = size < model->exact_below ? 0 : model->unit * size;
    return size < model->overflow_at ? error : (double)INFINITY;
}

// The fast path: tiles through GEMM.
bool contraction_fast_path(const void *core, core_sink *sink, void *context);
