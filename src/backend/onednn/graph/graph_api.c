#include "backend/onednn/graph/graph_api.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/descriptor.h"
#include "base/names.h"

#define SYMBOL(name) {"dnnl_graph_" #name, offsetof(struct graph_api, name)},

bool graph_api_load(const struct device *device, struct graph_api *api) {
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {{"dnnl_graph_set_constant_tensor_cache_capacity",
                    offsetof(struct graph_api, set_constant_cache_capacity)},
                   GRAPH_API(SYMBOL)};
    bool is_whole = true;
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        any_function *function = api_find(&device->api, symbols[i].name);
        memcpy((char *)api + symbols[i].offset, &function, sizeof function);
        is_whole = is_whole && (function || i == 0);
    }
    return is_whole;
}

// The library keeps what it derives from constants, so that is declared only where it can be
// undone.
dnnl_graph_logical_tensor_t graph_api_tensor(const struct graph_api *api,
                                             const struct graph_tensor *tensor, bool is_any) {
    dnnl_graph_logical_tensor_t logical = {
        .id = (size_t)tensor->id,
        .ndims = (int)tensor->shape.rank,
        .data_type = descriptor_dtype(tensor->dtype),
        .property = tensor->is_constant && api->set_constant_cache_capacity
                        ? dnnl_graph_tensor_property_constant
                        : dnnl_graph_tensor_property_undef,
        .layout_type = is_any ? dnnl_graph_layout_type_any : dnnl_graph_layout_type_strided,
    };
    for (int axis = 0; axis < logical.ndims; axis++) {
        logical.dims[axis] = tensor->shape.dims[axis];
        if (!is_any)
            logical.layout.strides[axis] =
                tensor->strides.rank ? tensor->strides.dims[axis]
                                     : shape_count_between(&tensor->shape, axis + 1, logical.ndims);
    }
    return logical;
}

#define ENUMERATOR(name) name, #name

static const struct {
    const char *name;
    dnnl_graph_op_kind_t kind;
    const char *enumerator;
} kinds[] = {
    {"Abs", ENUMERATOR(dnnl_graph_op_abs)},
    {"Add", ENUMERATOR(dnnl_graph_op_add)},
    {"AvgPool", ENUMERATOR(dnnl_graph_op_avg_pool)},
    {"Clamp", ENUMERATOR(dnnl_graph_op_clamp)},
    {"Convolution", ENUMERATOR(dnnl_graph_op_convolution)},
    {"Dequantize", ENUMERATOR(dnnl_graph_op_dequantize)},
    {"Divide", ENUMERATOR(dnnl_graph_op_divide)},
    {"Elu", ENUMERATOR(dnnl_graph_op_elu)},
    {"Exp", ENUMERATOR(dnnl_graph_op_exp)},
    {"GELU", ENUMERATOR(dnnl_graph_op_gelu)},
    {"HardSigmoid", ENUMERATOR(dnnl_graph_op_hard_sigmoid)},
    {"HardSwish", ENUMERATOR(dnnl_graph_op_hard_swish)},
    {"LeakyReLU", ENUMERATOR(dnnl_graph_op_leaky_relu)},
    {"Log", ENUMERATOR(dnnl_graph_op_log)},
    {"MatMul", ENUMERATOR(dnnl_graph_op_matmul)},
    {"Maximum", ENUMERATOR(dnnl_graph_op_maximum)},
    {"MaxPool", ENUMERATOR(dnnl_graph_op_max_pool)},
    {"Minimum", ENUMERATOR(dnnl_graph_op_minimum)},
    {"Mish", ENUMERATOR(dnnl_graph_op_mish)},
    {"Multiply", ENUMERATOR(dnnl_graph_op_multiply)},
    {"Quantize", ENUMERATOR(dnnl_graph_op_quantize)},
    {"ReLU", ENUMERATOR(dnnl_graph_op_relu)},
    {"Round", ENUMERATOR(dnnl_graph_op_round)},
    {"Sigmoid", ENUMERATOR(dnnl_graph_op_sigmoid)},
    {"SoftPlus", ENUMERATOR(dnnl_graph_op_softplus)},
    {"Sqrt", ENUMERATOR(dnnl_graph_op_sqrt)},
    {"Square", ENUMERATOR(dnnl_graph_op_square)},
    {"StaticReshape", ENUMERATOR(dnnl_graph_op_static_reshape)},
    {"StaticTranspose", ENUMERATOR(dnnl_graph_op_static_transpose)},
    {"Subtract", ENUMERATOR(dnnl_graph_op_subtract)},
    {"Tanh", ENUMERATOR(dnnl_graph_op_tanh)},
    {"TypeCast", ENUMERATOR(dnnl_graph_op_type_cast)},
};

// An attribute's number tells its type: the enumeration has a range for each. The last is given as
// a number because older headers lack it.
static const struct {
    const char *name;
    int number;
} attributes[] = {
    {"alpha", dnnl_graph_op_attr_alpha},
    {"beta", dnnl_graph_op_attr_beta},
    {"max", dnnl_graph_op_attr_max},
    {"min", dnnl_graph_op_attr_min},
    {"scales", dnnl_graph_op_attr_scales},
    {"axis", dnnl_graph_op_attr_axis},
    {"groups", dnnl_graph_op_attr_groups},
    {"dilations", dnnl_graph_op_attr_dilations},
    {"kernel", dnnl_graph_op_attr_kernel},
    {"order", dnnl_graph_op_attr_order},
    {"pads_begin", dnnl_graph_op_attr_pads_begin},
    {"pads_end", dnnl_graph_op_attr_pads_end},
    {"shape", dnnl_graph_op_attr_shape},
    {"strides", dnnl_graph_op_attr_strides},
    {"zps", dnnl_graph_op_attr_zps},
    {"exclude_pad", dnnl_graph_op_attr_exclude_pad},
    {"special_zero", dnnl_graph_op_attr_special_zero},
    {"transpose_a", dnnl_graph_op_attr_transpose_a},
    {"transpose_b", dnnl_graph_op_attr_transpose_b},
    {"auto_broadcast", dnnl_graph_op_attr_auto_broadcast},
    {"auto_pad", dnnl_graph_op_attr_auto_pad},
    {"data_format", dnnl_graph_op_attr_data_format},
    {"mode", dnnl_graph_op_attr_mode},
    {"qtype", dnnl_graph_op_attr_qtype},
    {"rounding_type", dnnl_graph_op_attr_rounding_type},
    {"weights_format", dnnl_graph_op_attr_weights_format},
    {"accumulation_mode", 0x88},
};

const char *graph_api_kind_enumerator(dnnl_graph_op_kind_t kind) {
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].kind == kind)
            return kinds[i].enumerator;
    }
    return "dnnl_graph_op_end";
}

const char *graph_api_attribute_name(int number) {
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].number == number)
            return attributes[i].name;
    }
    error_internal("no attribute of a graph op has the number %d", number);
}

static dnnl_status_t set_attribute(const struct graph_api *api, dnnl_graph_op_t op,
                                   dnnl_graph_op_attr_t name, const json_t *value) {
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    const uint8_t truth = json_is_true(value) || json_number_value(value) != 0;
    if (name >= dnnl_graph_op_attr_auto_broadcast)
        return api->op_set_attr_str(op, name, text, strlen(text));
    if (name >= dnnl_graph_op_attr_exclude_pad)
        return api->op_set_attr_bool(op, name, &truth, 1);
    const size_t count = json_is_array(value) ? json_array_size(value) : 1;
    float *reals = memory_new(count + 1, sizeof *reals);
    int64_t *integers = memory_new(count + 1, sizeof *integers);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        reals[i] = (float)json_number_value(item);
        integers[i] = json_integer_value(item);
    }
    const dnnl_status_t status = name < dnnl_graph_op_attr_axis
                                     ? api->op_set_attr_f32(op, name, reals, count)
                                     : api->op_set_attr_s64(op, name, integers, count);
    free(reals);
    free(integers);
    return status;
}

static dnnl_status_t describe_op(const struct graph_api *api, const struct graph *graph,
                                 const struct graph_node *node, dnnl_graph_op_t op) {
    dnnl_status_t status = dnnl_success;
    for (int port = 0; port <= node->input_count && status == dnnl_success; port++) {
        const bool is_input = port < node->input_count;
        const dnnl_graph_logical_tensor_t tensor = graph_api_tensor(
            api, is_input ? graph_input(graph, node, port) : &graph->tensors[node->output], false);
        status = is_input ? api->op_add_input(op, &tensor) : api->op_add_output(op, &tensor);
    }
    for (int i = 0; i < COUNT_OF(attributes) && status == dnnl_success; i++) {
        const json_t *value = json_object_get(node->attributes, attributes[i].name);
        if (value)
            status = set_attribute(api, op, (dnnl_graph_op_attr_t)attributes[i].number, value);
    }
    return status;
}

// An id past the nodes' own makes an End op for the node's output.
static dnnl_status_t add_op(const struct graph_api *api, const struct graph *graph,
                            const struct graph_node *node, int id, dnnl_graph_graph_t target) {
    const dnnl_graph_logical_tensor_t result =
        graph_api_tensor(api, &graph->tensors[node->output], false);
    const bool is_end = id >= graph->node_count;
    const dnnl_graph_op_kind_t kind =
        is_end ? dnnl_graph_op_end : kinds[names_find(NAMES_IN(kinds, name), node->op->kind)].kind;
    dnnl_graph_op_t op = NULL;
    dnnl_status_t status = api->op_create(&op, (size_t)id, kind, node->op->kind);
    if (status == dnnl_success)
        status = is_end ? api->op_add_input(op, &result) : describe_op(api, graph, node, op);
    if (status == dnnl_success)
        status = api->add_op(target, op);
    if (op)
        api->op_destroy(op);
    return status;
}

bool graph_api_add_ops(const struct device *device, const struct graph_api *api,
                       const struct graph *graph, dnnl_graph_graph_t target,
                       struct outcome *outcome) {
    for (int id = 0; id < 2 * graph->node_count; id++) {
        const struct graph_node *node = &graph->nodes[id % graph->node_count];
        const struct graph_tensor *output = &graph->tensors[node->output];
        char action[96];
        if (id >= graph->node_count && !(output->is_output && output->consumers))
            continue;
        text_format(action, sizeof action, "add op %" PRId64 " (%s) with its types and attributes",
                    node->id, node->op->kind);
        if (!device_succeeded(device, add_op(api, graph, node, id, target), action, outcome)) {
            outcome->status = STATUS_INVALID_ARGUMENTS;
            return false;
        }
    }
    return true;
}
