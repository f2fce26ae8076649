// The double's cuDNN. Its first engines are traps: each gives wrong results where its notes say so.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cudnn_graph.h"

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
static const int64_t fallback_choices[] = {SECOND, PLAIN};
static const int64_t attention_choices[] = {REFUSING, SECOND, PLAIN};

// Any graph of several operations is attention.
static bool is_attention(const struct descriptor *graph) {
    return VALUE(graph, OPERATIONGRAPH_OPS)->count > 1;
}

struct convolution {
    struct cudnn_tensor tensors[3]; // x, w and y
    int64_t identifiers[3];
    struct cudnn_window window;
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
            tensor_make(VALUE(tensors[i], TENSOR_DATA_TYPE)->as.enumerator, sizes->count,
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
    const struct cudnn_tensor *x = &all.tensors[0];
    const struct cudnn_tensor *w = &all.tensors[1];
    window_require_sizes(&all.window, x, w->sizes + 2, &all.tensors[2]);
    REQUIRE(x->dtype == w->dtype && x->sizes[1] % w->sizes[1] == 0 &&
            w->sizes[0] == all.tensors[2].sizes[1]);
    REQUIRE(x->dtype != DTYPE_S8 || (x->strides[1] == 1 && w->strides[1] == 1));
    REQUIRE(VALUE(window, CONVOLUTION_COMP_TYPE)->as.enumerator ==
            (x->dtype == DTYPE_S8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT));
    REQUIRE(VALUE(window, CONVOLUTION_CONV_MODE)->as.enumerator == CUDNN_CROSS_CORRELATION);
    const struct value *alpha = VALUE(operation, OPERATION_CONVOLUTION_FORWARD_ALPHA);
    REQUIRE(all.tensors[2].dtype == DTYPE_S32 ? alpha->as.enumerator == 1 : alpha->as.real == 1);
    REQUIRE(VALUE(operation, OPERATION_CONVOLUTION_FORWARD_BETA)->as.real == 0);
    return all;
}

// With "fussy", only the ways that come last are left.
static bool takes(const struct descriptor *configuration) {
    if (configuration->engine == REFUSING || double_bug_is("no-engine"))
        return false;
    if (is_attention(configuration->graph))
        return cudnn_attention_takes(configuration->graph);
    const struct convolution all = read_graph(configuration->graph);
    const enum dtype input = all.tensors[0].dtype;
    const enum dtype output = all.tensors[2].dtype;
    bool is_padded = false;
    for (int i = 0; i < 3; i++)
        is_padded = is_padded || all.window.before[i] || all.window.after[i];
    return !(double_bug_is("fussy") &&
             (is_padded || (input != output && (input != DTYPE_S8 || output != DTYPE_S32))));
}

static struct double_vector channels_at(const struct cudnn_tensor *tensor, const int64_t at[5]) {
    return (struct double_vector){tensor->data, tensor_offset(tensor, at), tensor->strides[1]};
}

static void convolve(const struct convolution *all, int64_t engine) {
    const struct cudnn_tensor *x = &all->tensors[0];
    const struct cudnn_tensor *w = &all->tensors[1];
    const struct cudnn_tensor *y = &all->tensors[2];
    const int64_t group_outputs = y->sizes[1] / (x->sizes[1] / w->sizes[1]);
    const int64_t count = tensor_count(y->sizes, 5) - double_bug_is("unwritten");
#pragma omp parallel for if (count > 4096)
    for (int64_t index = 0; index < count; index++) {
        int64_t output[5];
        double sum = engine == FOURIER || engine == REORDERED;
        tensor_unravel(index, y->sizes, 5, output);
        for (int64_t tap = 0; tap < tensor_count(w->sizes + 2, 3); tap++) {
            int64_t weight[5] = {output[1]};
            int64_t input[5] = {output[0], output[1] / group_outputs * w->sizes[1]};
            tensor_unravel(tap, w->sizes + 2, 3, weight + 2);
            if (window_slide(&all->window, x, output, weight + 2, input))
                sum = double_dot(sum, x->dtype, channels_at(x, input), channels_at(w, weight),
                                 w->sizes[1], engine == TENSOR_CORES);
        }
        double_write(y->dtype, y->data, tensor_offset(y, output), sum);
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
    static char name[32];
    text_format(name, sizeof name, "status %d", (int)status);
    return status == CUDNN_STATUS_INTERNAL_ERROR ? "CUDNN_STATUS_INTERNAL_ERROR" : name;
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
    REQUIRE(!own->is_final && own->count < COUNT_OF(own->values) && elementCount <= MOST_ELEMENTS);
    REQUIRE(attributeType != CUDNN_TYPE_BACKEND_DESCRIPTOR ||
            (*(struct descriptor *const *)arrayOfElements)->is_final);
    own->values[own->count] = (struct value){attributeName, elementCount};
    memcpy(&own->values[own->count++].as, arrayOfElements,
           (size_t)elementCount * (is_wide                               ? 8
                                   : attributeType == CUDNN_TYPE_BOOLEAN ? 1
                                                                         : 4));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    MAY_FAIL;
    struct descriptor *own = descriptor;
    if (own->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
        REQUIRE(CHILD(own, EXECUTION_PLAN_HANDLE));
        const struct descriptor *configuration = CHILD(own, EXECUTION_PLAN_ENGINE_CONFIG);
        const char *status = getenv("DNNPROBE_TEST_TENSOR_CORE_STATUS");
        if (status && configuration->engine == TENSOR_CORES)
            return (cudnnStatus_t)strtol(status, NULL, 10);
        if (!takes(configuration))
            return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
    }
    own->is_final = true;
    return CUDNN_STATUS_SUCCESS;
}

static int64_t list_configurations(const struct descriptor *heuristics, int64_t most,
                                   struct descriptor **list) {
    const bool is_fallback =
        VALUE(heuristics, ENGINEHEUR_MODE)->as.enumerator == CUDNN_HEUR_MODE_FALLBACK;
    const struct descriptor *graph = CHILD(heuristics, ENGINEHEUR_OPERATION_GRAPH);
    const int64_t *engines = first_choices;
    int64_t count = double_bug_is("fussy") ? 0 : COUNT_OF(first_choices);
    if (is_attention(graph)) {
        engines = attention_choices;
        count = COUNT_OF(attention_choices);
    } else if (is_fallback) {
        engines = fallback_choices;
        count = COUNT_OF(fallback_choices);
    }
    for (int i = 0; i < count && i < most; i++) {
        REQUIRE(list[i]->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        list[i]->engine = engines[i];
        list[i]->graph = graph;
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
        *elementCount = own->engine == FOURIER || is_attention(own->graph) ||
                        (own->engine == TENSOR_CORES && !double_bug_is("hidden-tensor-cores"));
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

static void run_convolution(const struct descriptor *configuration, const struct descriptor *pack,
                            bool is_computed) {
    struct convolution all = read_graph(configuration->graph);
    for (int i = 0; i < 3; i++)
        tensor_place(&all.tensors[i], pack_find(pack, all.identifiers[i]));
    while (double_bug_is("endless-convolution"))
        pause();
    if (is_computed)
        convolve(&all, configuration->engine);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    MAY_FAIL;
    const struct descriptor *configuration = CHILD(executionPlan, EXECUTION_PLAN_ENGINE_CONFIG);
    REQUIRE(((struct descriptor *)executionPlan)->is_final &&
            ((struct descriptor *)variantPack)->is_final);
    if (configuration->engine == SECOND)
        double_require_device(VALUE(variantPack, VARIANT_PACK_WORKSPACE)->as.pointers[0],
                              WORKSPACE_BYTES);
    const bool is_computed =
        double_queue(*(void **)handle, configuration->engine == PLAIN ? 120 : 30);
    if (!is_attention(configuration->graph))
        run_convolution(configuration, variantPack, is_computed);
    else if (is_computed)
        cudnn_attention_run(configuration->graph, variantPack,
                            configuration->engine == PLAIN ? 64 : 128);
    return CUDNN_STATUS_SUCCESS;
}
