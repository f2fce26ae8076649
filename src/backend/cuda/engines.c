#include "backend/cuda/engines.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

enum part { GRAPH, HEURISTICS, PLAN, POINTERS, PARTS };
enum { MOST_CONFIGURATIONS = 256 };

// The first is sometimes empty.
static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};

struct engines {
    const struct device *device;
    struct operations operations;
    struct engine_demands demands;
    cudnnBackendDescriptor_t parts[PARTS];
    cudnnBackendDescriptor_t configurations[MOST_CONFIGURATIONS]; // of the mode before `mode`
    int mode;
    int64_t count, next;
    unsigned notes;                       // the numerical ones of the current engine, as bits
    int64_t offered[MOST_CONFIGURATIONS]; // the numbers of the engines so far
    int offered_count;
    int64_t workspace_bytes;
    cudnnStatus_t fault; // the first that was more than a refusal
};

#define PART(name, part) ATTRIBUTE(name, BACKEND_DESCRIPTOR, &engines->parts[part])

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

struct engines *engines_open(const struct device *device) {
    struct engines *engines = memory_new(1, sizeof *engines);
    engines->device = device;
    return engines;
}

struct operations *engines_operations(struct engines *engines) {
    return &engines->operations;
}

void engines_start(struct engines *engines, struct engine_demands demands) {
    const struct device *device = engines->device;
    const struct operations *operations = &engines->operations;
    const struct attribute graph[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations->count,
         operations->at},
        ATTRIBUTE(OPERATIONGRAPH_HANDLE, HANDLE, device->model ? NULL : &device->cudnn),
        {0}};
    engines->demands = demands;
    if (!note(engines, operations->status) ||
        !make(engines, GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, graph))
        engines->mode = COUNT_OF(modes);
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
        ATTRIBUTE(ENGINEHEUR_MODE, HEUR_MODE, &modes[engines->mode++]),
        ATTRIBUTE(ENGINEHEUR_DEVICEPROP, BACKEND_DESCRIPTOR, device->model ? &device->model : NULL),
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

// An engine that wants its weights reordered would misread ours. The driver's stub is there only
// for graphs that need the compiler, and must not change the engines of the others.
static bool rules_out(const struct engines *engines, cudnnBackendBehaviorNote_t habit) {
    return habit == CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER ||
           (habit == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION && engines->device->has_driver_stub &&
            !engines->demands.needs_compiler);
}

// The number of the configuration's engine, or -1 if that has been offered or would not give
// oneDNN's results.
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
            (struct attribute)ATTRIBUTE(ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, &engine), &count) &&
        get(engines, engine, (struct attribute)ATTRIBUTE(ENGINE_GLOBAL_INDEX, INT64, &number),
            &count) &&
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
    ok = ok && !(engines->notes & engines->demands.forbidden_notes);
    for (int i = 0; ok && i < habit_count && i < COUNT_OF(habits); i++)
        ok = !rules_out(engines, habits[i]);
    for (int i = 0; ok && i < engines->offered_count; i++)
        ok = engines->offered[i] != number;
    return ok ? number : -1;
}

static bool make_plan(struct engines *engines, cudnnBackendDescriptor_t configuration) {
    const struct device *device = engines->device;
    const struct attribute on_model =
        ATTRIBUTE(EXECUTION_PLAN_DEVICEPROP, BACKEND_DESCRIPTOR, &device->model);
    const struct attribute on_device = ATTRIBUTE(EXECUTION_PLAN_HANDLE, HANDLE, &device->cudnn);
    const struct attribute attributes[] = {
        device->model ? on_model : on_device,
        ATTRIBUTE(EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, &configuration),
        {0}};
    descriptors_free(&engines->parts[PLAN], 1);
    const cudnnStatus_t status = descriptors_make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                                                  attributes, &engines->parts[PLAN]);
    // This is how loading the compiled code fails.
    if (status == CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER && device->model &&
        engines->demands.needs_compiler)
        return get(
            engines, configuration,
            (struct attribute)ATTRIBUTE(ENGINECFG_WORKSPACE_SIZE, INT64, &engines->workspace_bytes),
            &(int64_t){0});
    return note(engines, status) &&
           get(engines, engines->parts[PLAN],
               (struct attribute)ATTRIBUTE(EXECUTION_PLAN_WORKSPACE_SIZE, INT64,
                                           &engines->workspace_bytes),
               &(int64_t){0});
}

// Moves to the next configuration of an engine that has not been offered, and gives the engine's
// number, or -1 if there is none.
static int64_t next_configuration(struct engines *engines) {
    int64_t number = -1;
    while (number < 0 && engines->offered_count < MOST_CONFIGURATIONS &&
           (engines->next < engines->count || engines->mode < COUNT_OF(modes))) {
        if (engines->next == engines->count)
            ask_heuristics(engines);
        else
            number = find_new_engine(engines, engines->configurations[engines->next++]);
    }
    return number;
}

// A plan can take seconds to build, so that of an engine which the filter will pass over is not.
static bool take_engine(struct engines *engines, int64_t number, struct plan *plan,
                        bool *has_built) {
    engines->workspace_bytes = 0;
    text_format(plan->kernel, sizeof plan->kernel, "cudnn:eng%" PRId64 ":%s:%s", number,
                dtype_name(plan->route.factors[SIDE_SOURCE].dtype),
                dtype_name(plan->route.result.dtype));
    const bool builds = problem_allows_kernel(plan->problem, plan->kernel);
    if (builds && !make_plan(engines, engines->configurations[engines->next - 1]))
        return false;
    engines->offered[engines->offered_count++] = number;
    plan->route.bytes[SLOT_WORKSPACE] = (size_t)engines->workspace_bytes;
    plan->has_tensor_cores = engines->notes & NOTE(TENSOR_CORE);
    *has_built = *has_built || builds;
    return true;
}

bool engines_next(struct engines *engines, struct plan *plan, bool *has_built) {
    int64_t number = next_configuration(engines);
    while (number >= 0 && !take_engine(engines, number, plan, has_built))
        number = next_configuration(engines);
    if (!plan->fault)
        plan->fault = engines->fault;
    return number >= 0;
}

bool engines_attach(struct engines *engines, const struct plan *plan, struct outcome *outcome) {
    void *pointers[MOST_OPERANDS];
    int64_t identifiers[MOST_OPERANDS];
    int64_t count = 0;
    for (int i = 0; i < engines->operations.operand_count; i++) {
        struct operand *operand = &engines->operations.operands[i];
        if (operand->array.slot == SLOT_NONE && !operand->is_number)
            continue;
        pointers[count] =
            operand->is_number ? (void *)&operand->number : plan_address(plan, &operand->array);
        identifiers[count++] = operand->identifier;
    }
    const struct attribute attributes[] = {
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, pointers},
        {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, identifiers},
        ATTRIBUTE(VARIANT_PACK_WORKSPACE, VOID_PTR, &plan->memories[SLOT_WORKSPACE].data),
        {0}};
    descriptors_free(&engines->parts[POINTERS], 1);
    return gpu_cudnn_succeeded(descriptors_make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, attributes,
                                                &engines->parts[POINTERS]),
                               "take the tensors", outcome);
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
    operations_free(&engines->operations);
    free(engines);
}
