#include "backend/cuda/operations.h"

#include "base/error.h"

#define TENSOR(name, operand)                                                                      \
    ATTRIBUTE(OPERATION_##name, BACKEND_DESCRIPTOR, (operand) ? &(operand)->descriptor : NULL)

static const cudnnDataType_t in_f32 = CUDNN_DATA_FLOAT;

void operations_free(struct operations *graph) {
    descriptors_free(graph->at, MOST_OPERATIONS);
    descriptors_free(graph->settings, MOST_OPERATIONS);
    for (int i = 0; i < graph->operand_count; i++)
        descriptors_free(&graph->operands[i].descriptor, 1);
}

static void make(struct operations *graph, cudnnBackendDescriptorType_t type,
                 const struct attribute *attributes, cudnnBackendDescriptor_t *descriptor) {
    if (graph->count >= MOST_OPERATIONS - 1 || graph->operand_count == MOST_OPERANDS)
        error_internal("a graph for cuDNN has no room for more operations");
    if (graph->status == CUDNN_STATUS_SUCCESS)
        graph->status = descriptors_make(type, attributes, descriptor);
}

static cudnnDataType_t cudnn_dtype(const struct array *array) {
    return array->dtype == DTYPE_U8 ? CUDNN_DATA_BOOLEAN : descriptors_dtype(array->dtype);
}

static struct operand *add_operand(struct operations *graph, const struct array *array,
                                   bool is_number) {
    struct operand *operand = &graph->operands[graph->operand_count++];
    *operand = (struct operand){*array, .identifier = graph->operand_count, is_number};
    const cudnnDataType_t dtype = cudnn_dtype(array);
    const int64_t alignment = array->slot == SLOT_NONE ? 16 : 32;
    const bool is_virtual = array->slot == SLOT_NONE && !is_number;
    const struct attribute attributes[] = {
        ATTRIBUTE(TENSOR_DATA_TYPE, DATA_TYPE, &dtype),
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, array->shape.rank, array->shape.dims},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, array->shape.rank, array->strides},
        ATTRIBUTE(TENSOR_UNIQUE_ID, INT64, &operand->identifier),
        ATTRIBUTE(TENSOR_BYTE_ALIGNMENT, INT64, &alignment),
        ATTRIBUTE(TENSOR_IS_VIRTUAL, BOOLEAN, &is_virtual),
        ATTRIBUTE(TENSOR_IS_BY_VALUE, BOOLEAN, &is_number),
        {0}};
    make(graph, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes, &operand->descriptor);
    return operand;
}

struct operand *operations_tensor(struct operations *graph, const struct array *array) {
    return add_operand(graph, array, false);
}

struct operand *operations_virtual(struct operations *graph, enum dtype dtype,
                                   const struct shape *shape) {
    const struct order order = array_row_major(0, shape->rank);
    const struct array array = array_dense(SLOT_NONE, dtype, shape, &order);
    return add_operand(graph, &array, false);
}

static struct operand *add_number(struct operations *graph, enum dtype dtype) {
    const struct array array = {SLOT_NONE, dtype, {4, {1, 1, 1, 1}}, {1, 1, 1, 1}};
    return add_operand(graph, &array, true);
}

struct operand *operations_real(struct operations *graph, float value) {
    struct operand *operand = add_number(graph, DTYPE_F32);
    operand->number.real = value;
    return operand;
}

struct operand *operations_integer(struct operations *graph, int64_t value) {
    struct operand *operand = add_number(graph, DTYPE_S32);
    operand->number.integer = (int32_t)value;
    return operand;
}

const cudnnBackendDescriptor_t *operations_settings(struct operations *graph,
                                                    cudnnBackendDescriptorType_t type,
                                                    const struct attribute *attributes) {
    make(graph, type, attributes, &graph->settings[graph->count]);
    return &graph->settings[graph->count];
}

void operations_add(struct operations *graph, cudnnBackendDescriptorType_t type,
                    const struct attribute *attributes) {
    make(graph, type, attributes, &graph->at[graph->count]);
    graph->count++;
}

struct operand *operations_pointwise(struct operations *graph, struct pointwise pointwise,
                                     struct operand *y) {
    y = y ? y : operations_virtual(graph, DTYPE_F32, &pointwise.x->array.shape);
    const bool is_index = pointwise.mode == CUDNN_POINTWISE_GEN_INDEX;
    // Sums of indices and comparisons are computed in their result's type.
    const cudnnDataType_t precision =
        dtype_is_integer(y->array.dtype) && !is_index ? cudnn_dtype(&y->array) : in_f32;
    const struct attribute settings[] = {
        ATTRIBUTE(POINTWISE_MODE, POINTWISE_MODE, &pointwise.mode),
        ATTRIBUTE(POINTWISE_MATH_PREC, DATA_TYPE, &precision),
        ATTRIBUTE(POINTWISE_AXIS, INT64, is_index ? &pointwise.axis : NULL),
        {0}};
    const struct attribute operation[] = {
        ATTRIBUTE(OPERATION_POINTWISE_PW_DESCRIPTOR, BACKEND_DESCRIPTOR,
                  operations_settings(graph, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, settings)),
        TENSOR(POINTWISE_YDESC, y),
        TENSOR(POINTWISE_XDESC, pointwise.x),
        TENSOR(POINTWISE_BDESC, pointwise.b),
        TENSOR(POINTWISE_TDESC, pointwise.condition),
        {0}};
    operations_add(graph, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, operation);
    return y;
}

struct operand *operations_matmul(struct operations *graph, struct operand *a, struct operand *b,
                                  struct operand *y) {
    struct shape shape = a->array.shape;
    shape.dims[shape.rank - 1] = b->array.shape.dims[shape.rank - 1];
    y = y ? y : operations_virtual(graph, DTYPE_F32, &shape);
    const struct attribute settings[] = {ATTRIBUTE(MATMUL_COMP_TYPE, DATA_TYPE, &in_f32), {0}};
    const struct attribute operation[] = {
        ATTRIBUTE(OPERATION_MATMUL_DESC, BACKEND_DESCRIPTOR,
                  operations_settings(graph, CUDNN_BACKEND_MATMUL_DESCRIPTOR, settings)),
        TENSOR(MATMUL_ADESC, a),
        TENSOR(MATMUL_BDESC, b),
        TENSOR(MATMUL_CDESC, y),
        {0}};
    operations_add(graph, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, operation);
    return y;
}

struct operand *operations_reduce(struct operations *graph, cudnnReduceTensorOp_t reduction,
                                  struct operand *x, struct operand *y) {
    struct shape shape = x->array.shape;
    shape.dims[shape.rank - 1] = 1;
    y = y ? y : operations_virtual(graph, DTYPE_F32, &shape);
    const struct attribute settings[] = {
        ATTRIBUTE(REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, &reduction),
        ATTRIBUTE(REDUCTION_COMP_TYPE, DATA_TYPE, &in_f32),
        {0}};
    const struct attribute operation[] = {
        ATTRIBUTE(OPERATION_REDUCTION_DESC, BACKEND_DESCRIPTOR,
                  operations_settings(graph, CUDNN_BACKEND_REDUCTION_DESCRIPTOR, settings)),
        TENSOR(REDUCTION_XDESC, x),
        TENSOR(REDUCTION_YDESC, y),
        {0}};
    operations_add(graph, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, operation);
    return y;
}

struct operand *operations_transpose(struct operations *graph, struct operand *x,
                                     enum dtype dtype) {
    struct array view = array_transposed(&x->array);
    view.slot = SLOT_NONE;
    view.dtype = dtype;
    struct operand *y = operations_tensor(graph, &view);
    const struct attribute operation[] = {TENSOR(RESHAPE_XDESC, x), TENSOR(RESHAPE_YDESC, y), {0}};
    operations_add(graph, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, operation);
    return y;
}
