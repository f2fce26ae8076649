#include "backend/onednn/export/recorder.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "backend/onednn/export/spelling.h"
#include "backend/onednn/export/stand_ins.h"
#include "backend/source.h"
#include "base/memory.h"

// Stand-ins have the library's own parameters, so they can reach nothing but this.
static struct {
    FILE *transcript; // NULL unless a case is being recorded
    const struct api *api;
    const void **handles; // by number, from 1; an address that recurs means its latest handle
    int handle_count;
    size_t *logical_ids; // of a graph's tensors, in the order of their first use
    int logical_count;
} recorder;

bool source_start_recording(struct device *device, const char *path, struct error *error) {
    recorder.transcript = fopen(path, "we");
    if (!recorder.transcript)
        return FAIL(error, "cannot write the list of calls to %s: %s", path, strerror(errno));
    recorder.api = &device->api;
    api_intercept(&device->api, stand_ins_find);
    return true;
}

void recorder_write(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(recorder.transcript, format, arguments);
    va_end(arguments);
    fputc('\n', recorder.transcript);
    fflush(recorder.transcript);
}

static int add_handle(const void *handle, enum parameter_kind kind) {
    recorder.handles =
        memory_make_room(recorder.handles, recorder.handle_count, sizeof *recorder.handles);
    recorder.handles[recorder.handle_count++] = handle;
    recorder_write("handle\t%d\t%d", recorder.handle_count, kind);
    return recorder.handle_count;
}

int recorder_number(const void *handle) {
    int number = handle ? recorder.handle_count : 0;
    while (number > 0 && recorder.handles[number - 1] != handle)
        number--;
    if (handle && !number)
        error_internal("export met an object that no recorded call has made");
    return number;
}

void recorder_name(const_dnnl_memory_desc_t descriptor, const char *name) {
    if (recorder.transcript)
        recorder_write("name\t%d\t%s", recorder_number(descriptor), name);
}

static int logical_place(const dnnl_graph_logical_tensor_t *logical) {
    for (int i = 0; i < recorder.logical_count; i++) {
        if (recorder.logical_ids[i] == logical->id)
            return i;
    }
    struct text code = {0};
    spelling_add_logical(&code, recorder.api, logical);
    recorder_write("logical\t%zu\t%s", logical->id, code.data);
    text_free(&code);
    recorder.logical_ids = memory_make_room(recorder.logical_ids, recorder.logical_count,
                                            sizeof *recorder.logical_ids);
    recorder.logical_ids[recorder.logical_count] = logical->id;
    return recorder.logical_count++;
}

static struct list_lengths find_lengths(const struct parameter *parameters, int count) {
    struct list_lengths lengths = {0};
    int32_t rank = 0;
    for (const struct parameter *at = parameters; at < parameters + count; at++) {
        if (at->kind == KIND_COUNT || at->kind == KIND_DIM_COUNT || at->kind == KIND_LENGTH)
            lengths.counted = at->kind == KIND_LENGTH ? (int64_t)at->value.size : at->value.integer;
        if (at->kind == KIND_MD && at->value.pointer && !rank)
            recorder.api->memory_desc_query(at->value.pointer, dnnl_query_ndims_s32, &rank);
    }
    lengths.spatial = rank - 2;
    return lengths;
}

static void add_parameter(struct text *code, const struct parameter *parameter,
                          struct list_lengths lengths) {
    const void *pointer = parameter->value.pointer;
    if (parameter->kind <= KIND_NEW_OP) {
        text_printf(code, "&$%d", add_handle(NULL, parameter->kind));
    } else if (parameter->kind <= KIND_OP) {
        text_printf(code, pointer ? "$%d" : "NULL", recorder_number(pointer));
    } else if (parameter->kind == KIND_MDS) {
        text_add(code, "(const_dnnl_memory_desc_t[]){");
        for (int64_t i = 0; i < lengths.counted; i++)
            text_printf(code, "%s$%d", i ? ", " : "",
                        recorder_number(((const const_dnnl_memory_desc_t *)pointer)[i]));
        text_add(code, "}");
    } else if (parameter->kind == KIND_LOGICAL) {
        text_printf(code, "&values[%d].logical", logical_place(pointer));
    } else {
        spelling_add_value(code, recorder.api, parameter, lengths);
    }
}

static int subject_of(const struct parameter *parameters) {
    return parameters[0].kind <= KIND_NEW_OP ? recorder.handle_count
                                             : recorder_number(parameters[0].value.pointer);
}

void recorder_begin_call(const char *name, const struct parameter *parameters, int count) {
    const struct list_lengths lengths = find_lengths(parameters, count);
    struct text code = {0};
    for (int i = 0; i < count; i++) {
        text_add(&code, i ? ", " : "");
        add_parameter(&code, &parameters[i], lengths);
    }
    recorder_write("call\t%d\tdnnl_%s(%s)", subject_of(parameters), name, code.data);
    text_free(&code);
}

dnnl_status_t recorder_end_call(const struct parameter *parameters, dnnl_status_t status) {
    if (status != dnnl_success)
        recorder_write("failed\t%d", subject_of(parameters));
    else if (parameters[0].kind <= KIND_NEW_OP)
        memcpy(&recorder.handles[recorder.handle_count - 1], parameters[0].value.pointer,
               sizeof(void *));
    return status;
}

void recorder_note_query(const_dnnl_primitive_desc_t primitive_desc, int argument,
                         const_dnnl_memory_desc_t descriptor) {
    struct text id = {0};
    spelling_add_argument(&id, argument);
    const int owner = recorder_number(primitive_desc);
    recorder_write("query\t%d\tdnnl_primitive_desc_query_md($%d, dnnl_query_exec_arg_md, %s)",
                   add_handle(descriptor, KIND_MD), owner, id.data);
    text_free(&id);
}
