#include "graph/graph.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct graph *graph_new(void) {
    return memory_new(1, sizeof(struct graph));
}

struct graph *graph_copy(const struct graph *graph) {
    struct graph *copy = graph_new();
    *copy = *graph;
    for (int i = 0; i < graph->node_count; i++)
        copy->nodes[i].attributes = json_deep_copy(graph->nodes[i].attributes);
    return copy;
}

void graph_free(struct graph *graph) {
    for (int i = 0; graph && i < graph->node_count; i++)
        json_decref(graph->nodes[i].attributes);
    free(graph);
}

void graph_lacks(struct graph *graph, bool cannot_run, const char *format, ...) {
    if (graph->unsupported[0] && graph->cannot_run >= cannot_run)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(graph->unsupported, sizeof graph->unsupported, format, arguments);
    va_end(arguments);
    graph->cannot_run = cannot_run;
}

void graph_lacks_kind(struct graph *graph, const char *kind) {
    const char *nearest = catalog_nearest(kind);
    graph_lacks(graph, true, "there is no reference for the graph op %.100s%s%s%s", kind,
                nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
}

int graph_find_tensor(const struct graph *graph, int64_t id) {
    for (int i = 0; i < graph->tensor_count; i++) {
        if (graph->tensors[i].id == id)
            return i;
    }
    return -1;
}

int graph_add_tensor(struct graph *graph, int64_t id, enum dtype dtype) {
    struct graph_tensor *tensor = &graph->tensors[graph->tensor_count];
    *tensor = (struct graph_tensor){id, .dtype = dtype, .producer = -1};
    text_format(tensor->name, sizeof tensor->name, "tensor_%" PRId64, id);
    return graph->tensor_count++;
}

int graph_add_node(struct graph *graph, int64_t id, const struct graph_op *op, json_t *attributes,
                   const int *inputs, int input_count, int output) {
    struct graph_node *node = &graph->nodes[graph->node_count];
    *node = (struct graph_node){id, op, attributes, input_count};
    for (int i = 0; i < input_count; i++) {
        node->inputs[i] = inputs[i];
        graph->tensors[inputs[i]].consumers++;
    }
    graph_add_output(graph, graph->node_count, output);
    return graph->node_count++;
}

void graph_add_output(struct graph *graph, int node, int output) {
    graph->nodes[node].outputs[graph->nodes[node].output_count++] = output;
    graph->tensors[output].producer = node;
}

bool graph_parse_type(const char *text, struct graph_tensor *tensor, struct error *error) {
    tensor->is_boolean = strcmp(text, "boolean") == 0;
    tensor->is_s64 = strcmp(text, "s64") == 0;
    return dtype_parse(tensor->is_boolean ? "u8"
                       : tensor->is_s64   ? "s32"
                                          : text,
                       &tensor->dtype, error);
}

const char *graph_type_name(const struct graph_tensor *tensor) {
    return tensor->is_boolean ? "boolean" : tensor->is_s64 ? "s64" : dtype_name(tensor->dtype);
}

const char *graph_text(const struct graph_node *node, const char *name, const char *otherwise) {
    const char *text = json_string_value(json_object_get(node->attributes, name));
    return text ? text : otherwise;
}

bool graph_has(const struct graph_node *node, const char *name, const char *value) {
    return strcasecmp(graph_text(node, name, ""), value) == 0;
}

bool graph_flag(const struct graph_node *node, const char *name, bool otherwise) {
    return graph_number(node, name, otherwise) != 0;
}

double graph_number(const struct graph_node *node, const char *name, double otherwise) {
    const json_t *value = json_object_get(node->attributes, name);
    return json_is_number(value)    ? json_number_value(value)
           : json_is_boolean(value) ? json_is_true(value)
                                    : otherwise;
}

struct shape graph_list(const struct graph_node *node, const char *name) {
    const json_t *list = json_object_get(node->attributes, name);
    struct shape shape = {0};
    if (json_is_integer(list))
        shape_append(&shape, json_integer_value(list));
    for (size_t i = 0; i < json_array_size(list) && i < MAX_RANK; i++)
        shape_append(&shape, json_integer_value(json_array_get(list, i)));
    return shape;
}

void graph_set_list(struct graph_node *node, const char *name, const struct shape *list) {
    json_t *values = json_array();
    for (int i = 0; i < list->rank; i++)
        json_array_append_new(values, json_integer(list->dims[i]));
    json_object_set_new(node->attributes, name, values);
}

struct graph_quantization graph_quantization(const struct graph_node *node, int64_t channel) {
    const json_t *scales = json_object_get(node->attributes, "scales");
    const json_t *zero_points = json_object_get(node->attributes, "zps");
    return (struct graph_quantization){
        (double)(float)json_number_value(json_array_get(scales, (size_t)channel)),
        json_number_value(json_array_get(zero_points, (size_t)channel))};
}

int64_t graph_scale_count(const struct graph_node *node) {
    return (int64_t)json_array_size(json_object_get(node->attributes, "scales"));
}

const struct graph_node *graph_dequantizer(const struct graph *graph, const struct graph_node *node,
                                           int port) {
    const int producer = graph_input(graph, node, port)->producer;
    return producer >= 0 && graph_is(&graph->nodes[producer], "Dequantize")
               ? &graph->nodes[producer]
               : NULL;
}
