// With the bugs "refuses-all" and "gpu-refuses-all", oneDNN has no kernel for any primitive or
// partition. What dnnprobe then skips is all that its refusal rules cover.
#include <oneapi/dnnl/dnnl_graph.h>

#include "wrapper.h"

static bool refuses(void) {
    return wrapper_bug_is("refuses-all") || wrapper_bug_is("gpu-refuses-all");
}

// Every primitive starts from its attributes, so this one refusal serves for all.
dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t *attr) {
    REAL(dnnl_primitive_attr_create);
    return refuses() && !CALLED_BY_ONEDNN() ? dnnl_unimplemented : real(attr);
}

dnnl_status_t dnnl_graph_partition_compile(dnnl_graph_partition_t partition,
                                           dnnl_graph_compiled_partition_t compiled_partition,
                                           size_t in_num,
                                           const dnnl_graph_logical_tensor_t **inputs,
                                           size_t out_num,
                                           const dnnl_graph_logical_tensor_t **outputs,
                                           dnnl_engine_t engine) {
    REAL(dnnl_graph_partition_compile);
    return refuses()
               ? dnnl_unimplemented
               : real(partition, compiled_partition, in_num, inputs, out_num, outputs, engine);
}
