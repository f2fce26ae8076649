#include "graph/notation.h"

#include <math.h>
#include <string.h>

#include "base/names.h"
#include "base/number.h"
#include "graph/attributes.h"
#include "graph/params.h"
#include "graph/view.h"
#include "problem/entries.h"

struct builder {
    const struct problem *problem;
    graph_settler *settler;
    struct graph *graph;
    int current; // the tensor that the next step reads
    int step;
    bool has_pool;
};

static int new_tensor(struct builder *builder, enum dtype dtype) {
    return graph_add_tensor(builder->graph, builder->graph->tensor_count, dtype);
}

// Takes over the attributes, and makes *tensor the node's output.
static bool add_node(struct builder *builder, const char *kind, json_t *attributes, int operand,
                     enum dtype dtype, int *tensor, struct error *error) {
    struct graph *graph = builder->graph;
    const int inputs[] = {*tensor, operand};
    const bool reads_integers = dtype_is_integer(graph->tensors[*tensor].dtype);
    *tensor = new_tensor(builder, dtype);
    const int node = graph_add_node(graph, graph->node_count, catalog_find(kind), attributes,
                                    inputs, operand < 0 ? 1 : 2, *tensor);
    if (reads_integers != (strcmp(kind, "Dequantize") == 0))
        return FAIL(error, reads_integers ? "this reads floats, so a deq must come before it"
                                          : "deq reads integers, such as --dt=u8 gives");
    return builder->settler(graph, &graph->nodes[node], error);
}

static bool extend(struct builder *builder, const char *kind, json_t *attributes, int operand,
                   struct error *error) {
    return add_node(builder, kind, attributes, operand,
                    builder->graph->tensors[builder->current].dtype, &builder->current, error);
}

static int64_t channel_axis(const struct builder *builder, const struct shape *shape) {
    return graph_params(builder->problem)->is_channels_last ? shape->rank - 1 : shape->rank > 1;
}

// [SCALE[:ZERO_POINT[:per_oc]]]. The scales of channels lie around the one that is given.
static bool add_quantization(struct builder *builder, const char *kind, char *fields,
                             enum dtype dtype, int *tensor, struct error *error) {
    const struct shape *shape = &builder->graph->tensors[*tensor].shape;
    const struct dtype_info *range =
        dtype_info(dtype_is_integer(dtype) ? dtype : builder->graph->tensors[*tensor].dtype);
    float scale = 1;
    int64_t zero_point = 0;
    if ((fields && !number_parse_float(text_next_field(&fields, ':'), &scale, error)) ||
        (fields && !number_parse_integer(
                       text_next_field(&fields, ':'), (int64_t)fmax(range->lowest, INT32_MIN),
                       (int64_t)fmin(range->highest, INT32_MAX), &zero_point, error)))
        return false;
    if (fields && strcmp(fields, "per_oc") != 0)
        return FAIL(error, "only per_oc may follow the zero point, not '%s'", fields);
    const int64_t count = fields ? shape->dims[channel_axis(builder, shape)] : 1;
    if (!isnormal(scale) || count > 1000000)
        return FAIL(error, "the scale must be a normal number, for at most a million channels");
    json_t *attributes =
        json_pack("{s:s,s:I,s:[],s:[]}", "qtype", fields ? "per_channel" : "per_tensor", "axis",
                  (json_int_t)channel_axis(builder, shape), "scales", "zps");
    for (int64_t i = 0; i < count; i++) {
        json_array_append_new(
            json_object_get(attributes, "scales"),
            json_real((double)(scale * (fields ? 0.77F + 0.043F * (float)(i * 7 % 11) : 1))));
        json_array_append_new(json_object_get(attributes, "zps"), json_integer(zero_point));
    }
    return add_node(builder, kind, attributes, -1, dtype, tensor, error);
}

static bool add_quantize(struct builder *builder, char *fields, struct error *error) {
    enum dtype dtype = DTYPE_UNDEF;
    if (!fields || !dtype_parse(text_next_field(&fields, ':'), &dtype, error) ||
        !dtype_is_int8(dtype))
        return FAIL(error,
                    "the form is quant:TYPE[:SCALE[:ZERO_POINT]], where the type is u8 or s8");
    return add_quantization(builder, "Quantize", fields, dtype, &builder->current, error);
}

static void append_axis(json_t *attributes, const char *name, int64_t value) {
    if (!json_object_get(attributes, name))
        json_object_set_new(attributes, name, json_array());
    json_array_append_new(json_object_get(attributes, name), json_integer(value));
}

static bool add_pool(struct builder *builder, bool is_max, char *fields, struct error *error) {
    static const char *const flags[] = {"SAME_UPPER", "SAME_LOWER", "VALID",
                                        "floor",      "ceil",       "exclude_pad"};
    enum { FLOOR = 3, CEIL, EXCLUDE_PAD };
    const struct window *window = &builder->problem->window;
    bool given[COUNT_OF(flags)] = {0};
    const char *padding = "None";
    for (int flag = 0; fields;) {
        if (!names_parse((struct names){flags, sizeof *flags, COUNT_OF(flags) - is_max}, "flag",
                         text_next_field(&fields, ':'), &flag, error))
            return false;
        given[flag] = true;
        padding = flag < FLOOR ? flags[flag] : padding;
    }
    if (given[0] + given[1] + given[2] > 1 || (given[FLOOR] && given[CEIL]))
        return FAIL(error, "its flags contradict each other");
    if (builder->has_pool)
        return FAIL(error, "a chain has one pooling, which the descriptor describes");
    builder->has_pool = true;
    json_t *attributes =
        json_pack("{s:s,s:s,s:s}", "data_format",
                  graph_params(builder->problem)->is_channels_last ? "NXC" : "NCX", "auto_pad",
                  padding, "rounding_type", given[CEIL] ? "ceil" : "floor");
    bool is_dilated = false;
    for (const struct window_axis *axis = window->axes + SPATIAL_AXES - window->rank;
         axis < window->axes + SPATIAL_AXES; axis++) {
        append_axis(attributes, "kernel", axis->kernel);
        append_axis(attributes, "strides", axis->stride);
        append_axis(attributes, "pads_begin", axis->padding);
        append_axis(attributes, "pads_end",
                    given[CEIL] ? axis->padding
                                : number_max(window_end_padding(axis, WINDOW_POOLING), 0));
        if (is_max)
            append_axis(attributes, "dilations", axis->dilation + 1);
        is_dilated = is_dilated || axis->dilation;
    }
    if (!is_max)
        json_object_set_new(attributes, "exclude_pad", json_boolean(given[EXCLUDE_PAD]));
    return extend(builder, is_max ? "MaxPool" : "AvgPool", attributes, -1, error) &&
           (is_max || !is_dilated || FAIL(error, "oneDNN Graph's AvgPool has no dilation"));
}

static bool add_rearrangement(struct builder *builder, bool is_reshape, char *fields,
                              struct error *error) {
    const char *name = is_reshape ? "shape" : "order";
    if (!fields)
        return FAIL(error, "it needs a list, as in %s",
                    is_reshape ? "reshape:1x-1" : "transpose:0x2x3x1");
    json_t *attributes = is_reshape ? json_pack("{s:b}", "special_zero", 1) : json_object();
    for (int64_t value = 0, count = 0; fields; count++) {
        if (!number_parse_integer(text_next_field(&fields, 'x'), -MAX_RANK, MAX_ELEMENTS, &value,
                                  error) ||
            (count == MAX_RANK && !FAIL(error, "there are more than %d dimensions", MAX_RANK))) {
            json_decref(attributes);
            return false;
        }
        append_axis(attributes, name, value);
    }
    return extend(builder, is_reshape ? "StaticReshape" : "StaticTranspose", attributes, -1, error);
}

static bool add_unary(struct builder *builder, enum algorithm algorithm, char *fields,
                      struct error *error) {
    float values[2] = {algorithm == ALG_SOFT_RELU ? 1.0F : 0, 0};
    int count = 0;
    for (; fields && count < 2; count++) {
        if (!number_parse_float(text_next_field(&fields, ':'), &values[count], error))
            return false;
    }
    const struct graph_op *op = catalog_find_function(algorithm, values[0] != 0);
    const int most = algorithm == ALG_RELU ? 1 : (op->alpha != NULL) + (op->beta != NULL);
    if (fields || count > most || isinf(values[0]) || isinf(values[1]))
        return FAIL(error, "%s takes at most %d finite parameter(s) in a graph",
                    algorithm_name(algorithm), most);
    json_t *attributes =
        algorithm == ALG_GELU_TANH ? json_pack("{s:s}", "mode", "gelu_tanh") : json_object();
    if (op->alpha)
        json_object_set_new(attributes, op->alpha, json_real((double)values[0]));
    if (op->beta)
        json_object_set_new(attributes, op->beta, json_real((double)values[1]));
    return extend(builder, op->kind, attributes, -1, error);
}

// [TYPE[:MASK[:SCALE[:ZERO_POINT]]]]. A mask counts dimensions as NCX has them.
static bool add_binary(struct builder *builder, const struct graph_op *op, char *fields,
                       struct error *error) {
    const struct graph_tensor current = builder->graph->tensors[builder->current];
    const int rank = (int)current.shape.rank;
    enum dtype dtype = current.dtype;
    struct mask mask = {POLICY_COMMON};
    if ((fields && !dtype_parse(text_next_field(&fields, ':'), &dtype, error)) ||
        (fields && !mask_parse(text_next_field(&fields, ':'), &mask, error)))
        return false;
    if (!dtype_is_int8(dtype) && (fields || dtype != current.dtype))
        return FAIL(
            error, "the operand is %s like the chain, or is u8 or s8 with a scale and a zero point",
            dtype_name(current.dtype));
    int bits = mask_bits(mask, rank, 2, 3) & ((1 << rank) - 1);
    if (graph_params(builder->problem)->is_channels_last && rank > 2)
        bits = (bits & 1) | (bits >> 2 << 1) | (bits >> 1 & 1) << (rank - 1);
    int operand = new_tensor(builder, dtype);
    struct graph_tensor *tensor = &builder->graph->tensors[operand];
    tensor->shape = shape_masked(&current.shape, bits);
    text_format(tensor->name, sizeof tensor->name, "operand_%d", builder->step);
    return (!dtype_is_int8(dtype) ||
            add_quantization(builder, "Dequantize", fields, DTYPE_F32, &operand, error)) &&
           extend(builder, op->kind, json_pack("{s:s}", "auto_broadcast", "numpy"), operand, error);
}

// Steps of ops that work along one axis, which is the last unless the step names another.
static const struct axis_step {
    const char *name, *kind;
    const char *axis;       // the attribute that holds it
    const char *attributes; // the others, as JSON
} axis_steps[] = {
    {"softmax", "SoftMax", "axis", "{}"},
    {"logsoftmax", "LogSoftmax", "axis", "{}"},
    {"lnorm", "LayerNorm", "begin_norm_axis", "{\"use_affine\":false,\"keep_stats\":false}"},
    {"rmsnorm", "RMSNorm", "begin_norm_axis", "{}"},
    {"reduce_max", "ReduceMax", "axes", "{\"keep_dims\":true}"},
    {"reduce_mean", "ReduceMean", "axes", "{\"keep_dims\":true}"},
    {"reduce_sum", "ReduceSum", "axes", "{\"keep_dims\":true}"},
    {"reduce_l2", "ReduceL2", "axes", "{\"keep_dims\":true}"},
};

static bool add_along_axis(struct builder *builder, const struct axis_step *step, const char *field,
                           struct error *error) {
    int64_t axis = -1;
    if (field && !number_parse_integer(field, -MAX_RANK, MAX_RANK - 1, &axis, error))
        return false;
    json_t *attributes = json_loads(step->attributes, 0, NULL);
    if (attributes_is_list(step->axis))
        append_axis(attributes, step->axis, axis);
    else
        json_object_set_new(attributes, step->axis, json_integer(axis));
    return extend(builder, step->kind, attributes, -1, error);
}

static bool add_step(char *text, void *target, struct error *error) {
    static const char *const steps[] = {"deq",     "quant",   "maxpool",
                                        "avgpool", "reshape", "transpose"};
    enum { DEQ, QUANT, MAXPOOL, AVGPOOL, RESHAPE, TRANSPOSE };
    struct builder *builder = target;
    const char *name = text_next_field(&text, ':');
    const int step = names_find(NAMES(steps), name);
    enum algorithm algorithm = ALG_UNDEF;
    builder->step++;
    if (builder->graph->node_count + 2 > MOST_NODES)
        return FAIL(error, "a graph may have at most %d ops", MOST_NODES);
    switch (step) {
    case DEQ:
        return add_quantization(builder, "Dequantize", text, DTYPE_F32, &builder->current, error);
    case QUANT: return add_quantize(builder, text, error);
    case MAXPOOL:
    case AVGPOOL: return add_pool(builder, step == MAXPOOL, text, error);
    case RESHAPE:
    case TRANSPOSE: return add_rearrangement(builder, step == RESHAPE, text, error);
    default: break;
    }
    const struct names along_axes = NAMES_IN(axis_steps, name);
    if (names_find(along_axes, name) >= 0)
        return add_along_axis(builder, &axis_steps[names_find(along_axes, name)], text, error);
    if (!algorithm_parse("step", name, &algorithm, error)) {
        const struct names near = names_nearest(NAMES(steps), name) ? NAMES(steps) : along_axes;
        return names_nearest(near, name) && names_parse(near, "step", name, &(int){0}, error);
    }
    const struct graph_op *op = catalog_find_function(algorithm, false);
    if (!op)
        return FAIL(error, "oneDNN Graph fuses no op for %s", name);
    return algorithm_is_binary(algorithm) ? add_binary(builder, op, text, error)
                                          : add_unary(builder, algorithm, text, error);
}

bool notation_build(const struct problem *problem, graph_settler *settler, struct graph *graph,
                    struct error *error) {
    struct builder builder = {problem, settler, graph, .step = -1};
    enum dtype dtype =
        strncasecmp(graph_params(problem)->chain, "deq", 3) == 0 ? DTYPE_U8 : DTYPE_F32;
    if (graph_params(problem)->types[0] &&
        !dtype_parse(graph_params(problem)->types, &dtype, error))
        return FAIL_IN(error, "--dt");
    if (dtype == DTYPE_UNDEF)
        return FAIL(error, "--dt: a tensor cannot be undef");
    // A graph's padding cannot be negative, so it leaves out no more at the end than a convolution.
    if (!window_check(&problem->window, WINDOW_CONVOLUTION, error))
        return false;
    builder.current = new_tensor(&builder, dtype);
    struct graph_tensor *src = &graph->tensors[builder.current];
    const struct shape shape = window_input_shape(&problem->window);
    text_copy(src->name, sizeof src->name, "src");
    if (!shape_is_addressable(&shape) || !shape_count(&shape))
        return FAIL(error, "src must have some elements, and few enough to address");
    src->shape = graph_params(problem)->is_channels_last
                     ? view_moved(view_dense(&shape), 1, shape.rank - 1).shape
                     : shape;
    if (!entries_parse(graph_params(problem)->chain, add_step, &builder, error))
        return FAIL_IN(error, "--chain");
    text_copy(graph->tensors[builder.current].name, sizeof src->name, "dst");
    return builder.has_pool ||
           FAIL(error, "--chain needs a maxpool or an avgpool, which the descriptor describes");
}
