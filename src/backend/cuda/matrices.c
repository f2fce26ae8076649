#include "backend/cuda/matrices.h"

#include "base/number.h"

// cuBLASLt's int8 kernels are right, and fast, where the depth is adjacent in both factors and all
// sizes but src's rows are multiples of this.
enum { INT8_MULTIPLE = 16 };

// The axes of a tensor by what they are to its matrix.
struct grouping {
    struct order batch, row, depth;
    struct shape shape; // with the whole batch, even where the tensor is broadcast
};

// For dst, the depth is a row of the result.
static struct grouping group_axes(const struct plan *plan, const char *port) {
    const struct array *array = plan_main(plan, port);
    const int64_t rank = array->shape.rank;
    if (!plan_is_matmul(plan))
        return (struct grouping){
            {0},
            array_row_major(0, 1),
            array_order(port_is(port, PORT_DST) ? array : plan_main(plan, PORT_SRC), 1, rank),
            array->shape};
    const int64_t row = rank - (port_is(port, PORT_WEI) ? 1 : 2);
    const int64_t depth = rank - (port_is(port, PORT_WEI) ? 2 : 1);
    struct grouping grouping = {array_row_major(0, rank - 2), array_row_major(row, row + 1),
                                array_row_major(depth, depth + 1), array->shape};
    const bool has_batch = shape_count_between(&array->shape, 0, rank - 2) > 1;
    for (int axis = 0; has_batch && axis < rank - 2; axis++)
        grouping.shape.dims[axis] = plan_main(plan, PORT_DST)->shape.dims[axis];
    return grouping;
}

static int64_t size_of(const struct grouping *grouping, const struct order *order) {
    int64_t size = 1;
    for (int i = 0; i < order->count; i++)
        size *= grouping->shape.dims[order->axes[i]];
    return size;
}

static int64_t lay_out(struct array *array, const struct order *order, int64_t stride) {
    for (int i = order->count - 1; i >= 0; i--) {
        array->strides[order->axes[i]] = stride;
        stride *= array->shape.dims[order->axes[i]];
    }
    return stride;
}

static int64_t round_up(int64_t size, int64_t multiple) {
    return number_divide_up(size, multiple) * multiple;
}

// What a matrix's rows and depth must be multiples of.
struct multiples {
    int64_t rows, depth;
};

static bool view_as_matrix(const struct array *array, const struct grouping *grouping,
                           struct multiples multiples, struct matrix *matrix) {
    const int64_t rows = size_of(grouping, &grouping->row);
    const int64_t depth = size_of(grouping, &grouping->depth);
    const int64_t depth_stride = array_merged_stride(array, &grouping->shape, &grouping->depth, 1);
    const int64_t row_stride =
        array_merged_stride(array, &grouping->shape, &grouping->row, depth_stride == 1 ? depth : 1);
    const bool is_transposed = depth_stride != 1;
    *matrix = (struct matrix){array->slot,
                              array->dtype,
                              rows,
                              is_transposed ? depth_stride : row_stride,
                              array_merged_stride(array, &grouping->shape, &grouping->batch, 0),
                              is_transposed};
    return matrix->batch_stride >= 0 && matrix->leading >= (is_transposed ? rows : depth) &&
           (!is_transposed || (row_stride == 1 && multiples.depth == 1)) &&
           rows % multiples.rows == 0 &&
           (depth | matrix->leading | matrix->batch_stride) % multiples.depth == 0;
}

// Takes the argument as it lies if that will do, and otherwise scratch memory.
static struct matrix place_matrix(struct plan *plan, const char *port, enum dtype dtype,
                                  struct multiples multiples, struct array *placed) {
    const struct grouping grouping = group_axes(plan, port);
    struct matrix matrix;
    *placed = *plan_main(plan, port);
    if (placed->dtype == dtype && view_as_matrix(placed, &grouping, multiples, &matrix) &&
        (!port_is(port, PORT_DST) || (!matrix.is_transposed && !plan_has_epilogue(plan))))
        return matrix;

    const int slot = port_is(port, PORT_SRC)   ? SLOT_SOURCE
                     : port_is(port, PORT_WEI) ? SLOT_WEIGHTS
                                               : SLOT_RESULT;
    *placed = (struct array){slot, dtype, grouping.shape};
    const int64_t leading = round_up(lay_out(placed, &grouping.depth, 1), multiples.depth);
    const int64_t rows =
        round_up(lay_out(placed, &grouping.row, leading) / leading, multiples.rows);
    const int64_t elements = lay_out(placed, &grouping.batch, rows * leading);
    plan->route.bytes[slot] = (size_t)(elements * dtype_size(dtype));
    return (struct matrix){slot, dtype, rows, leading,
                           elements > rows * leading ? rows * leading : 0};
}

static void lay_out_free_arguments(struct plan *plan) {
    const struct array *src = plan_main(plan, PORT_SRC);
    const int64_t rank = src->shape.rank;
    struct order order = array_row_major(0, rank);
    if (!plan_is_matmul(plan)) {
        const struct order depth = array_order(src, 1, rank);
        for (int i = 0; i < depth.count; i++)
            order.axes[i + 1] = depth.axes[i];
    } else {
        order = array_with_last(rank, (int)rank - 2);
    }
    plan_lay_out(plan, PORT_WEI, &order);
}

// With one set of weights, the batches of src are only more rows.
static void merge_batch(struct matrices *matrices) {
    struct matrix *source = &matrices->factors[SIDE_SOURCE];
    struct matrix *result = &matrices->result;
    if (matrices->factors[SIDE_WEIGHTS].batch_stride || source->is_transposed ||
        source->batch_stride != source->rows * source->leading ||
        result->batch_stride != result->rows * result->leading)
        return;
    result->rows = source->rows *= matrices->batch;
    matrices->batch = 1;
}

struct matrices matrices_arrange(struct plan *plan, bool pads_rows) {
    const enum dtype *dtypes = plan->problem->dtypes;
    const bool is_int8 = dtype_is_int8(dtypes[MAIN_SRC]);
    const int64_t multiple = is_int8 ? INT8_MULTIPLE : 1;
    const enum dtype input = is_int8                                ? DTYPE_S8
                             : dtypes[MAIN_SRC] == dtypes[MAIN_WEI] ? dtypes[MAIN_SRC]
                                                                    : DTYPE_F32;
    const enum dtype output = is_int8                                                 ? DTYPE_S32
                              : dtypes[MAIN_DST] == input && !plan_has_epilogue(plan) ? input
                                                                                      : DTYPE_F32;
    const struct multiples of_rows = {pads_rows ? multiple : 1, multiple};
    struct route *route = &plan->route;
    *route = (struct route){0};
    lay_out_free_arguments(plan);
    const struct grouping source = group_axes(plan, PORT_SRC);
    const struct grouping result = group_axes(plan, PORT_DST);
    struct matrices matrices = {.batch = size_of(&result, &result.batch),
                                .depth = round_up(size_of(&source, &source.depth), multiple)};
    matrices.factors[SIDE_SOURCE] =
        place_matrix(plan, PORT_SRC, input, of_rows, &route->factors[SIDE_SOURCE]);
    matrices.factors[SIDE_WEIGHTS] =
        place_matrix(plan, PORT_WEI, input, (struct multiples){multiple, multiple},
                     &route->factors[SIDE_WEIGHTS]);
    matrices.result = place_matrix(plan, PORT_DST, output, of_rows, &route->result);
    merge_batch(&matrices);
    return matrices;
}
