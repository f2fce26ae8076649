#include "graph/rewrite.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "graph/attributes.h"
#include "graph/params.h"
#include "problem/entries.h"
#include "tensor/layout.h"

// In the order that the tensor's strides have for the other shape.
static void set_dense_strides(struct graph_tensor *tensor, const struct shape *other) {
    struct layout old = layout_dense(DTYPE_F32, other);
    memcpy(old.strides, tensor->strides.dims, sizeof old.strides);
    const struct tag order = layout_tag(&old);
    if (tensor->strides.rank != tensor->shape.rank || other->rank != tensor->shape.rank)
        tensor->strides = (struct shape){0};
    else
        memcpy(tensor->strides.dims, layout_plain(DTYPE_F32, &tensor->shape, &order).strides,
               sizeof old.strides);
}

void rewrite_strides(struct graph_tensor *tensor, const struct shape *old_shape) {
    if (tensor->strides.rank != tensor->shape.rank || !shape_equal(old_shape, &tensor->shape))
        set_dense_strides(tensor, old_shape);
}

void rewrite_gradient_strides(struct graph *graph, const struct graph_node *node) {
    for (int i = 0; catalog_is_backward(node->op) && i < node->output_count; i++) {
        struct graph_tensor *output = &graph->tensors[node->outputs[i]];
        const struct graph_tensor *first = graph_input(graph, node, 0);
        output->strides = first->strides;
        set_dense_strides(output, &first->shape);
    }
}

void rewrite_channel_scales(const struct graph *graph, const struct graph_node *node) {
    enum { MOST_CHANNELS = 1 << 20 };
    if (!graph_has(node, "qtype", "per_channel") || !node->input_count)
        return;
    const struct shape *shape = &graph_input(graph, node, 0)->shape;
    const double stated = clamp(graph_number(node, "axis", 1), -MAX_RANK - 1, MAX_RANK);
    const int64_t axis = (int64_t)stated + (stated < 0 ? shape->rank : 0);
    const size_t given = (size_t)graph_scale_count(node);
    if (axis < 0 || axis >= shape->rank || !given || shape->dims[axis] > MOST_CHANNELS)
        return;
    const json_t *old_scales = json_object_get(node->attributes, "scales");
    const json_t *old_zero_points = json_object_get(node->attributes, "zps");
    json_t *scales = json_array();
    json_t *zero_points = json_array();
    for (size_t i = 0; i < (size_t)shape->dims[axis]; i++) {
        json_t *zero_point = json_array_get(old_zero_points, i);
        json_array_append(scales, json_array_get(old_scales, i % given));
        json_array_append_new(zero_points, zero_point ? json_incref(zero_point) : json_integer(0));
    }
    if (old_zero_points)
        json_object_set(node->attributes, "zps", zero_points);
    json_object_set_new(node->attributes, "scales", scales);
    json_decref(zero_points);
}

static bool take_id(char **text, int64_t *id, struct error *error) {
    return number_parse_integer(text_next_field(text, ':'), 0, INT64_MAX, id, error) &&
           (*text || FAIL(error, "a ':' and a value must follow the id"));
}

static struct graph_tensor *take_tensor(struct graph *graph, char **text, struct error *error) {
    int64_t id = 0;
    if (!take_id(text, &id, error))
        return NULL;
    const int place = graph_find_tensor(graph, id);
    if (place < 0)
        error_set(error, "the graph has no tensor %" PRId64, id);
    return place < 0 ? NULL : &graph->tensors[place];
}

static struct graph_node *take_node(struct graph *graph, char **text, struct error *error) {
    int64_t id = 0;
    if (!take_id(text, &id, error))
        return NULL;
    for (int i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].id == id)
            return &graph->nodes[i];
    }
    error_set(error, "the graph has no op %" PRId64, id);
    return NULL;
}

// ID:[SHAPE][*STRIDES], where the strides may be a tag.
static bool rewrite_shape(char *text, void *target, struct error *error) {
    struct graph *graph = target;
    int64_t id = 0;
    // benchdnn passes over a tag after the id, over an id that the graph lacks, and over that of an
    // output. Its own lists have all three.
    const size_t digits = strspn(text, "0123456789");
    if (digits && text[digits] == '*' && strchr(text, ':'))
        text = memmove(strchr(text, ':') - digits, text, digits);
    if (!take_id(&text, &id, error))
        return false;
    const int place = graph_find_tensor(graph, id);
    if (place < 0 || !graph->tensors[place].consumers) {
        text_format(graph->warning, sizeof graph->warning,
                    "the graph %s tensor %" PRId64 ", so --in-shapes does not change it",
                    place < 0 ? "has no" : "only writes", id);
        return true;
    }
    struct graph_tensor *tensor = &graph->tensors[place];
    if (tensor->producer != -1)
        return FAIL(error, "tensor %" PRId64 " is not an input of the graph", tensor->id);
    const char *sizes = text_next_field(&text, '*');
    struct tag tag;
    if (*sizes) {
        tensor->shape = tensor->strides = (struct shape){0};
        tensor->has_shape = true;
        if (strcmp(sizes, "-") != 0 && !shape_parse(sizes, &tensor->shape, error))
            return false;
    }
    if (!text || (*text >= '0' && *text <= '9'))
        return !text || shape_parse(text, &tensor->strides, error);
    if (!shape_is_addressable(&tensor->shape) || !tag_parse(text, &tag, error) ||
        !tag_resolve(&tag, (int)tensor->shape.rank, &tag, error) || tag_is_any(&tag) ||
        strpbrk(tag.text, "0123456789"))
        return FAIL(error, "'%s' is not an order of the tensor's dimensions, such as acdb", text);
    tensor->strides.rank = tensor->shape.rank;
    memcpy(tensor->strides.dims, layout_plain(DTYPE_F32, &tensor->shape, &tag).strides,
           sizeof tensor->strides.dims);
    return true;
}

// One type for all leaves out what is no floating-point data: indices, conditions, host scalars,
// a probability, and statistics with the scales and shifts that go with them.
static bool keeps_type(const struct graph *graph, int place) {
    const struct graph_tensor *tensor = &graph->tensors[place];
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        const bool is_norm = strstr(node->op->kind, "Norm") && !graph_is(node, "RMSNorm");
        const int data_inputs = is_norm                     ? 1 + catalog_is_backward(node->op)
                                : graph_is(node, "Dropout") ? 1
                                                            : node->input_count;
        for (int i = data_inputs; i < node->input_count; i++) {
            if (node->inputs[i] == place)
                return true;
        }
    }
    return tensor->is_boolean || tensor->is_host_scalar || tensor->dtype == DTYPE_S32 ||
           (tensor->producer >= 0 && graph->nodes[tensor->producer].output != place &&
            !graph_is_of(&graph->nodes[tensor->producer], "prelu"));
}

static bool rewrite_type(char *text, void *target, struct error *error) {
    struct graph *graph = target;
    if (strchr(text, ':')) {
        struct graph_tensor *tensor = take_tensor(graph, &text, error);
        return tensor && graph_parse_type(text, tensor, error) &&
               (tensor->dtype || FAIL(error, "a tensor cannot be undef"));
    }
    enum dtype dtype = DTYPE_UNDEF;
    if (!dtype_parse(text, &dtype, error))
        return false;
    for (int i = 0; dtype && i < graph->tensor_count; i++) {
        if (keeps_type(graph, i))
            continue;
        if (dtype_is_integer(dtype) || dtype_is_integer(graph->tensors[i].dtype))
            return FAIL(error,
                        "one type for all is for floating-point graphs; name tensors, as in 0:s8");
        graph->tensors[i].dtype = dtype;
    }
    return true;
}

static json_t *parse_attribute(const char *name, char *text) {
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return json_boolean(*text == 't');
    json_t *list = json_array();
    for (char *rest = text; strchr("-.0123456789", *text) && rest;) {
        json_t *number = json_loads(text_next_field(&rest, 'x'), JSON_DECODE_ANY, NULL);
        json_array_append_new(list, json_is_number(number) ? json_incref(number) : json_null());
        json_decref(number);
    }
    if (attributes_is_list(name) || json_array_size(list) > 1)
        return list;
    json_t *value =
        json_array_size(list) ? json_incref(json_array_get(list, 0)) : json_string(text);
    json_decref(list);
    return value;
}

// ID:NAME:VALUE[*NAME:VALUE]..., where a value of '-' drops the attribute.
static bool rewrite_attributes(char *text, void *graph, struct error *error) {
    struct graph_node *node = take_node(graph, &text, error);
    while (node && text) {
        char *value = text_next_field(&text, '*');
        const char *name = text_next_field(&value, ':');
        if (!value || !*value)
            return FAIL(error, "the attribute '%s' has no value", name);
        if (strcmp(value, "-") == 0)
            json_object_del(node->attributes, name);
        else if (json_object_set_new(node->attributes, name, parse_attribute(name, value)) != 0)
            return FAIL(error, "an attribute's name and value must be UTF-8 text");
    }
    return node;
}

static bool rewrite_kind(char *text, void *target, struct error *error) {
    struct graph *graph = target;
    struct graph_node *node = take_node(graph, &text, error);
    if (node && !catalog_is_known(catalog_find(text)))
        graph_lacks_kind(graph, text);
    else if (node)
        node->op = catalog_find(text);
    return node;
}

static bool rewrite_property(char *text, void *graph, struct error *error) {
    enum { UNDEF, VARIABLE, CONSTANT, HOST_SCALAR };
    static const char *const properties[] = {"undef", "variable", "constant", "host_scalar"};
    struct graph_tensor *tensor = take_tensor(graph, &text, error);
    int property = UNDEF;
    if (!tensor || !names_parse(NAMES(properties), "property", text, &property, error))
        return false;
    tensor->is_constant = property == CONSTANT;
    tensor->is_host_scalar = property == HOST_SCALAR;
    return true;
}

static void reshape(struct graph_tensor *tensor, const struct shape *shape) {
    const struct shape old = tensor->shape;
    tensor->shape = *shape;
    if (shape_is_addressable(shape) && shape_is_addressable(&old))
        rewrite_strides(tensor, &old);
}

// A DynamicDequantize's input is its scales times its groups. If the groups alone are new, the
// scales follow them, and otherwise the groups follow the shapes.
static void link_groups(const struct graph *old, struct graph *graph, int place) {
    struct graph_node *node = &graph->nodes[place];
    if (!graph_has(node, "qtype", "per_group") || node->input_count < 2 ||
        graph_input(graph, node, 0)->producer >= 0)
        return;
    const struct shape groups = graph_list(node, "group_shape");
    const struct shape old_groups = graph_list(&old->nodes[place], "group_shape");
    const struct shape *scales = &graph_input(graph, node, 1)->shape;
    const bool has_new_groups = !shape_equal(&groups, &old_groups);
    const struct shape *divisor = has_new_groups ? &groups : scales;
    struct shape quotient = graph_input(graph, node, 0)->shape;
    if (divisor->rank != quotient.rank ||
        (has_new_groups && !shape_equal(scales, &graph_input(old, node, 1)->shape)))
        return;
    for (int axis = 0; axis < quotient.rank; axis++) {
        if (divisor->dims[axis] < 1 || quotient.dims[axis] % divisor->dims[axis])
            return;
        quotient.dims[axis] /= divisor->dims[axis];
    }
    for (int i = 1; has_new_groups && i < node->input_count; i++)
        reshape(&graph->tensors[node->inputs[i]], &quotient);
    if (!has_new_groups)
        graph_set_list(node, "group_shape", &quotient);
}

static bool reads_as_parameter(const struct graph *graph, const struct graph_node *node, int port) {
    if (graph_is_of(node, "conv") || graph_is_of(node, "deconv"))
        return port > 0 && !strstr(node->op->kind, "Weights");
    return graph_is(node, "MatMul") &&
           (port == 2 || (port == 1 && graph_input(graph, node, port)->shape.rank < 3));
}

// Whether the tensor is, or only becomes, the weights or the bias of some op.
static bool is_parameter(const struct graph *graph, int place) {
    for (int hops = 0, i = 0; i < graph->node_count && hops < MOST_NODES; i++) {
        const struct graph_node *node = &graph->nodes[i];
        bool is_read = false;
        for (int port = 0; port < node->input_count; port++) {
            is_read |= node->inputs[port] == place;
            if (node->inputs[port] == place && reads_as_parameter(graph, node, port))
                return true;
        }
        if (is_read && graph_is_of(node, "reorder")) {
            place = node->output;
            hops++;
            i = -1;
        }
    }
    return false;
}

static void set_batch(struct graph_tensor *tensor, int64_t minibatch) {
    struct shape shape = tensor->shape;
    shape.dims[0] = minibatch;
    reshape(tensor, &shape);
}

// Some gradients also have the batch in an attribute, or in statistics of a lower rank.
static void rewrite_gradient_batch(struct graph *graph, struct graph_node *node,
                                   int64_t minibatch) {
    const char *name = graph_is_of(node, "pool") ? "src_shape" : "dst_shape";
    struct shape stated = graph_list(node, name);
    stated.dims[0] = minibatch;
    if (stated.rank)
        graph_set_list(node, name, &stated);
    for (int i = 2; graph_is(node, "LayerNormBackward") && i < 4 && i < node->input_count; i++) {
        if (graph_input(graph, node, i)->shape.rank)
            set_batch(&graph->tensors[node->inputs[i]], minibatch);
    }
}

// The batch is the first dimension of the first activation, and of those that look like it.
static bool rewrite_minibatch(struct graph *graph, int64_t minibatch, struct error *error) {
    struct shape first = {0};
    for (int i = 0; i < graph->tensor_count; i++) {
        struct graph_tensor *tensor = &graph->tensors[i];
        if (tensor->producer != -1 || tensor->shape.rank < 2 || is_parameter(graph, i))
            continue;
        first = first.rank ? first : tensor->shape;
        if (tensor->shape.rank == first.rank && tensor->shape.dims[0] == first.dims[0])
            set_batch(tensor, minibatch);
    }
    for (int i = 0; i < graph->node_count; i++)
        rewrite_gradient_batch(graph, &graph->nodes[i], minibatch);
    return first.rank || FAIL(error, "--mb: the graph has no input with a batch");
}

bool rewrite_graph(const struct problem *problem, struct graph *graph, struct error *error) {
    const struct graph_params *params = graph_params(problem);
    const struct {
        const char *option, *text;
        bool (*rewrite)(char *text, void *graph, struct error *error);
    } steps[] = {
        {"tensor-property", params->tensor_properties, rewrite_property},
        {"in-shapes", params->input_shapes, rewrite_shape},
        {"dt", params->types, rewrite_type},
        {"op-attrs", params->op_attributes, rewrite_attributes},
        {"op-kind", params->op_kinds, rewrite_kind},
    };
    struct graph *old =
        params->input_shapes[0] || params->op_attributes[0] ? graph_copy(graph) : NULL;
    bool ok = true;
    for (int i = 0; ok && i < COUNT_OF(steps); i++)
        ok = entries_parse(steps[i].text, steps[i].rewrite, graph, error) ||
             FAIL_IN(error, "--%s", steps[i].option);
    for (int i = 0; ok && old && i < graph->node_count; i++)
        link_groups(old, graph, i);
    graph_free(old);
    return ok && (!problem->minibatch || rewrite_minibatch(graph, problem->minibatch, error));
}
