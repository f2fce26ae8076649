// With the bug "gpu", oneDNN seems to have two GPUs. They are its CPU engine, held to a GPU's
// rules: it takes no memory of the caller's, and a mapping is a copy that counts only once it is
// unmapped.
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl_graph.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

static dnnl_engine_kind_t real_kind(dnnl_engine_kind_t kind) {
    return wrapper_bug_is("gpu") && kind == dnnl_gpu ? dnnl_cpu : kind;
}

size_t dnnl_engine_get_count(dnnl_engine_kind_t kind) {
    REAL(dnnl_engine_get_count);
    return real_kind(kind) != kind ? 2 : real(kind);
}

dnnl_status_t dnnl_engine_create(dnnl_engine_t *engine, dnnl_engine_kind_t kind, size_t index) {
    REAL(dnnl_engine_create);
    return real(engine, real_kind(kind), real_kind(kind) != kind ? 0 : index);
}

dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t *graph,
                                                       dnnl_engine_kind_t engine_kind,
                                                       dnnl_fpmath_mode_t mode) {
    REAL(dnnl_graph_graph_create_with_fpmath_mode);
    return real(graph, real_kind(engine_kind), mode);
}

// oneDNN's own calls come here too.
dnnl_status_t dnnl_memory_create(dnnl_memory_t *memory, const_dnnl_memory_desc_t memory_desc,
                                 dnnl_engine_t engine, void *handle) {
    REAL(dnnl_memory_create);
    Dl_info caller;
    if (wrapper_bug_is("gpu") && handle != DNNL_MEMORY_ALLOCATE &&
        dladdr(__builtin_return_address(0), &caller) && !strstr(caller.dli_fname, "libdnnl."))
        return dnnl_invalid_arguments;
    return real(memory, memory_desc, engine, handle);
}

static size_t size_of(const_dnnl_memory_t memory) {
    const_dnnl_memory_desc_t descriptor = NULL;
    dnnl_memory_get_memory_desc(memory, &descriptor);
    return dnnl_memory_desc_get_size(descriptor);
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void **mapped_ptr) {
    REAL(dnnl_memory_map_data);
    const dnnl_status_t status = real(memory, mapped_ptr);
    void *copy = wrapper_bug_is("gpu") ? malloc(size_of(memory)) : NULL;
    if (copy)
        *mapped_ptr = memcpy(copy, *mapped_ptr, size_of(memory));
    return status;
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void *mapped_ptr) {
    REAL(dnnl_memory_unmap_data);
    void *data = mapped_ptr;
    if (wrapper_bug_is("gpu")) {
        dnnl_memory_get_data_handle(memory, &data);
        memcpy(data, mapped_ptr, size_of(memory));
        free(mapped_ptr);
    }
    return real(memory, data);
}
