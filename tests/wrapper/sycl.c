// The SYCL functions are found at run time, so that the wrapper builds against any oneDNN.
#include "sycl.h"

#include <stdio.h>
#include <stdlib.h>

#include "wrapper.h"

// The values of dnnl_sycl_interop_memory_kind_t.
enum memory_kind { KIND_USM, KIND_BUFFER };

dnnl_status_t sycl_create_buffer(dnnl_memory_t *memory, const_dnnl_memory_desc_t descriptor,
                                 dnnl_engine_t engine) {
    dnnl_status_t (*create)(dnnl_memory_t *, const_dnnl_memory_desc_t, dnnl_engine_t,
                            enum memory_kind, void *) = NULL;
    wrapper_find_real("dnnl_sycl_interop_memory_create", (void *)&create);
    return create(memory, descriptor, engine, KIND_BUFFER, DNNL_MEMORY_ALLOCATE);
}

void sycl_log_kind(const_dnnl_memory_t memory) {
    dnnl_status_t (*get_kind)(const_dnnl_memory_t, enum memory_kind *) = NULL;
    enum memory_kind kind = KIND_USM;
    wrapper_find_real("dnnl_sycl_interop_memory_get_memory_kind", (void *)&get_kind);
    if (get_kind(memory, &kind) != dnnl_success)
        abort();
    const char *path = getenv("DNNPROBE_TEST_MEMORY_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    fputs(kind == KIND_USM ? "usm\n" : "buffer\n", log);
    fclose(log);
}
