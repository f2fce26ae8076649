#include "ref/contraction.h"

#include <string.h>

#include "base/number.h"
#include "ref/sparse_terms.h"

int64_t contraction_slide_offset(const struct contraction *contraction, int64_t position,
                                 int64_t tap) {
    int64_t offset = 0;
    int64_t stride = contraction->right.slide_stride;
    for (int axis = SPATIAL_AXES - 1; axis >= 0; axis--) {
        const struct slide *slide = &contraction->slides[axis];
        const int64_t at = contraction_slide(slide, position % slide->positions, tap % slide->taps);
        if (at < 0)
            return -1;
        offset += at * stride;
        stride *= slide->size;
        position /= slide->positions;
        tap /= slide->taps;
    }
    return offset;
}

struct contraction_place contraction_locate(const struct contraction *contraction, int64_t index) {
    const int64_t batch = index / contraction->batch_stride % shape_count(&contraction->batch);
    const int64_t row = index / contraction->row_stride % contraction->rows;
    const int64_t column = index / contraction->column_stride % contraction->columns;
    return (struct contraction_place){
        .left = contraction_batch_offset(contraction, &contraction->left, batch) +
                row * contraction->left.free_stride,
        .right = contraction_batch_offset(contraction, &contraction->right, batch) +
                 column * contraction->right.free_stride,
        .position = index % contraction_positions(contraction),
    };
}

double contraction_term(const struct contraction *contraction,
                        const struct contraction_place *place, int64_t depth, int64_t tap) {
    const struct factor *left = &contraction->left;
    const struct factor *right = &contraction->right;
    const int64_t slid = contraction_slide_offset(contraction, place->position, tap);
    if (slid < 0)
        return 0;
    return (factor_get(left, place->left + depth * left->depth_stride + tap) - left->zero_point) *
           (factor_get(right, place->right + depth * right->depth_stride + slid) -
            right->zero_point);
}

struct sums {
    double products, left_squares, right_squares;
};

// Terms that lie evenly apart in both factors. `right` is negative if they lie in the padding.
struct terms {
    int64_t left, right, count;
    int64_t left_stride, right_stride;
};

// `rights` is NULL for terms in the padding.
static void add_products(const double *lefts, const double *rights, int64_t count,
                         struct sums *total) {
    struct sums sums = *total;
    for (int64_t i = 0; i < count; i++) {
        sums.left_squares += lefts[i] * lefts[i];
        if (rights) {
            sums.products += lefts[i] * rights[i];
            sums.right_squares += rights[i] * rights[i];
        }
    }
    *total = sums;
}

static void add_terms(const struct contraction *contraction, struct terms terms,
                      struct sums *total) {
    for (int64_t done = 0; done < terms.count; done += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, terms.count - done);
        _Alignas(64) double lefts[RUN_LENGTH];
        _Alignas(64) double rights[RUN_LENGTH];
        factor_load(&contraction->left, terms.left + done * terms.left_stride, terms.left_stride,
                    count, lefts);
        if (terms.right >= 0)
            factor_load(&contraction->right, terms.right + done * terms.right_stride,
                        terms.right_stride, count, rights);
        add_products(lefts, terms.right >= 0 ? rights : NULL, count, total);
    }
}

// Adds `count` terms of one tap.
static void add_tap(const struct contraction *contraction, int64_t left, int64_t right,
                    int64_t count, struct sums *total) {
    add_terms(contraction,
              (struct terms){left, right, count, contraction->left.depth_stride,
                             contraction->right.depth_stride},
              total);
}

// Adds the terms of a line of taps along the width. `right` is negative for a line in the padding.
// Neighbouring taps are taken together if there are more of them than of depths.
static void add_line(const struct contraction *contraction, int64_t left, int64_t right,
                     int64_t position, struct sums *total) {
    const struct slide *width = &contraction->slides[2];
    const int64_t stride = contraction->right.slide_stride;
    const bool joins = width->taps > contraction->depth && width->divisor == 1;
    for (int64_t tap = 0, end = 1; tap < width->taps; tap = end++) {
        const int64_t x = contraction_slide(width, position, tap);
        const int64_t start = right < 0 || x < 0 ? -1 : right + x * stride;
        if (!joins) {
            add_tap(contraction, left + tap, start, contraction->depth, total);
            continue;
        }
        while (end < width->taps && (contraction_slide(width, position, end) < 0) == (x < 0))
            end++;
        for (int64_t depth = 0; depth < contraction->depth; depth++)
            add_terms(
                contraction,
                (struct terms){left + tap + depth * contraction->left.depth_stride,
                               start < 0 ? -1 : start + depth * contraction->right.depth_stride,
                               end - tap, 1, width->tap_step * stride},
                total);
    }
}

static double error_of(const struct contraction *contraction, struct sums sums) {
    return contraction_error(&contraction->model, sums.products, sqrt(sums.left_squares),
                             sqrt(sums.right_squares));
}

// The specification.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct contraction *contraction = core;
    if (contraction->sparse_terms) {
        sparse_terms_element(contraction, index, value, error);
        return;
    }
    const struct contraction_place place = contraction_locate(contraction, index);
    const struct slide *slides = contraction->slides;
    const int64_t line = place.position / slides[2].positions;
    const int64_t position[] = {line / slides[1].positions, line % slides[1].positions,
                                place.position % slides[2].positions};
    struct sums sums = {0};
    for (int64_t i = 0; i < slides[0].taps; i++) {
        for (int64_t j = 0; j < slides[1].taps; j++) {
            const int64_t z = contraction_slide(&slides[0], position[0], i);
            const int64_t y = contraction_slide(&slides[1], position[1], j);
            const int64_t slid = (z * slides[1].size + y) * slides[2].size;
            add_line(contraction, place.left + (i * slides[1].taps + j) * slides[2].taps,
                     z < 0 || y < 0 ? -1 : place.right + slid * contraction->right.slide_stride,
                     position[2], &sums);
        }
    }
    *value = sums.products;
    *error = error_of(contraction, sums);
}

enum { OUTPUTS_IN_TURN = 128, TERMS_IN_TURN = 64, TERMS_AHEAD = 4 };

// The next terms of some outputs in one factor.
struct turn {
    const struct factor *factor;
    int64_t starts[OUTPUTS_IN_TURN];
    _Alignas(64) char fetched[sizeof(double) * OUTPUTS_IN_TURN * TERMS_IN_TURN];
};

static inline __attribute__((always_inline)) void
fetch_elements(struct turn *turn, int64_t size, int64_t outputs, int64_t depth, int64_t terms) {
    const int64_t stride = turn->factor->depth_stride * size;
    for (int64_t term = 0; term < terms; term++) {
        const char *data = (const char *)turn->factor->values.data + (depth + term) * stride;
        for (int64_t i = 0; i < outputs; i++) {
            __builtin_prefetch(data + TERMS_AHEAD * stride + turn->starts[i] * size);
            memcpy(turn->fetched + (i * TERMS_IN_TURN + term) * size, data + turn->starts[i] * size,
                   (size_t)size);
        }
    }
}

// Terms that are adjacent are read where they lie.
static void fetch(struct turn *turn, int64_t outputs, int64_t depth, int64_t terms) {
    switch (turn->factor->depth_stride > 1 ? dtype_size(turn->factor->values.dtype) : 0) {
    case 1: fetch_elements(turn, 1, outputs, depth, terms); break;
    case 2: fetch_elements(turn, 2, outputs, depth, terms); break;
    case 4: fetch_elements(turn, 4, outputs, depth, terms); break;
    case 8: fetch_elements(turn, 8, outputs, depth, terms); break;
    default: break;
    }
}

static void decode(const struct turn *turn, int64_t output, int64_t depth, int64_t terms,
                   double *values) {
    const struct factor *factor = turn->factor;
    const int64_t start = turn->starts[output] + depth * factor->depth_stride;
    if (factor->depth_stride > 1)
        factor_decode(factor,
                      turn->fetched + output * TERMS_IN_TURN * dtype_size(factor->values.dtype),
                      start, factor->depth_stride, terms, values);
    else
        factor_load(factor, start, factor->depth_stride, terms, values);
}

// Terms that lie far apart each cost a miss of every cache, and evict one another. So memory is
// read across the outputs, which then add their terms in the same order as in `element`.
static void add_in_turns(const struct contraction *contraction,
                         const struct contraction_place *places, int64_t outputs,
                         struct sums *sums) {
    struct turn left;
    struct turn right;
    bool is_padding[OUTPUTS_IN_TURN];
    left.factor = &contraction->left;
    right.factor = &contraction->right;
    for (int64_t i = 0; i < outputs; i++) {
        const int64_t slid = contraction_slide_offset(contraction, places[i].position, 0);
        is_padding[i] = slid < 0;
        left.starts[i] = places[i].left;
        right.starts[i] = places[i].right + number_max(slid, 0);
    }
    for (int64_t depth = 0; depth < contraction->depth; depth += TERMS_IN_TURN) {
        const int64_t terms = number_min(TERMS_IN_TURN, contraction->depth - depth);
        fetch(&left, outputs, depth, terms);
        fetch(&right, outputs, depth, terms);
        for (int64_t i = 0; i < outputs; i++) {
            _Alignas(64) double lefts[TERMS_IN_TURN];
            _Alignas(64) double rights[TERMS_IN_TURN];
            decode(&left, i, depth, terms, lefts);
            decode(&right, i, depth, terms, rights);
            add_products(lefts, is_padding[i] ? NULL : rights, terms, &sums[i]);
        }
    }
}

static void elements(const void *core, int64_t count, const int64_t *indices, double *values,
                     double *errors) {
    const struct contraction *contraction = core;
    if (contraction->sparse_terms || contraction_taps(contraction) != 1 ||
        shape_count(&contraction->right.values.shape) == 0) {
        for (int64_t i = 0; i < count; i++)
            element(core, indices[i], &values[i], &errors[i]);
        return;
    }
    for (int64_t done = 0; done < count; done += OUTPUTS_IN_TURN) {
        const int64_t outputs = number_min(OUTPUTS_IN_TURN, count - done);
        struct contraction_place places[OUTPUTS_IN_TURN];
        struct sums sums[OUTPUTS_IN_TURN] = {0};
        for (int64_t i = 0; i < outputs; i++)
            places[i] = contraction_locate(contraction, indices[done + i]);
        add_in_turns(contraction, places, outputs, sums);
        for (int64_t i = 0; i < outputs; i++) {
            values[done + i] = sums[i].products;
            errors[done + i] = error_of(contraction, sums[i]);
        }
    }
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    const struct contraction *contraction = core;
    if (contraction->sparse_terms)
        sparse_terms_fast_path(contraction, sink, context);
    return contraction->sparse_terms || contraction_fast_path(core, sink, context);
}

static void release(void *core) {
    struct contraction *contraction = core;
    sparse_terms_free(contraction->sparse_terms);
    factor_free_copy(&contraction->left);
    factor_free_copy(&contraction->right);
}

const struct core_type contraction_type = {element, fast_path, release, .elements = elements};
