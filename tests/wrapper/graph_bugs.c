// Bugs in a fused partition. Each changes an op on its way into the library's graph.
#include "attention.h"

#include <oneapi/dnnl/dnnl_graph.h>
#include <stdio.h>

static dnnl_graph_op_kind_t latest_kind;

static dnnl_graph_op_kind_t exchanged(dnnl_graph_op_kind_t kind, dnnl_graph_op_kind_t a,
                                      dnnl_graph_op_kind_t b) {
    return kind == a ? b : kind == b ? a : kind;
}

dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t *op, size_t id, dnnl_graph_op_kind_t kind,
                                   const char *verbose_name) {
    REAL(dnnl_graph_op_create);
    if (wrapper_bug_is("graph-swaps-unary"))
        kind = exchanged(kind, dnnl_graph_op_tanh, dnnl_graph_op_sigmoid);
    if (wrapper_bug_is("graph-swaps-binary"))
        kind = exchanged(kind, dnnl_graph_op_add, dnnl_graph_op_multiply);
    if (wrapper_bug_is("graph-file-replaced"))
        rename("later.json", "g.json");
    latest_kind = kind;
    return real(op, id, kind, verbose_name);
}

dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const int64_t *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_s64);
    static const int64_t zero = 0;
    const bool drops =
        name == dnnl_graph_op_attr_zps && value_len == 1 &&
        wrapper_bug_is(latest_kind == dnnl_graph_op_quantize ? "graph-drops-dst-zero-point"
                                                             : "graph-drops-src-zero-point");
    return real(op, name, drops ? &zero : value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const float *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_f32);
    const float rounded = wrapper_to_bf16(*value);
    const bool rounds = value_len == 1 && wrapper_bug_is("graph-rounds-parameters");
    return real(op, name, rounds ? &rounded : value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                          const uint8_t *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_bool);
    static const uint8_t no = 0;
    const bool counts =
        name == dnnl_graph_op_attr_exclude_pad && wrapper_bug_is("graph-counts-padding");
    return real(op, name, counts ? &no : value, value_len);
}

dnnl_status_t
dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled_partition,
                                      dnnl_stream_t stream, size_t num_inputs,
                                      const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
                                      const_dnnl_graph_tensor_t *outputs) {
    REAL(dnnl_graph_compiled_partition_execute);
    if (wrapper_bug_is("writes-nothing") || attention_stands_in(num_inputs, inputs, outputs))
        return dnnl_success;
    return real(compiled_partition, stream, num_inputs, inputs, num_outputs, outputs);
}
