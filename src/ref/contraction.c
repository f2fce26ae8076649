#include "ref/contraction.h"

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

static void add_terms(const struct contraction *contraction, struct terms terms,
                      struct sums *total) {
    struct sums sums = *total;
    for (int64_t done = 0; done < terms.count; done += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, terms.count - done);
        double lefts[RUN_LENGTH];
        double rights[RUN_LENGTH];
        factor_load(&contraction->left, terms.left + done * terms.left_stride, terms.left_stride,
                    count, lefts);
        if (terms.right >= 0)
            factor_load(&contraction->right, terms.right + done * terms.right_stride,
                        terms.right_stride, count, rights);
        for (int64_t i = 0; i < count; i++) {
            sums.left_squares += lefts[i] * lefts[i];
            if (terms.right >= 0) {
                sums.products += lefts[i] * rights[i];
                sums.right_squares += rights[i] * rights[i];
            }
        }
    }
    *total = sums;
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

// Terms that lie a page or more apart each cost a miss of the TLB and of every cache. So all
// outputs take a few of theirs in turn, each in the same order as above.
static void elements(const void *core, int64_t count, const int64_t *indices, double *values,
                     double *errors) {
    enum { TERMS_IN_TURN = 64 };
    const struct contraction *contraction = core;
    const struct factor *left = &contraction->left;
    const struct factor *right = &contraction->right;
    if (contraction->sparse_terms || contraction_taps(contraction) != 1) {
        for (int64_t i = 0; i < count; i++)
            element(core, indices[i], &values[i], &errors[i]);
        return;
    }
    struct contraction_place places[RUN_LENGTH];
    int64_t slid[RUN_LENGTH];
    struct sums sums[RUN_LENGTH];
    for (int64_t i = 0; i < count; i++) {
        places[i] = contraction_locate(contraction, indices[i]);
        slid[i] = contraction_slide_offset(contraction, places[i].position, 0);
        sums[i] = (struct sums){0};
    }
    for (int64_t depth = 0; depth < contraction->depth; depth += TERMS_IN_TURN) {
        for (int64_t i = 0; i < count; i++)
            add_tap(contraction, places[i].left + depth * left->depth_stride,
                    slid[i] < 0 ? -1 : places[i].right + depth * right->depth_stride + slid[i],
                    number_min(TERMS_IN_TURN, contraction->depth - depth), &sums[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        values[i] = sums[i].products;
        errors[i] = error_of(contraction, sums[i]);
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
