// oneDNN's Graph C API, which a library may have been built without.
#pragma once

#include <oneapi/dnnl/dnnl_graph.h>

#include "backend/onednn/device.h"
#include "graph/graph.h"

// Without the dnnl_graph_ prefix.
// clang-format off
#define GRAPH_API(X) \
    X(op_create) X(op_destroy) X(op_add_input) X(op_add_output) X(op_set_attr_f32) \
    X(op_set_attr_bool) X(op_set_attr_s64) X(op_set_attr_str) X(graph_create_with_fpmath_mode) \
    X(graph_destroy) X(add_op) X(graph_finalize) X(graph_filter) X(graph_get_partition_num) \
    X(graph_get_partitions) X(partition_destroy) X(partition_get_op_num) X(partition_get_ops) \
    X(partition_is_supported) X(partition_compile) X(partition_get_input_ports_num) \
    X(partition_get_input_ports) X(partition_get_output_ports_num) \
    X(partition_get_output_ports) X(compiled_partition_create) X(compiled_partition_execute) \
    X(compiled_partition_destroy) X(compiled_partition_query_logical_tensor) \
    X(logical_tensor_get_mem_size) X(tensor_create) X(tensor_destroy) \
    X(set_compiled_partition_cache_capacity)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define GRAPH_API_DECLARE(name) __typeof__(dnnl_graph_##name) *name;

struct graph_api {
    GRAPH_API(GRAPH_API_DECLARE)
    dnnl_status_t (*set_constant_cache_capacity)(dnnl_engine_kind_t kind,
                                                 size_t megabytes); // or NULL
    // For a host scalar, or NULL.
    dnnl_status_t (*tensor_create_scalar)(dnnl_graph_tensor_t *tensor,
                                          const dnnl_graph_logical_tensor_t *logical, void *value);
};

// Skips the case if the library lacks any of it.
bool graph_api_load(const struct device *device, struct graph_api *api, struct outcome *outcome);

// A tensor with its own strides, or with any layout.
dnnl_graph_logical_tensor_t graph_api_tensor(const struct graph_api *api,
                                             const struct graph_tensor *tensor, bool is_any);

// The names of the kinds and attributes that graph_api_add_ops uses.
const char *graph_api_kind_enumerator(dnnl_graph_op_kind_t kind);
const char *graph_api_attribute_name(int number);

// Adds every node to the library's graph. An op's id there is its place among the nodes. Outputs
// that are also read get End ops, with higher ids.
bool graph_api_add_ops(const struct device *device, const struct graph_api *api,
                       const struct graph *graph, dnnl_graph_graph_t target,
                       struct outcome *outcome);
