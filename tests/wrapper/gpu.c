// With a bug whose name starts with "gpu", oneDNN seems to have two GPUs. They are its CPU engine,
// which then takes no memory of the caller's.
//   gpu              A mapping is a copy that counts only once it is unmapped.
//   gpu-sycl-usm     For a oneDNN that is built for SYCL: memory is USM on the device.
//   gpu-sycl-buffer  The same with sycl::buffer, wherever the caller names no kind of memory.
//   gpu-refuses-all  The engine also says that it is a GPU. See refusals.c.
#include <oneapi/dnnl/dnnl_graph.h>
#include <stdlib.h>
#include <string.h>

#include "sycl.h"
#include "wrapper.h"

static dnnl_engine_kind_t real_kind(dnnl_engine_kind_t kind) {
    return wrapper_bug_starts_with("gpu") && kind == dnnl_gpu ? dnnl_cpu : kind;
}

size_t dnnl_engine_get_count(dnnl_engine_kind_t kind) {
    REAL(dnnl_engine_get_count);
    return real_kind(kind) != kind ? 2 : real(kind);
}

dnnl_status_t dnnl_engine_create(dnnl_engine_t *engine, dnnl_engine_kind_t kind, size_t index) {
    REAL(dnnl_engine_create);
    return real(engine, real_kind(kind), real_kind(kind) != kind ? 0 : index);
}

dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t *kind) {
    REAL(dnnl_engine_get_kind);
    const dnnl_status_t status = real(engine, kind);
    if (wrapper_bug_is("gpu-refuses-all") && !CALLED_BY_ONEDNN())
        *kind = dnnl_gpu;
    return status;
}

dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t *graph,
                                                       dnnl_engine_kind_t engine_kind,
                                                       dnnl_fpmath_mode_t mode) {
    REAL(dnnl_graph_graph_create_with_fpmath_mode);
    return real(graph, real_kind(engine_kind), mode);
}

dnnl_status_t dnnl_memory_create(dnnl_memory_t *memory, const_dnnl_memory_desc_t memory_desc,
                                 dnnl_engine_t engine, void *handle) {
    REAL(dnnl_memory_create);
    if (!wrapper_bug_starts_with("gpu") || CALLED_BY_ONEDNN())
        return real(memory, memory_desc, engine, handle);
    if (handle != DNNL_MEMORY_ALLOCATE)
        return dnnl_invalid_arguments;
    return wrapper_bug_is("gpu-sycl-buffer") ? sycl_create_buffer(memory, memory_desc, engine)
                                             : real(memory, memory_desc, engine, handle);
}

static size_t size_of(const_dnnl_memory_t memory) {
    const_dnnl_memory_desc_t descriptor = NULL;
    dnnl_memory_get_memory_desc(memory, &descriptor);
    return dnnl_memory_desc_get_size(descriptor);
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void **mapped_ptr) {
    REAL(dnnl_memory_map_data);
    const dnnl_status_t status = real(memory, mapped_ptr);
    if (wrapper_bug_starts_with("gpu-sycl") && !CALLED_BY_ONEDNN())
        sycl_log_kind(memory);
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
