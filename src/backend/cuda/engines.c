#include "backend/cuda/engines.h"

#include <stdlib.h>

#include "backend/cuda/descriptors.h"
#include "base/memory.h"

enum part { X, W, Y, WINDOW, OPERATION, GRAPH, HEURISTICS, PLAN, POINTERS, PARTS };
enum { MOST_CONFIGURATIONS = 256 };

// The first is sometimes empty.
static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
static const int64_t identifiers[] = {'x', 'w', 'y'};

struct engines {
    const struct device *device;
    unsigned forbidden_notes;
    cudnnBackendDescriptor_t parts[PARTS];
    cudnnBackendDescriptor_t configurations[MOST_CONFIGURATIONS]; // of the mode before `mode`
    int mode;
    int64_t count, next;
    int64_t number;                       // of the current engine
    unsigned notes;                       // its numerical notes, as bits
    int64_t offered[MOST_CONFIGURATIONS]; // the numbers of the engines so far
    int offered_count;
    int64_t workspace_bytes;
    cudnnStatus_t fault; // the first that was more than a refusal
};

#define ONE(name, type, value)                                                                     \
    { CUDNN_ATTR_##name, CUDNN_TYPE_##type, 1, value }
#define PART(name, part) ONE(name, BACKEND_DESCRIPTOR, &engines->parts[part])

static bool note(struct engines *engines, cudnnStatus_t status) {
    if (!engines->fault && !descriptors_is_refusal(status))
        engines->fault = status;
    return status == CUDNN_STATUS_SUCCESS;
}

static bool make(struct engines *engines, enum part part, cudnnBackendDescriptorType_t type,
                 const struct attribute *attributes) {
    descriptors_free(&engines->parts[part], 1);
    return note(engines, descriptors_make(type, attributes, &engines->parts[part]));
}

static bool make_tensor(struct engines *engines, enum part part, const struct array *array) {
    const cudnnDataType_t dtype = descriptors_dtype(array->dtype);
    const int64_t alignment = 32;
    const struct attribute attributes[] = {
        ONE(TENSOR_DATA_TYPE, DATA_TYPE, &dtype),
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, array->shape.rank, array->shape.dims},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, array->shape.rank, array->strides},
        ONE(TENSOR_UNIQUE_ID, INT64, &identifiers[part]),
        ONE(TENSOR_BYTE_ALIGNMENT, INT64, &alignment),
        {0}};
    return make(engines, part, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes);
}

static bool make_graph(struct engines *engines, const struct convolution *convolution) {
    const struct device *device = engines->device;
    const int64_t axes = convolution->x.shape.rank - 2;
    const cudnnDataType_t sums =
        convolution->x.dtype == DTYPE_S8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    // Some engines take the bits of alpha for an integer if the result is one.
    const bool is_integer = convolution->y.dtype == DTYPE_S32;
    const cudnnBackendAttributeType_t scale = is_integer ? CUDNN_TYPE_INT32 : CUDNN_TYPE_FLOAT;
    const void *one = is_integer ? (const void *)&(int32_t){1} : &(float){1};
    const int32_t zero = 0;
    const struct attribute window[] = {
        ONE(CONVOLUTION_COMP_TYPE, DATA_TYPE, &sums),
        ONE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, &mode),
        ONE(CONVOLUTION_SPATIAL_DIMS, INT64, &axes),
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, axes, convolution->before},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, axes, convolution->after},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, axes, convolution->dilations},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, axes, convolution->strides},
        {0}};
    const struct attribute operation[] = {
        PART(OPERATION_CONVOLUTION_FORWARD_X, X),
        PART(OPERATION_CONVOLUTION_FORWARD_W, W),
        PART(OPERATION_CONVOLUTION_FORWARD_Y, Y),
        PART(OPERATION_CONVOLUTION_FORWARD_CONV_DESC, WINDOW),
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, scale, 1, one},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, scale, 1, &zero},
        {0}};
    const struct attribute graph[] = {
        PART(OPERATIONGRAPH_OPS, OPERATION),
        ONE(OPERATIONGRAPH_HANDLE, HANDLE, device->model ? NULL : &device->cudnn),
        {0}};
    return make_tensor(engines, X, &convolution->x) && make_tensor(engines, W, &convolution->w) &&
           make_tensor(engines, Y, &convolution->y) &&
           make(engines, WINDOW, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, window) &&
           make(engines, OPERATION, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                operation) &&
           make(engines, GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, graph);
}

struct engines *engines_open(const struct device *device, const struct convolution *convolution) {
    struct engines *engines = memory_new(1, sizeof *engines);
    engines->device = device;
    engines->forbidden_notes = convolution->forbidden_notes;
    if (!make_graph(engines, convolution))
        engines->mode = COUNT_OF(modes);
    return engines;
}

static bool get(struct engines *engines, cudnnBackendDescriptor_t descriptor,
                struct attribute attribute, int64_t *count) {
    return note(engines,
                cudnnBackendGetAttribute(descriptor, attribute.name, attribute.type,
                                         attribute.count, count, (void *)attribute.values));
}

static void ask_heuristics(struct engines *engines) {
    const struct device *device = engines->device;
    const struct attribute attributes[] = {
        PART(ENGINEHEUR_OPERATION_GRAPH, GRAPH),
        ONE(ENGINEHEUR_MODE, HEUR_MODE, &modes[engines->mode++]),
        ONE(ENGINEHEUR_DEVICEPROP, BACKEND_DESCRIPTOR, device->model ? &device->model : NULL),
        {0}};
    struct attribute results = {CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR};
    int64_t count = 0;
    descriptors_free(engines->configurations, MOST_CONFIGURATIONS);
    engines->count = engines->next = 0;
    bool ok = make(engines, HEURISTICS, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, attributes) &&
              get(engines, engines->parts[HEURISTICS], results, &count);
    results.values = engines->configurations;
    for (; ok && results.count < count && results.count < MOST_CONFIGURATIONS; results.count++)
        ok = note(engines, cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                                        &engines->configurations[results.count]));
    if (ok && count && get(engines, engines->parts[HEURISTICS], results, &count))
        engines->count = count < results.count ? count : results.count;
}

// The number of the configuration's engine, or -1 if that has been offered or would not give
// oneDNN's results. One that wants its weights reordered would misread ours.
static int64_t find_new_engine(struct engines *engines, cudnnBackendDescriptor_t configuration) {
    cudnnBackendDescriptor_t engine = NULL;
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    cudnnBackendBehaviorNote_t habits[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    int64_t number = -1;
    int64_t note_count = 0;
    int64_t habit_count = 0;
    int64_t count = 0;
    bool ok =
        note(engines, cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine)) &&
        get(engines, configuration,
            (struct attribute)ONE(ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, &engine), &count) &&
        get(engines, engine, (struct attribute)ONE(ENGINE_GLOBAL_INDEX, INT64, &number), &count) &&
        get(engines, engine,
            (struct attribute){CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                               COUNT_OF(notes), notes},
            &note_count) &&
        get(engines, engine,
            (struct attribute){CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                               COUNT_OF(habits), habits},
            &habit_count);
    descriptors_free(&engine, 1);
    engines->notes = 0;
    for (int i = 0; ok && i < note_count && i < COUNT_OF(notes); i++)
        engines->notes |= 1U << notes[i];
    ok = ok && !(engines->notes & engines->forbidden_notes);
    for (int i = 0; ok && i < habit_count && i < COUNT_OF(habits); i++)
        ok = habits[i] != CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER;
    for (int i = 0; ok && i < engines->offered_count; i++)
        ok = engines->offered[i] != number;
    return ok ? number : -1;
}

static bool make_plan(struct engines *engines, cudnnBackendDescriptor_t configuration) {
    const struct device *device = engines->device;
    const struct attribute on_model =
        ONE(EXECUTION_PLAN_DEVICEPROP, BACKEND_DESCRIPTOR, &device->model);
    const struct attribute on_device = ONE(EXECUTION_PLAN_HANDLE, HANDLE, &device->cudnn);
    const struct attribute attributes[] = {
        device->model ? on_model : on_device,
        ONE(EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, &configuration),
        {0}};
    const struct attribute workspace =
        ONE(EXECUTION_PLAN_WORKSPACE_SIZE, INT64, &engines->workspace_bytes);
    return make(engines, PLAN, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, attributes) &&
           get(engines, engines->parts[PLAN], workspace, &(int64_t){0});
}

bool engines_next(struct engines *engines) {
    engines->number = -1;
    while (engines->number < 0 && engines->offered_count < MOST_CONFIGURATIONS &&
           (engines->next < engines->count || engines->mode < COUNT_OF(modes))) {
        if (engines->next == engines->count)
            ask_heuristics(engines);
        else
            engines->number = find_new_engine(engines, engines->configurations[engines->next++]);
    }
    return engines->number >= 0;
}

bool engines_take(struct engines *engines, bool builds) {
    engines->workspace_bytes = 0;
    if (builds && !make_plan(engines, engines->configurations[engines->next - 1]))
        return false;
    engines->offered[engines->offered_count++] = engines->number;
    return true;
}

cudnnStatus_t engines_fault(const struct engines *engines) {
    return engines->fault;
}

int64_t engines_number(const struct engines *engines) {
    return engines->number;
}

unsigned engines_notes(const struct engines *engines) {
    return engines->notes;
}

size_t engines_workspace_bytes(const struct engines *engines) {
    return (size_t)engines->workspace_bytes;
}

cudnnStatus_t engines_attach(struct engines *engines, void *pointers[3], void *workspace) {
    const struct attribute attributes[] = {
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3, pointers},
        {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 3, identifiers},
        ONE(VARIANT_PACK_WORKSPACE, VOID_PTR, &workspace),
        {0}};
    descriptors_free(&engines->parts[POINTERS], 1);
    return descriptors_make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, attributes,
                            &engines->parts[POINTERS]);
}

cudnnStatus_t engines_queue(const struct engines *engines) {
    return cudnnBackendExecute(engines->device->cudnn, engines->parts[PLAN],
                               engines->parts[POINTERS]);
}

void engines_close(struct engines *engines) {
    if (!engines)
        return;
    descriptors_free(engines->parts + PLAN, PARTS - PLAN);
    descriptors_free(engines->configurations, MOST_CONFIGURATIONS);
    descriptors_free(engines->parts, PLAN);
    free(engines);
}
