#include "cudnn_graph.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define TENSOR(name) read_tensor(graph, value_find(operation, CUDNN_ATTR_OPERATION_##name))

static struct graph_tensor *read_tensor(struct cudnn_graph *graph, const struct value *attribute) {
    if (!attribute)
        return NULL;
    const struct descriptor *descriptor = attribute->as.pointers[0];
    const int64_t identifier = VALUE(descriptor, TENSOR_UNIQUE_ID)->as.integers[0];
    for (int i = 0; i < graph->tensor_count; i++) {
        if (graph->tensors[i].identifier == identifier)
            return &graph->tensors[i];
    }
    struct graph_tensor *tensor = &graph->tensors[graph->tensor_count++];
    const int type = VALUE(descriptor, TENSOR_DATA_TYPE)->as.enumerator;
    *tensor =
        (struct graph_tensor){identifier, type == CUDNN_DATA_BOOLEAN ? DTYPE_U8 : dtype_of(type),
                              .is_virtual = VALUE(descriptor, TENSOR_IS_VIRTUAL)->as.flag,
                              .is_by_value = VALUE(descriptor, TENSOR_IS_BY_VALUE)->as.flag};
    REQUIRE(VALUE(descriptor, TENSOR_DIMENSIONS)->count == 4);
    memcpy(tensor->sizes, &VALUE(descriptor, TENSOR_DIMENSIONS)->as, sizeof tensor->sizes);
    memcpy(tensor->strides, &VALUE(descriptor, TENSOR_STRIDES)->as, sizeof tensor->strides);
    for (int axis = 0; axis < 4; axis++)
        REQUIRE(tensor->sizes[axis] > 0 && tensor->strides[axis] > 0);
    return tensor;
}

static struct graph_step read_step(struct cudnn_graph *graph, const struct descriptor *operation) {
    struct graph_step step = {GRAPH_RESHAPE};
    if (operation->type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) {
        const struct descriptor *settings = CHILD(operation, OPERATION_POINTWISE_PW_DESCRIPTOR);
        step = (struct graph_step){GRAPH_POINTWISE, VALUE(settings, POINTWISE_MODE)->as.enumerator};
        if (step.mode == CUDNN_POINTWISE_GEN_INDEX)
            step.axis = VALUE(settings, POINTWISE_AXIS)->as.integers[0];
        step.x = TENSOR(POINTWISE_XDESC);
        step.b = TENSOR(POINTWISE_BDESC);
        step.condition = TENSOR(POINTWISE_TDESC);
        step.y = TENSOR(POINTWISE_YDESC);
    } else if (operation->type == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
        REQUIRE(VALUE(CHILD(operation, OPERATION_MATMUL_DESC), MATMUL_COMP_TYPE)->as.enumerator ==
                CUDNN_DATA_FLOAT);
        step.kind = GRAPH_MATMUL;
        step.x = TENSOR(MATMUL_ADESC);
        step.b = TENSOR(MATMUL_BDESC);
        step.y = TENSOR(MATMUL_CDESC);
    } else if (operation->type == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR) {
        step.kind = GRAPH_REDUCTION;
        step.mode =
            VALUE(CHILD(operation, OPERATION_REDUCTION_DESC), REDUCTION_OPERATOR)->as.enumerator;
        step.x = TENSOR(REDUCTION_XDESC);
        step.y = TENSOR(REDUCTION_YDESC);
    } else {
        step.x = TENSOR(RESHAPE_XDESC);
        step.y = TENSOR(RESHAPE_YDESC);
    }
    REQUIRE(step.x && step.y && (step.b || step.kind != GRAPH_MATMUL));
    return step;
}

void cudnn_graph_read(const struct descriptor *descriptor, struct cudnn_graph *graph) {
    const struct value *operations = VALUE(descriptor, OPERATIONGRAPH_OPS);
    *graph = (struct cudnn_graph){.step_count = (int)operations->count};
    for (int i = 0; i < graph->step_count; i++) {
        const struct graph_step step = graph->steps[i] =
            read_step(graph, operations->as.pointers[i]);
        if (step.kind == GRAPH_MATMUL && !step.x->is_virtual)
            graph->factor_dtype = step.x->dtype;
    }
}

int64_t cudnn_graph_offset(const struct graph_tensor *tensor, const int64_t at[4]) {
    int64_t offset = 0;
    for (int axis = 0; axis < 4; axis++)
        offset += tensor->sizes[axis] > 1 ? at[axis] * tensor->strides[axis] : 0;
    return offset;
}

static int64_t span_of(const struct graph_tensor *tensor) {
    const int64_t *sizes = tensor->sizes;
    return 1 + cudnn_graph_offset(
                   tensor, (int64_t[]){sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1});
}

void cudnn_graph_place(struct cudnn_graph *graph, const struct descriptor *pack) {
    for (int i = 0; i < graph->tensor_count; i++) {
        struct graph_tensor *tensor = &graph->tensors[i];
        const size_t bytes = (size_t)(span_of(tensor) * dtype_size(tensor->dtype));
        tensor->data =
            tensor->is_virtual ? memory_new(bytes, 1) : pack_find(pack, tensor->identifier);
        REQUIRE((uintptr_t)tensor->data % 16 == 0);
        if (!tensor->is_virtual && !tensor->is_by_value)
            double_require_device(tensor->data, bytes);
    }
}

void cudnn_graph_free(struct cudnn_graph *graph) {
    for (int i = 0; i < graph->tensor_count; i++) {
        if (graph->tensors[i].is_virtual)
            free(graph->tensors[i].data);
    }
}

static double element(const struct graph_tensor *tensor, const int64_t at[4]) {
    return tensor ? double_read(tensor->dtype, tensor->data, cudnn_graph_offset(tensor, at)) : 0;
}

// It is up to two units in the last place off, and gives no subnormal number.
float cudnn_graph_exp2(float x) {
    float result = exp2f(x);
    uint32_t bits = 0;
    memcpy(&bits, &result, sizeof bits);
    bits &= ~1U;
    memcpy(&result, &bits, sizeof bits);
    return result < FLT_MIN ? 0 : result;
}

static double pointwise(const struct graph_step *step, const int64_t at[4]) {
    const double x = element(step->x, at);
    const double b = element(step->b, at);
    switch (step->mode) {
    case CUDNN_POINTWISE_ADD: return x + b;
    case CUDNN_POINTWISE_SUB: return x - b;
    case CUDNN_POINTWISE_MUL: return x * b;
    case CUDNN_POINTWISE_EXP: return (double)cudnn_graph_exp2((float)x * (float)M_LOG2E);
    case CUDNN_POINTWISE_GEN_INDEX: return (double)at[step->axis];
    case CUDNN_POINTWISE_CMP_GE: return x + double_bug_is("causal-off-by-one") >= b;
    case CUDNN_POINTWISE_BINARY_SELECT: return element(step->condition, at) != 0 ? x : b;
    default: REQUIRE(step->mode == CUDNN_POINTWISE_IDENTITY); return x;
    }
}

// Runs of neighbours along the one axis that shrinks become one element.
static double reduce(const struct graph_step *step, const int64_t at[4]) {
    int axis = 0;
    while (axis < 3 && step->x->sizes[axis] == step->y->sizes[axis])
        axis++;
    const int64_t run = step->x->sizes[axis] / step->y->sizes[axis];
    int64_t from[] = {at[0], at[1], at[2], at[3]};
    float sum = 0;
    REQUIRE(step->mode == CUDNN_REDUCE_TENSOR_ADD);
    for (int64_t i = axis == 1 && double_bug_is("head-not-summed"); i < run; i++) {
        from[axis] = at[axis] * run + i;
        sum += (float)element(step->x, from);
    }
    return (double)sum;
}

int64_t cudnn_graph_shared_head(const struct graph_tensor *factor, int64_t head, int64_t heads) {
    return double_bug_is("heads-interleaved") ? head % factor->sizes[1]
                                              : head / (heads / factor->sizes[1]);
}

// The same memory in another type. The caller frees it.
static void *converted(const struct graph_tensor *tensor, enum dtype dtype) {
    const int64_t span = span_of(tensor);
    void *data = memory_new((size_t)span, (size_t)dtype_size(dtype));
    for (int64_t i = 0; i < span; i++)
        double_write(dtype, data, i, double_read(tensor->dtype, tensor->data, i));
    return data;
}

static void multiply(enum dtype dtype, const struct graph_step *step) {
    const struct graph_tensor *a = step->x;
    const struct graph_tensor *b = step->b;
    const struct graph_tensor *c = step->y;
    void *left = converted(a, dtype);
    void *right = converted(b, dtype);
    for (int64_t index = 0; index < tensor_count(c->sizes, 4); index++) {
        int64_t at[4];
        tensor_unravel(index, c->sizes, 4, at);
        const int64_t row[] = {at[0], at[1], at[2], 0};
        const int64_t column[] = {at[0], cudnn_graph_shared_head(b, at[1], c->sizes[1]), 0, at[3]};
        const double sum = double_dot(
            0, dtype, (struct double_vector){left, cudnn_graph_offset(a, row), a->strides[3]},
            (struct double_vector){right, cudnn_graph_offset(b, column), b->strides[2]},
            a->sizes[3], true);
        double_write(c->dtype, c->data, cudnn_graph_offset(c, at), sum);
    }
    free(left);
    free(right);
}

void cudnn_graph_run(const struct cudnn_graph *graph, const struct graph_step *step) {
    const struct graph_tensor *y = step->y;
    if (step->kind == GRAPH_MATMUL) {
        multiply(graph->factor_dtype, step);
        return;
    }
    for (int64_t index = 0; index < tensor_count(y->sizes, 4); index++) {
        int64_t at[4];
        tensor_unravel(index, y->sizes, 4, at);
        const int64_t offset = cudnn_graph_offset(y, at);
        // A reshape is another view of the same memory.
        const double value = step->kind == GRAPH_POINTWISE ? pointwise(step, at)
                             : step->kind == GRAPH_REDUCTION
                                 ? reduce(step, at)
                                 : double_read(step->x->dtype, step->x->data, offset);
        double_write(y->dtype, y->data, offset, value);
    }
}
