// With the bugs "refuses-all" and "gpu-refuses-all", oneDNN has no kernel for any primitive or
// partition. What dnnprobe then skips is all that its refusal rules cover.
// With "supports-no-partition", it already says so when it partitions a graph.
#include <oneapi/dnnl/dnnl_graph.h>
#include <stdio.h>
#include <stdlib.h>

#include "wrapper.h"

static bool refuses(void) {
    return wrapper_bug_is("refuses-all") || wrapper_bug_is("gpu-refuses-all");
}

// The line that oneDNN prints for a kernel that declines, on a machine with several GPUs.
static void print_decline(const char *kernel) {
    printf("onednn_verbose,v1,primitive,create:dispatch,eltwise,gpu:0,eltwise,%s,forward_training,"
           "data:f32::blocked:ab::f0,,alg:eltwise_relu,8x8,unsupported attribute,xe.hpp:1\n",
           kernel);
}

// Every primitive starts from its attributes, so this one refusal serves for all.
dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t *attr) {
    REAL(dnnl_primitive_attr_create);
    if (!refuses() || CALLED_BY_ONEDNN())
        return real(attr);
    if (wrapper_bug_is("gpu-refuses-all") && getenv("ONEDNN_VERBOSE")) {
        print_decline("ocl:xe:any");
        print_decline("ocl:ref:any");
    }
    return dnnl_unimplemented;
}

dnnl_status_t
dnnl_graph_partition_compile(dnnl_graph_partition_t partition,
                             dnnl_graph_compiled_partition_t compiled_partition, size_t in_num,
                             const dnnl_graph_logical_tensor_t **inputs, size_t out_num,
                             const dnnl_graph_logical_tensor_t **outputs, dnnl_engine_t engine) {
    REAL(dnnl_graph_partition_compile);
    return refuses()
               ? dnnl_unimplemented
               : real(partition, compiled_partition, in_num, inputs, out_num, outputs, engine);
}

dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                uint8_t *is_supported) {
    REAL(dnnl_graph_partition_is_supported);
    const dnnl_status_t status = real(partition, is_supported);
    if (wrapper_bug_is("supports-no-partition"))
        *is_supported = 0;
    return status;
}
