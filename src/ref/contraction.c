#include "ref/contraction.h"

int64_t contraction_batch_offset(const struct contraction *contraction, const struct factor *factor,
                                 int64_t batch) {
    int64_t position[MAX_RANK];
    shape_locate(&contraction->batch, batch, position);
    int64_t offset = 0;
    for (int axis = 0; axis < contraction->batch.rank; axis++)
        offset += position[axis] * factor->batch_strides[axis];
    return offset;
}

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

// The specification.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct contraction *contraction = core;
    const struct factor *left = &contraction->left;
    const struct factor *right = &contraction->right;
    const struct contraction_place place = contraction_locate(contraction, index);

    double sum = 0;
    double left_squares = 0;
    double right_squares = 0;
    for (int64_t tap = 0; tap < contraction_taps(contraction); tap++) {
        const int64_t slid = contraction_slide_offset(contraction, place.position, tap);
        for (int64_t depth = 0; depth < contraction->depth; depth++) {
            const int64_t a_index = place.left + depth * left->depth_stride + tap;
            const int64_t b_index = place.right + depth * right->depth_stride + slid;
            const double a = tensor_get(&left->values, a_index) - left->zero_point;
            const double b = slid < 0 ? 0 : tensor_get(&right->values, b_index) - right->zero_point;
            sum += slid < 0 ? 0 : a * b;
            left_squares += a * a;
            right_squares += b * b;
        }
    }
    *value = sum;
    *error = contraction_error(&contraction->model, sum, sqrt(left_squares), sqrt(right_squares));
}

static void release(void *core) {
    struct contraction *contraction = core;
    if (contraction->left.owns_values)
        tensor_free(&contraction->left.values);
    if (contraction->right.owns_values)
        tensor_free(&contraction->right.values);
}

const struct core_type contraction_type = {element, contraction_sweep, release};
