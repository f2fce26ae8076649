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

// Adds `terms` terms of one tap. `right_start` is negative for a tap that lies in the padding.
static void add_tap(const struct contraction *contraction, int64_t left_start, int64_t right_start,
                    int64_t terms, struct sums *total) {
    const struct factor *left = &contraction->left;
    const struct factor *right = &contraction->right;
    struct sums sums = *total;
    for (int64_t depth = 0; depth < terms; depth += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, terms - depth);
        double lefts[RUN_LENGTH];
        double rights[RUN_LENGTH];
        factor_load(left, left_start + depth * left->depth_stride, left->depth_stride, count,
                    lefts);
        if (right_start >= 0)
            factor_load(right, right_start + depth * right->depth_stride, right->depth_stride,
                        count, rights);
        for (int64_t i = 0; i < count; i++) {
            const double a = lefts[i];
            sums.left_squares += a * a;
            if (right_start >= 0) {
                const double b = rights[i];
                sums.products += a * b;
                sums.right_squares += b * b;
            }
        }
    }
    *total = sums;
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
    for (int64_t i = 0, tap = 0; i < slides[0].taps; i++) {
        for (int64_t j = 0; j < slides[1].taps; j++) {
            for (int64_t k = 0; k < slides[2].taps; k++, tap++) {
                const int64_t z = contraction_slide(&slides[0], position[0], i);
                const int64_t y = contraction_slide(&slides[1], position[1], j);
                const int64_t x = contraction_slide(&slides[2], position[2], k);
                const int64_t slid = (z * slides[1].size + y) * slides[2].size + x;
                add_tap(contraction, place.left + tap,
                        z < 0 || y < 0 || x < 0
                            ? -1
                            : place.right + slid * contraction->right.slide_stride,
                        contraction->depth, &sums);
            }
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
