// The calls that describe a problem to oneDNN, with the kind of each parameter. An exported program
// repeats them, so every such call that the back end makes needs a row here.
#pragma once

#include <oneapi/dnnl/dnnl_graph.h>

#include "backend/onednn/api.h"

// Each kind with its C type, and the member of `union value` that holds it. A call changes or
// creates its first parameter. The length of a list is the call's COUNT, DIM_COUNT or LENGTH;
// that of a SPATIAL one follows from the call's first descriptor.
#define PARAMETER_KINDS(X)                                                                         \
    X(NEW_MD, dnnl_memory_desc_t *, pointer)                                                       \
    X(NEW_ATTR, dnnl_primitive_attr_t *, pointer)                                                  \
    X(NEW_POST_OPS, dnnl_post_ops_t *, pointer)                                                    \
    X(NEW_PD, dnnl_primitive_desc_t *, pointer)                                                    \
    X(NEW_GRAPH, dnnl_graph_graph_t *, pointer)                                                    \
    X(NEW_OP, dnnl_graph_op_t *, pointer)                                                          \
    X(MD, const_dnnl_memory_desc_t, pointer)                                                       \
    X(ATTR, dnnl_primitive_attr_t, pointer)                                                        \
    X(POST_OPS, dnnl_post_ops_t, pointer)                                                          \
    X(PD, const_dnnl_primitive_desc_t, pointer)                                                    \
    X(GRAPH, dnnl_graph_graph_t, pointer)                                                          \
    X(OP, dnnl_graph_op_t, pointer)                                                                \
    X(MDS, const const_dnnl_memory_desc_t *, pointer)                                              \
    X(ENGINE, dnnl_engine_t, pointer)                                                              \
    X(LOGICAL, const dnnl_graph_logical_tensor_t *, pointer)                                       \
    X(DIMS, const dnnl_dim_t *, pointer)                                                           \
    X(SPATIAL, const dnnl_dim_t *, pointer)                                                        \
    X(INTEGERS, const int64_t *, pointer)                                                          \
    X(FLOATS, const float *, pointer)                                                              \
    X(SPATIAL_FLOATS, const float *, pointer)                                                      \
    X(TRUTHS, const uint8_t *, pointer)                                                            \
    X(STRING, const char *, pointer)                                                               \
    X(INT, int, integer)                                                                           \
    X(COUNT, int, integer)                                                                         \
    X(DIM, dnnl_dim_t, integer)                                                                    \
    X(DIM_COUNT, dnnl_dim_t, integer)                                                              \
    X(ID, size_t, size)                                                                            \
    X(LENGTH, size_t, size)                                                                        \
    X(FLOAT, float, real)                                                                          \
    X(ARG, int, integer)                                                                           \
    X(TYPE, dnnl_data_type_t, integer)                                                             \
    X(TAG, dnnl_format_tag_t, integer)                                                             \
    X(PROP, dnnl_prop_kind_t, integer)                                                             \
    X(ALG, dnnl_alg_kind_t, integer)                                                               \
    X(NORM_FLAGS, unsigned, integer)                                                               \
    X(RNN_FLAGS, unsigned, integer)                                                                \
    X(RNN_DIRECTION, dnnl_rnn_direction_t, integer)                                                \
    X(FPMATH, dnnl_fpmath_mode_t, integer)                                                         \
    X(SCRATCHPAD, dnnl_scratchpad_mode_t, integer)                                                 \
    X(ACCUMULATION, int, integer)                                                                  \
    X(ENGINE_KIND, dnnl_engine_kind_t, integer)                                                    \
    X(OP_KIND, dnnl_graph_op_kind_t, integer)                                                      \
    X(OP_ATTR, dnnl_graph_op_attr_t, integer)                                                      \
    X(POLICY, dnnl_graph_partition_policy_t, integer)

#define PARAMETER_ENUMERATOR(name, type, member) KIND_##name,
enum parameter_kind { PARAMETER_KINDS(PARAMETER_ENUMERATOR) };

struct parameter {
    enum parameter_kind kind;
    union value {
        const void *pointer;
        int64_t integer;
        size_t size;
        float real;
    } value;
};

// Without the dnnl_ prefix.
// clang-format off
#define RECORDED_CALLS(X) \
    X(memory_desc_create_with_tag, NEW_MD, COUNT, DIMS, TYPE, TAG) \
    X(memory_desc_create_with_strides, NEW_MD, COUNT, DIMS, TYPE, DIMS) \
    X(memory_desc_create_with_string_tag, NEW_MD, COUNT, DIMS, TYPE, STRING) \
    X(memory_desc_clone, NEW_MD, MD) \
    X(post_ops_create, NEW_POST_OPS) \
    X(post_ops_append_sum, POST_OPS, FLOAT, INT, TYPE) \
    X(post_ops_append_eltwise, POST_OPS, ALG, FLOAT, FLOAT) \
    X(post_ops_append_binary, POST_OPS, ALG, MD) \
    X(post_ops_append_binary_v2, POST_OPS, ALG, MD, MD) \
    X(post_ops_append_prelu, POST_OPS, INT) \
    X(post_ops_append_dw, POST_OPS, TYPE, TYPE, TYPE, DIM, DIM, DIM) \
    X(primitive_attr_create, NEW_ATTR) \
    X(primitive_attr_set_scales_mask, ATTR, ARG, INT) \
    X(primitive_attr_set_scales, ATTR, ARG, INT, COUNT, DIMS, TYPE) \
    X(primitive_attr_set_scales_v2, ATTR, ARG, INT, COUNT, DIMS, TYPE, INT) \
    X(primitive_attr_set_scales_v3, ATTR, ARG, INT, COUNT, DIMS, TYPE, INT, INT) \
    X(primitive_attr_set_precomputed_reductions, ATTR, ARG, INT, COUNT, DIMS, TYPE) \
    X(primitive_attr_set_dropout, ATTR, MD) \
    X(primitive_attr_set_dropout_v2, ATTR, MD, TYPE, INT, INT) \
    X(primitive_attr_set_rounding, ATTR, ARG, INT) \
    X(primitive_attr_set_zero_points_mask, ATTR, ARG, INT) \
    X(primitive_attr_set_zero_points, ATTR, ARG, INT, COUNT, DIMS, TYPE) \
    X(primitive_attr_set_zero_points_v2, ATTR, ARG, INT, COUNT, DIMS, TYPE, INT) \
    X(primitive_attr_set_post_ops, ATTR, POST_OPS) \
    X(primitive_attr_set_scratchpad_mode, ATTR, SCRATCHPAD) \
    X(primitive_attr_set_fpmath_mode, ATTR, FPMATH) \
    X(primitive_attr_set_fpmath_mode_v2, ATTR, FPMATH, INT) \
    X(primitive_attr_set_accumulation_mode, ATTR, ACCUMULATION) \
    X(primitive_attr_set_deterministic, ATTR, INT) \
    X(primitive_attr_set_rnn_data_qparams, ATTR, FLOAT, FLOAT) \
    X(primitive_attr_set_rnn_weights_qparams, ATTR, DIM_COUNT, INT, FLOATS) \
    X(primitive_attr_set_rnn_weights_projection_qparams, ATTR, DIM_COUNT, INT, FLOATS) \
    PRIMITIVE_CALLS(X) \
    RNN_CALLS(X) \
    X(graph_graph_create_with_fpmath_mode, NEW_GRAPH, ENGINE_KIND, FPMATH) \
    X(graph_graph_set_fpmath_mode, GRAPH, FPMATH, INT) \
    X(graph_op_create, NEW_OP, ID, OP_KIND, STRING) \
    X(graph_op_add_input, OP, LOGICAL) \
    X(graph_op_add_output, OP, LOGICAL) \
    X(graph_op_set_attr_f32, OP, OP_ATTR, FLOATS, LENGTH) \
    X(graph_op_set_attr_bool, OP, OP_ATTR, TRUTHS, LENGTH) \
    X(graph_op_set_attr_s64, OP, OP_ATTR, INTEGERS, LENGTH) \
    X(graph_op_set_attr_str, OP, OP_ATTR, STRING, LENGTH) \
    X(graph_add_op, GRAPH, OP) \
    X(graph_graph_finalize, GRAPH) \
    X(graph_graph_filter, GRAPH, POLICY)

// Most primitives' calls start with the result and the engine, and end with the attributes.
#define CREATE(X, name, ...) X(name##_primitive_desc_create, NEW_PD, ENGINE, __VA_ARGS__, ATTR)
#define CREATE_V2(X, name, ...) \
    X(name##_primitive_desc_create_v2, NEW_PD, ENGINE, __VA_ARGS__, ATTR)
#define WINDOW SPATIAL, SPATIAL, SPATIAL, SPATIAL

#define PRIMITIVE_CALLS(X) \
    X(reorder_primitive_desc_create, NEW_PD, MD, ENGINE, MD, ENGINE, ATTR) \
    CREATE(X, batch_normalization_forward, PROP, MD, MD, FLOAT, NORM_FLAGS) \
    CREATE(X, batch_normalization_backward, PROP, MD, MD, MD, FLOAT, NORM_FLAGS, PD) \
    CREATE(X, binary, ALG, MD, MD, MD) \
    CREATE_V2(X, binary, ALG, MD, MD, MD, MD) \
    CREATE(X, concat, MD, COUNT, INT, MDS) \
    CREATE(X, convolution_forward, PROP, ALG, MD, MD, MD, MD, WINDOW) \
    CREATE(X, convolution_backward_data, ALG, MD, MD, MD, WINDOW, PD) \
    CREATE(X, convolution_backward_weights, ALG, MD, MD, MD, MD, WINDOW, PD) \
    CREATE(X, deconvolution_forward, PROP, ALG, MD, MD, MD, MD, WINDOW) \
    CREATE(X, deconvolution_backward_data, ALG, MD, MD, MD, WINDOW, PD) \
    CREATE(X, deconvolution_backward_weights, ALG, MD, MD, MD, MD, WINDOW, PD) \
    CREATE(X, eltwise_forward, PROP, ALG, MD, MD, FLOAT, FLOAT) \
    CREATE(X, eltwise_backward, ALG, MD, MD, MD, FLOAT, FLOAT, PD) \
    CREATE(X, group_normalization_forward, PROP, MD, MD, DIM, FLOAT, NORM_FLAGS) \
    CREATE(X, group_normalization_backward, PROP, MD, MD, MD, DIM, FLOAT, NORM_FLAGS, PD) \
    CREATE(X, inner_product_forward, PROP, MD, MD, MD, MD) \
    CREATE(X, inner_product_backward_data, MD, MD, MD, PD) \
    CREATE(X, inner_product_backward_weights, MD, MD, MD, MD, PD) \
    CREATE(X, layer_normalization_forward, PROP, MD, MD, MD, FLOAT, NORM_FLAGS) \
    CREATE_V2(X, layer_normalization_forward, PROP, MD, MD, MD, TYPE, FLOAT, NORM_FLAGS) \
    CREATE(X, layer_normalization_backward, PROP, MD, MD, MD, MD, FLOAT, NORM_FLAGS, PD) \
    CREATE_V2(X, layer_normalization_backward, PROP, MD, MD, MD, MD, TYPE, TYPE, FLOAT, \
              NORM_FLAGS, PD) \
    CREATE(X, lrn_forward, PROP, ALG, MD, MD, DIM, FLOAT, FLOAT, FLOAT) \
    CREATE(X, lrn_backward, ALG, MD, MD, MD, DIM, FLOAT, FLOAT, FLOAT, PD) \
    CREATE(X, matmul, MD, MD, MD, MD) \
    CREATE(X, pooling_forward, PROP, ALG, MD, MD, SPATIAL, WINDOW) \
    CREATE(X, pooling_backward, ALG, MD, MD, SPATIAL, WINDOW, PD) \
    CREATE(X, prelu_forward, PROP, MD, MD, MD) \
    CREATE(X, prelu_backward, MD, MD, MD, MD, MD, PD) \
    CREATE(X, reduction, ALG, MD, MD, FLOAT, FLOAT) \
    CREATE(X, resampling_forward, PROP, ALG, SPATIAL_FLOATS, MD, MD) \
    CREATE(X, resampling_backward, ALG, SPATIAL_FLOATS, MD, MD, PD) \
    CREATE(X, shuffle_forward, PROP, MD, MD, INT, DIM) \
    CREATE(X, shuffle_backward, MD, MD, INT, DIM, PD) \
    CREATE(X, softmax_forward, PROP, ALG, MD, MD, INT) \
    CREATE(X, softmax_backward, ALG, MD, MD, MD, INT, PD) \
    CREATE(X, sum, MD, COUNT, FLOATS, MDS)

// The tensors of each kind of cell. A backward call has them again, for the gradients.
#define CELL MD, MD, MD, MD, MD, MD, MD
#define AUGRU_CELL CELL, MD
#define LSTM_CELL CELL, MD, MD, MD, MD
#define CREATE_RNN(X, name, ...) \
    CREATE(X, name##_forward, PROP, RNN_DIRECTION, __VA_ARGS__, RNN_FLAGS) \
    CREATE(X, name##_backward, PROP, RNN_DIRECTION, __VA_ARGS__, __VA_ARGS__, RNN_FLAGS, PD)

#define RNN_CALLS(X) \
    CREATE(X, vanilla_rnn_forward, PROP, ALG, RNN_DIRECTION, CELL, RNN_FLAGS, FLOAT, FLOAT) \
    CREATE(X, vanilla_rnn_backward, PROP, ALG, RNN_DIRECTION, CELL, CELL, RNN_FLAGS, FLOAT, FLOAT, \
           PD) \
    CREATE_RNN(X, lstm, LSTM_CELL) \
    CREATE_RNN(X, gru, CELL) \
    CREATE_RNN(X, lbr_gru, CELL) \
    CREATE_RNN(X, augru, AUGRU_CELL) \
    CREATE_RNN(X, lbr_augru, AUGRU_CELL)
// clang-format on
