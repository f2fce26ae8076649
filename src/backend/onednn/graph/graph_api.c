#include "backend/onednn/graph/graph_api.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/descriptor.h"
#include "backend/onednn/graph/graph_versions.h"
#include "base/names.h"

// Older headers lack their names.
#define BOOLEAN ((dnnl_data_type_t)8)
#define HOST_SCALAR ((dnnl_graph_tensor_property_t)3)

#define SYMBOL(name) {"dnnl_graph_" #name, offsetof(struct graph_api, name)},

bool graph_api_load(const struct device *device, struct graph_api *api, struct outcome *outcome) {
    enum { OPTIONAL = 2 };
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {{"dnnl_graph_set_constant_tensor_cache_capacity",
                    offsetof(struct graph_api, set_constant_cache_capacity)},
                   SYMBOL(tensor_create_scalar) GRAPH_API(SYMBOL)};
    const char *missing = NULL;
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        any_function *function = api_find(&device->api, symbols[i].name);
        memcpy((char *)api + symbols[i].offset, &function, sizeof function);
        missing = function || i < OPTIONAL ? missing : symbols[i].name;
    }
    return !missing ||
           outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "this build of oneDNN 3.%d has no %s",
                        device->minor_version, api->op_create ? missing : "Graph API");
}

// The library keeps what it derives from constants, so that is declared only where it can be
// undone.
dnnl_graph_logical_tensor_t graph_api_tensor(const struct graph_api *api,
                                             const struct graph_tensor *tensor, bool is_any) {
    dnnl_graph_logical_tensor_t logical = {
        .id = (size_t)tensor->id,
        .ndims = (int)tensor->shape.rank,
        .data_type = tensor->is_boolean ? BOOLEAN
                     : tensor->is_s64   ? DESCRIPTOR_S64
                                        : descriptor_dtype(tensor->dtype),
        .property = tensor->is_host_scalar ? HOST_SCALAR
                    : tensor->is_constant && api->set_constant_cache_capacity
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

#define KIND(name, enumerator)                                                                     \
    { #name, "dnnl_graph_op_" #enumerator }

// A kind's number is its place here. Older headers lack the last few.
static const struct {
    const char *name, *enumerator;
} kinds[] = {
    KIND(Abs, abs),
    KIND(AbsBackward, abs_backward),
    KIND(Add, add),
    KIND(AvgPool, avg_pool),
    KIND(AvgPoolBackward, avg_pool_backward),
    KIND(BatchNormTrainingBackward, batch_norm_backward),
    KIND(BatchNormForwardTraining, batch_norm_forward_training),
    KIND(BatchNormInference, batch_norm_inference),
    KIND(BiasAdd, bias_add),
    KIND(BiasAddBackward, bias_add_backward),
    KIND(Clamp, clamp),
    KIND(ClampBackward, clamp_backward),
    KIND(Concat, concat),
    KIND(Convolution, convolution),
    KIND(ConvolutionBackwardData, convolution_backward_data),
    KIND(ConvolutionBackwardWeights, convolution_backward_weights),
    KIND(ConvTranspose, conv_transpose),
    KIND(ConvTransposeBackwardData, conv_transpose_backward_data),
    KIND(ConvTransposeBackwardWeights, conv_transpose_backward_weights),
    KIND(Dequantize, dequantize),
    KIND(Divide, divide),
    KIND(DynamicDequantize, dynamic_dequantize),
    KIND(DynamicQuantize, dynamic_quantize),
    KIND(Elu, elu),
    KIND(EluBackward, elu_backward),
    KIND(End, end),
    KIND(Exp, exp),
    KIND(GELU, gelu),
    KIND(GELUBackward, gelu_backward),
    KIND(HardSwish, hard_swish),
    KIND(HardSwishBackward, hard_swish_backward),
    KIND(Interpolate, interpolate),
    KIND(InterpolateBackward, interpolate_backward),
    KIND(LayerNorm, layer_norm),
    KIND(LayerNormBackward, layer_norm_backward),
    KIND(LeakyReLU, leaky_relu),
    KIND(Log, log),
    KIND(LogSoftmax, log_softmax),
    KIND(LogSoftmaxBackward, log_softmax_backward),
    KIND(MatMul, matmul),
    KIND(Maximum, maximum),
    KIND(MaxPool, max_pool),
    KIND(MaxPoolBackward, max_pool_backward),
    KIND(Minimum, minimum),
    KIND(Mish, mish),
    KIND(MishBackward, mish_backward),
    KIND(Multiply, multiply),
    KIND(PReLU, prelu),
    KIND(PReLUBackward, prelu_backward),
    KIND(Quantize, quantize),
    KIND(Reciprocal, reciprocal),
    KIND(ReduceL1, reduce_l1),
    KIND(ReduceL2, reduce_l2),
    KIND(ReduceMax, reduce_max),
    KIND(ReduceMean, reduce_mean),
    KIND(ReduceMin, reduce_min),
    KIND(ReduceProd, reduce_prod),
    KIND(ReduceSum, reduce_sum),
    KIND(ReLU, relu),
    KIND(ReLUBackward, relu_backward),
    KIND(Reorder, reorder),
    KIND(Round, round),
    KIND(Sigmoid, sigmoid),
    KIND(SigmoidBackward, sigmoid_backward),
    KIND(SoftMax, softmax),
    KIND(SoftMaxBackward, softmax_backward),
    KIND(SoftPlus, softplus),
    KIND(SoftPlusBackward, softplus_backward),
    KIND(Sqrt, sqrt),
    KIND(SqrtBackward, sqrt_backward),
    KIND(Square, square),
    KIND(SquaredDifference, squared_difference),
    KIND(StaticReshape, static_reshape),
    KIND(StaticTranspose, static_transpose),
    KIND(Subtract, subtract),
    KIND(Tanh, tanh),
    KIND(TanhBackward, tanh_backward),
    KIND(TypeCast, type_cast),
    KIND(Wildcard, wildcard),
    KIND(HardSigmoid, hard_sigmoid),
    KIND(HardSigmoidBackward, hard_sigmoid_backward),
    KIND(Select, select),
    KIND(Pow, pow),
    KIND(GroupNorm, group_norm),
    KIND(GenIndex, gen_index),
    KIND(GreaterEqual, greater_equal),
    KIND(RMSNorm, rms_norm),
    KIND(Dropout, dropout),
};

// An attribute's number tells its type: the enumeration has a range for each. Older headers lack
// some of the names.
static const struct {
    const char *name;
    int number;
} attributes[] = {
    {"alpha", 0x01},
    {"beta", 0x02},
    {"epsilon", 0x03},
    {"max", 0x04},
    {"min", 0x05},
    {"momentum", 0x06},
    {"scales", 0x20},
    {"axis", 0x30},
    {"begin_norm_axis", 0x31},
    {"groups", 0x32},
    {"axes", 0x40},
    {"dilations", 0x41},
    {"dst_shape", 0x42},
    {"kernel", 0x43},
    {"order", 0x44},
    {"output_padding", 0x45},
    {"pads_begin", 0x46},
    {"pads_end", 0x47},
    {"shape", 0x48},
    {"sizes", 0x49},
    {"src_shape", 0x4a},
    {"strides", 0x4b},
    {"weights_shape", 0x4c},
    {"zps", 0x4d},
    {"group_shape", 0x4e},
    {"exclude_pad", 0x60},
    {"keep_dims", 0x61},
    {"keep_stats", 0x62},
    {"per_channel_broadcast", 0x63},
    {"special_zero", 0x64},
    {"transpose_a", 0x65},
    {"transpose_b", 0x66},
    {"use_affine", 0x67},
    {"use_dst", 0x68},
    {"auto_broadcast", 0x80},
    {"auto_pad", 0x81},
    {"coordinate_transformation_mode", 0x82},
    {"data_format", 0x83},
    {"mode", 0x84},
    {"qtype", 0x85},
    {"rounding_type", 0x86},
    {"weights_format", 0x87},
    {"accumulation_mode", 0x88},
};

const char *graph_api_kind_enumerator(dnnl_graph_op_kind_t kind) {
    return kinds[kind].enumerator;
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
    for (int i = 0; i < node->input_count + node->output_count && status == dnnl_success; i++) {
        const bool is_input = i < node->input_count;
        const int place = is_input ? node->inputs[i] : node->outputs[i - node->input_count];
        const dnnl_graph_logical_tensor_t tensor =
            graph_api_tensor(api, &graph->tensors[place], false);
        status = is_input ? api->op_add_input(op, &tensor) : api->op_add_output(op, &tensor);
    }
    for (int i = 0; i < COUNT_OF(attributes) && status == dnnl_success; i++) {
        const json_t *value = json_object_get(node->attributes, attributes[i].name);
        if (value)
            status = set_attribute(api, op, (dnnl_graph_op_attr_t)attributes[i].number, value);
    }
    return status;
}

// Without a node, it is an End op for the tensor.
static dnnl_status_t add_op(const struct graph_api *api, const struct graph *graph,
                            const struct graph_node *node, const struct graph_tensor *ended, int id,
                            dnnl_graph_graph_t target) {
    const char *kind = node ? node->op->kind : "End";
    dnnl_graph_op_t op = NULL;
    dnnl_status_t status = api->op_create(
        &op, (size_t)id, (dnnl_graph_op_kind_t)names_find(NAMES_IN(kinds, name), kind), kind);
    if (status == dnnl_success && node) {
        status = describe_op(api, graph, node, op);
    } else if (status == dnnl_success) {
        const dnnl_graph_logical_tensor_t logical = graph_api_tensor(api, ended, false);
        status = api->op_add_input(op, &logical);
    }
    if (status == dnnl_success)
        status = api->add_op(target, op);
    if (op)
        api->op_destroy(op);
    return status;
}

static bool was_added(const struct device *device, dnnl_status_t status,
                      const struct graph_node *node, struct outcome *outcome) {
    char action[96];
    text_format(action, sizeof action, "add op %" PRId64 " (%s) with its types and attributes",
                node->id, node->op->kind);
    if (device_succeeded(device, status, action, outcome))
        return true;
    const struct shape padding = graph_list(node, "pads_end");
    for (int i = 0; i < padding.rank; i++) {
        if (padding.dims[i] < 0)
            return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                                "the padding of op %" PRId64 " (%s) cannot be negative", node->id,
                                node->op->kind);
    }
    outcome->status = STATUS_INVALID_ARGUMENTS;
    return false;
}

bool graph_api_add_ops(const struct device *device, const struct graph_api *api,
                       const struct graph *graph, dnnl_graph_graph_t target,
                       struct outcome *outcome) {
    int id = 0;
    for (const struct graph_node *node = graph->nodes; id < graph->node_count; node++) {
        if (!graph_versions_have(device, node, outcome) ||
            !was_added(device, add_op(api, graph, node, NULL, id++, target), node, outcome))
            return false;
    }
    for (const struct graph_tensor *tensor = graph->tensors;
         tensor < graph->tensors + graph->tensor_count; tensor++) {
        if (tensor->is_output && tensor->consumers &&
            !was_added(device, add_op(api, graph, NULL, tensor, id++, target),
                       &graph->nodes[tensor->producer], outcome))
            return false;
    }
    return true;
}
