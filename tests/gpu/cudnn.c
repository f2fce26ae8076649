// The double's cuDNN. Its first engines are traps: each gives wrong results where its notes say so.
#include <cudnn.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "double.h"

#define MAY_FAIL                                                                                   \
    if (double_call_fails())                                                                       \
    return CUDNN_STATUS_INTERNAL_ERROR

enum { WORKSPACE_BYTES = 1000 };
enum engine {
    PLAIN = 0,
    TENSOR_CORES = 5,
    FOURIER = 9,
    REORDERED = 11,
    REFUSING = 13,
    SECOND = 28
};
static const int64_t first_choices[] = {FOURIER,      REORDERED,    REFUSING,
                                        TENSOR_CORES, TENSOR_CORES, SECOND};

struct descriptor {
    cudnnBackendDescriptorType_t type;
    bool is_final;
    int count;
    struct value {
        cudnnBackendAttributeName_t name;
        int64_t count;
        union {
            int64_t integers[8];
            void *pointers[8];
            int enumerator;
            float real;
        } as;
    } values[8];
    int64_t engine;
    const struct descriptor *graph; // of a configuration
};

// Always with three spatial axes, of which the first may have been added.
struct tensor {
    enum dtype dtype;
    int64_t sizes[5], strides[5];
    void *data;
};

struct window {
    int64_t before[3], after[3], strides[3], dilations[3];
};

static const struct value *value_of(const struct descriptor *descriptor,
                                    cudnnBackendAttributeName_t name) {
    for (int i = 0; i < descriptor->count; i++) {
        if (descriptor->values[i].name == name)
            return &descriptor->values[i];
    }
    double_abort("every attribute that it reads to be set");
}

#define VALUE(descriptor, name) value_of(descriptor, CUDNN_ATTR_##name)
#define CHILD(parent, name) ((const struct descriptor *)VALUE(parent, name)->as.pointers[0])

static enum dtype dtype_of(int type) {
    return type == CUDNN_DATA_HALF       ? DTYPE_F16
           : type == CUDNN_DATA_BFLOAT16 ? DTYPE_BF16
           : type == CUDNN_DATA_INT8     ? DTYPE_S8
           : type == CUDNN_DATA_INT32    ? DTYPE_S32
                                         : DTYPE_F32;
}

static struct tensor make_tensor(int type, int64_t rank, const int64_t *sizes,
                                 const int64_t *strides) {
    struct tensor tensor = {dtype_of(type), {1, 1, 1, 1, 1}};
    REQUIRE(rank == 4 || rank == 5);
    for (int axis = 0; axis < rank; axis++) {
        REQUIRE(sizes[axis] > 0 && strides[axis] > 0);
        tensor.sizes[axis < 2 ? axis : axis + 5 - rank] = sizes[axis];
        tensor.strides[axis < 2 ? axis : axis + 5 - rank] = strides[axis];
    }
    return tensor;
}

static int64_t count_of(const int64_t *sizes, int rank) {
    int64_t count = 1;
    while (rank--)
        count *= sizes[rank];
    return count;
}

static void place(struct tensor *tensor, const void *data) {
    tensor->data = (void *)data;
    REQUIRE((uintptr_t)data % 32 == 0);
    double_require_device(data, (size_t)(count_of(tensor->sizes, 5) * dtype_size(tensor->dtype)));
}

static int64_t offset_in(const struct tensor *tensor, const int64_t at[5]) {
    int64_t offset = 0;
    for (int axis = 0; axis < 5; axis++)
        offset += at[axis] * tensor->strides[axis];
    return offset;
}

static void unravel(int64_t index, const int64_t *sizes, int rank, int64_t *at) {
    for (; rank--; index /= sizes[rank])
        at[rank] = index % sizes[rank];
}

// Moves `input` to the tap of the window at `output`, and says if that is inside.
static bool slide(const struct window *window, const struct tensor *x, const int64_t output[5],
                  const int64_t tap[3], int64_t input[5]) {
    bool is_inside = true;
    for (int i = 0; i < 3; i++) {
        input[2 + i] =
            output[2 + i] * window->strides[i] + tap[i] * window->dilations[i] - window->before[i];
        is_inside = is_inside && input[2 + i] >= 0 && input[2 + i] < x->sizes[2 + i];
    }
    return is_inside;
}

static void require_sizes(const struct window *window, const struct tensor *x,
                          const int64_t *kernel, const struct tensor *y) {
    REQUIRE(x->sizes[0] == y->sizes[0]);
    for (int i = 0; i < 3; i++) {
        const int64_t room = x->sizes[2 + i] + window->before[i] + window->after[i] -
                             (kernel[i] - 1) * window->dilations[i] - 1;
        REQUIRE(window->before[i] >= 0 && window->after[i] >= 0 && room >= 0);
        REQUIRE(y->sizes[2 + i] == room / window->strides[i] + 1);
    }
}

struct convolution {
    struct tensor tensors[3]; // x, w and y
    int64_t identifiers[3];
    struct window window;
};

static struct convolution read_graph(const struct descriptor *graph) {
    const struct descriptor *operation = CHILD(graph, OPERATIONGRAPH_OPS);
    const struct descriptor *window = CHILD(operation, OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
    const struct descriptor *tensors[] = {CHILD(operation, OPERATION_CONVOLUTION_FORWARD_X),
                                          CHILD(operation, OPERATION_CONVOLUTION_FORWARD_W),
                                          CHILD(operation, OPERATION_CONVOLUTION_FORWARD_Y)};
    struct convolution all = {.window = {.strides = {1}, .dilations = {1}}};
    for (int i = 0; i < 3; i++) {
        const struct value *sizes = VALUE(tensors[i], TENSOR_DIMENSIONS);
        all.tensors[i] =
            make_tensor(VALUE(tensors[i], TENSOR_DATA_TYPE)->as.enumerator, sizes->count,
                        sizes->as.integers, VALUE(tensors[i], TENSOR_STRIDES)->as.integers);
        all.identifiers[i] = VALUE(tensors[i], TENSOR_UNIQUE_ID)->as.integers[0];
    }
    const int64_t axes = VALUE(window, CONVOLUTION_SPATIAL_DIMS)->as.integers[0];
    for (int64_t i = 0, axis = 3 - axes; i < axes; i++, axis++) {
        all.window.before[axis] = VALUE(window, CONVOLUTION_PRE_PADDINGS)->as.integers[i];
        all.window.after[axis] = VALUE(window, CONVOLUTION_POST_PADDINGS)->as.integers[i];
        all.window.strides[axis] = VALUE(window, CONVOLUTION_FILTER_STRIDES)->as.integers[i];
        all.window.dilations[axis] = VALUE(window, CONVOLUTION_DILATIONS)->as.integers[i];
    }
    const struct tensor *x = &all.tensors[0];
    const struct tensor *w = &all.tensors[1];
    require_sizes(&all.window, x, w->sizes + 2, &all.tensors[2]);
    REQUIRE(x->dtype == w->dtype && x->sizes[1] % w->sizes[1] == 0 &&
            w->sizes[0] == all.tensors[2].sizes[1]);
    REQUIRE(x->dtype != DTYPE_S8 || (x->strides[1] == 1 && w->strides[1] == 1));
    REQUIRE(VALUE(window, CONVOLUTION_COMP_TYPE)->as.enumerator ==
            (x->dtype == DTYPE_S8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT));
    REQUIRE(VALUE(window, CONVOLUTION_CONV_MODE)->as.enumerator == CUDNN_CROSS_CORRELATION);
    REQUIRE(VALUE(operation, OPERATION_CONVOLUTION_FORWARD_ALPHA)->as.real == 1);
    REQUIRE(VALUE(operation, OPERATION_CONVOLUTION_FORWARD_BETA)->as.real == 0);
    return all;
}

// With "fussy", only the ways that come last are left.
static bool takes(const struct descriptor *configuration) {
    const struct convolution all = read_graph(configuration->graph);
    const enum dtype input = all.tensors[0].dtype;
    const enum dtype output = all.tensors[2].dtype;
    bool is_padded = false;
    for (int i = 0; i < 3; i++)
        is_padded = is_padded || all.window.before[i] || all.window.after[i];
    return configuration->engine != REFUSING && !double_bug_is("no-engine") &&
           !(double_bug_is("fussy") &&
             (is_padded || (input != output && (input != DTYPE_S8 || output != DTYPE_F32))));
}

static void convolve(const struct convolution *all, int64_t engine) {
    const struct tensor *x = &all->tensors[0];
    const struct tensor *w = &all->tensors[1];
    const struct tensor *y = &all->tensors[2];
    const int64_t group_outputs = y->sizes[1] / (x->sizes[1] / w->sizes[1]);
    const int64_t count = count_of(y->sizes, 5) - double_bug_is("unwritten");
#pragma omp parallel for if (count > 4096)
    for (int64_t index = 0; index < count; index++) {
        int64_t output[5];
        double sum = engine == FOURIER || engine == REORDERED;
        unravel(index, y->sizes, 5, output);
        for (int64_t tap = 0; tap < count_of(w->sizes + 2, 3); tap++) {
            int64_t weight[5] = {output[1]};
            int64_t input[5] = {output[0], output[1] / group_outputs * w->sizes[1]};
            unravel(tap, w->sizes + 2, 3, weight + 2);
            if (slide(&all->window, x, output, weight + 2, input))
                sum += double_dot(x->dtype, x->data, offset_in(x, input), x->strides[1], w->data,
                                  offset_in(w, weight), w->strides[1], w->sizes[1],
                                  engine == TENSOR_CORES);
        }
        double_write(y->dtype, y->data, offset_in(y, output), sum);
    }
    if (double_bug_is("overrun"))
        double_write(y->dtype, y->data, count, 1);
    if (double_bug_is("input-modified"))
        *(char *)x->data ^= 1;
}

size_t cudnnGetVersion(void) {
    return 0;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    return status == CUDNN_STATUS_INTERNAL_ERROR ? "CUDNN_STATUS_INTERNAL_ERROR" : "another status";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    MAY_FAIL;
    *handle = double_new(sizeof(void *));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    MAY_FAIL;
    *(void **)handle = streamId;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    double_delete(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor) {
    MAY_FAIL;
    struct descriptor *made = *descriptor = double_new(sizeof *made);
    made->type = descriptorType;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    double_delete(descriptor);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements) {
    MAY_FAIL;
    struct descriptor *own = descriptor;
    const bool is_wide =
        attributeType == CUDNN_TYPE_INT64 || attributeType == CUDNN_TYPE_VOID_PTR ||
        attributeType == CUDNN_TYPE_HANDLE || attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    REQUIRE(!own->is_final && own->count < COUNT_OF(own->values) && elementCount <= 8);
    REQUIRE(attributeType != CUDNN_TYPE_BACKEND_DESCRIPTOR ||
            (*(struct descriptor *const *)arrayOfElements)->is_final);
    own->values[own->count] = (struct value){attributeName, elementCount};
    memcpy(&own->values[own->count++].as, arrayOfElements,
           (size_t)elementCount * (is_wide ? 8 : 4));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    MAY_FAIL;
    struct descriptor *own = descriptor;
    if (own->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
        REQUIRE(CHILD(own, EXECUTION_PLAN_HANDLE));
        if (!takes(CHILD(own, EXECUTION_PLAN_ENGINE_CONFIG)))
            return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
    }
    own->is_final = true;
    return CUDNN_STATUS_SUCCESS;
}

static int64_t list_configurations(const struct descriptor *heuristics, int64_t most,
                                   struct descriptor **list) {
    const bool is_fallback =
        VALUE(heuristics, ENGINEHEUR_MODE)->as.enumerator == CUDNN_HEUR_MODE_FALLBACK;
    const int64_t count = is_fallback ? 2 : double_bug_is("fussy") ? 0 : COUNT_OF(first_choices);
    for (int i = 0; i < count && i < most; i++) {
        REQUIRE(list[i]->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        list[i]->engine = !is_fallback ? first_choices[i] : i ? PLAIN : SECOND;
        list[i]->graph = CHILD(heuristics, ENGINEHEUR_OPERATION_GRAPH);
        list[i]->is_final = true;
    }
    return count;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       UNUSED cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements) {
    MAY_FAIL;
    const struct descriptor *own = descriptor;
    REQUIRE(own->is_final);
    *elementCount = 1;
    switch (attributeName) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
        *elementCount = list_configurations(own, requestedElementCount, arrayOfElements);
        break;
    case CUDNN_ATTR_ENGINECFG_ENGINE: **(struct descriptor **)arrayOfElements = *own; break;
    case CUDNN_ATTR_ENGINE_GLOBAL_INDEX: *(int64_t *)arrayOfElements = own->engine; break;
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
        *elementCount = own->engine == FOURIER || own->engine == TENSOR_CORES;
        *(int *)arrayOfElements =
            own->engine == FOURIER ? CUDNN_NUMERICAL_NOTE_FFT : CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
        break;
    case CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE:
        *elementCount = own->engine == REORDERED;
        *(int *)arrayOfElements = CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER;
        break;
    default:
        REQUIRE(attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
        *(int64_t *)arrayOfElements =
            CHILD(own, EXECUTION_PLAN_ENGINE_CONFIG)->engine == SECOND ? WORKSPACE_BYTES : 0;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    MAY_FAIL;
    const struct descriptor *configuration = CHILD(executionPlan, EXECUTION_PLAN_ENGINE_CONFIG);
    struct convolution all = read_graph(configuration->graph);
    REQUIRE(((struct descriptor *)executionPlan)->is_final &&
            ((struct descriptor *)variantPack)->is_final);
    for (int i = 0; i < 9; i++) {
        if (VALUE(variantPack, VARIANT_PACK_UNIQUE_IDS)->as.integers[i % 3] ==
            all.identifiers[i / 3])
            place(&all.tensors[i / 3],
                  VALUE(variantPack, VARIANT_PACK_DATA_POINTERS)->as.pointers[i % 3]);
    }
    if (configuration->engine == SECOND)
        double_require_device(VALUE(variantPack, VARIANT_PACK_WORKSPACE)->as.pointers[0],
                              WORKSPACE_BYTES);
    if (double_queue(*(void **)handle, configuration->engine == PLAIN ? 120 : 30))
        convolve(&all, configuration->engine);
    return CUDNN_STATUS_SUCCESS;
}

struct pooling {
    cudnnPoolingMode_t mode;
    int64_t kernel[3];
    struct window window;
};

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t *poolingDesc) {
    MAY_FAIL;
    *poolingDesc = double_new(sizeof(struct pooling));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc,
                                          cudnnPoolingMode_t mode,
                                          UNUSED cudnnNanPropagation_t maxpoolingNanOpt, int nbDims,
                                          const int windowDimA[], const int paddingA[],
                                          const int strideA[]) {
    MAY_FAIL;
    struct pooling *pooling = (struct pooling *)poolingDesc;
    *pooling = (struct pooling){mode, {1}, {.strides = {1}, .dilations = {1, 1, 1}}};
    for (int i = 0, axis = 3 - nbDims; i < nbDims; i++, axis++) {
        pooling->kernel[axis] = windowDimA[i];
        pooling->window.before[axis] = pooling->window.after[axis] = paddingA[i];
        pooling->window.strides[axis] = strideA[i];
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc) {
    double_delete(poolingDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensorDesc) {
    MAY_FAIL;
    *tensorDesc = double_new(sizeof(struct tensor));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc,
                                         cudnnDataType_t dataType, int nbDims, const int dimA[],
                                         const int strideA[]) {
    MAY_FAIL;
    int64_t sizes[8] = {0};
    int64_t strides[8] = {0};
    for (int axis = 0; axis < nbDims; axis++) {
        sizes[axis] = dimA[axis];
        strides[axis] = strideA[axis];
    }
    *(struct tensor *)tensorDesc = make_tensor((int)dataType, nbDims, sizes, strides);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
    double_delete(tensorDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t yDesc, void *y) {
    MAY_FAIL;
    const struct pooling *pooling = (struct pooling *)poolingDesc;
    const bool is_max = pooling->mode == CUDNN_POOLING_MAX;
    struct tensor from = *(struct tensor *)xDesc;
    struct tensor to = *(struct tensor *)yDesc;
    REQUIRE(*(const float *)alpha == 1 && *(const float *)beta == 0 && from.dtype == to.dtype);
    require_sizes(&pooling->window, &from, pooling->kernel, &to);
    place(&from, x);
    place(&to, y);
    if (!double_queue(*(void **)handle, 30))
        return CUDNN_STATUS_SUCCESS;
    for (int64_t index = 0; index < count_of(to.sizes, 5); index++) {
        int64_t output[5];
        double value = is_max ? -(double)INFINITY : 0;
        double count = 0;
        unravel(index, to.sizes, 5, output);
        for (int64_t i = 0; i < count_of(pooling->kernel, 3); i++) {
            int64_t tap[3];
            int64_t input[5] = {output[0], output[1]};
            unravel(i, pooling->kernel, 3, tap);
            const bool is_inside = slide(&pooling->window, &from, output, tap, input);
            count += is_inside || pooling->mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
            if (!is_inside)
                continue;
            const double element = double_read(from.dtype, x, offset_in(&from, input));
            value = is_max ? fmax(value, element) : value + element;
        }
        double_write(to.dtype, y, offset_in(&to, output), is_max ? value : value / count);
    }
    return CUDNN_STATUS_SUCCESS;
}
