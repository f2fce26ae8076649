#include "graph/dump.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/json_extent.h"

// The producer of an op's output until the op is a node, and for good if it is not the first.
enum { SOME_OP = -2 };

enum { LARGEST_FILE = 16 * 1000 * 1000, MOST_VALUES = 200000 };

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int64_t id_of(const json_t *object) {
    return json_integer_value(json_object_get(object, "id"));
}

static void lack(struct graph *graph, const char *what, const char *name) {
    if (!graph->unsupported[0])
        text_format(graph->unsupported, sizeof graph->unsupported, "%s%.100s", what, name);
}

// False if the list is missing, too long, or has a size that is unknown.
static bool read_sizes(const json_t *list, int64_t least, struct shape *shape) {
    *shape = (struct shape){0};
    bool ok = json_is_array(list) && json_array_size(list) <= MAX_RANK;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        ok = json_is_integer(json_array_get(list, i)) &&
             json_integer_value(json_array_get(list, i)) >= least;
        shape_append(shape, json_integer_value(json_array_get(list, i)));
    }
    if (!ok)
        *shape = (struct shape){0};
    return ok;
}

// A tensor is stated again by each op that reads it. Its first statement holds.
static bool read_tensor(const json_t *object, struct graph *graph, int *place,
                        struct error *error) {
    const json_t *id = json_object_get(object, "id");
    struct shape shape;
    if (!json_is_integer(id) || json_integer_value(id) < 0)
        return FAIL(error, "a tensor has no \"id\"");
    if (json_array_size(json_object_get(object, "shape")) > MAX_RANK)
        return FAIL(error, "tensor %lld has more than %d dimensions", json_integer_value(id),
                    MAX_RANK);
    const bool has_shape = read_sizes(json_object_get(object, "shape"), 0, &shape);
    *place = graph_find_tensor(graph, json_integer_value(id));
    if (*place >= 0) {
        const struct graph_tensor *known = &graph->tensors[*place];
        if (known->dtype && *text_of(object, "dtype") &&
            strcasecmp(text_of(object, "dtype"), dtype_name(known->dtype)) != 0)
            text_format(graph->warning, sizeof graph->warning,
                        "tensor %" PRId64 " is %s, but is also read as %.20s; the first holds",
                        known->id, dtype_name(known->dtype), text_of(object, "dtype"));
        if (!has_shape || !known->has_shape || shape_equal(&shape, &known->shape))
            return true;
        error_set(error, "tensor %" PRId64 " is %s, but is also read as %s", known->id,
                  shape_text(&known->shape).text, shape_text(&shape).text);
        text_format(graph->warning, sizeof graph->warning,
                    "%.200s; the shape that its producer gives it holds", error->message);
        return known->producer != -1;
    }
    if (graph->tensor_count == MOST_GRAPH_TENSORS)
        return FAIL(error, "a graph may have at most %d tensors", MOST_GRAPH_TENSORS);
    enum dtype dtype = DTYPE_UNDEF;
    if (!*text_of(object, "dtype"))
        return FAIL(error, "tensor %lld has no \"dtype\"", json_integer_value(id));
    if (strcmp(text_of(object, "dtype"), "boolean") != 0 &&
        strcmp(text_of(object, "dtype"), "s64") != 0 &&
        !dtype_parse(text_of(object, "dtype"), &dtype, error))
        return FAIL_IN(error, "tensor %lld", json_integer_value(id));
    if (dtype == DTYPE_UNDEF)
        lack(graph, "there is no reference for tensors of ", text_of(object, "dtype"));
    *place = graph_add_tensor(graph, json_integer_value(id), dtype);
    struct graph_tensor *tensor = &graph->tensors[*place];
    tensor->shape = shape;
    tensor->has_shape = has_shape;
    tensor->is_constant = strcmp(text_of(object, "property_type"), "constant") == 0;
    tensor->is_host_scalar = strcmp(text_of(object, "property_type"), "host_scalar") == 0;
    if (strcmp(text_of(object, "layout_type"), "strided") == 0)
        read_sizes(json_object_get(object, "stride"), 0, &tensor->strides);
    return true;
}

static json_t *read_attributes(const json_t *op) {
    json_t *attributes = json_object();
    const char *name = NULL;
    json_t *attribute = NULL;
    json_object_foreach(json_object_get(op, "attrs"), name, attribute) {
        json_t *value = json_object_get(attribute, "value");
        if (strcmp(text_of(attribute, "type"), "bool") == 0)
            json_object_set_new(attributes, name,
                                json_boolean(json_is_true(value) || json_integer_value(value)));
        else if (value)
            json_object_set(attributes, name, value);
    }
    return attributes;
}

// Outputs are read first, so that a producer's word on a tensor comes before any reader's.
static bool read_outputs(const json_t *op, struct graph *graph, struct error *error) {
    const json_t *outputs = json_object_get(op, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const int known = graph->tensor_count;
        int place = 0;
        if (!read_tensor(json_array_get(outputs, i), graph, &place, error))
            return false;
        if (place < known)
            return FAIL(error, "tensor %" PRId64 " is made by another op too",
                        graph->tensors[place].id);
        graph->tensors[place].producer = SOME_OP;
    }
    return true;
}

// An op of an unknown kind is kept by its first inputs and output, for the search for cycles.
static bool read_op(const json_t *op, struct graph *graph, struct error *error) {
    const char *kind = text_of(op, "kind");
    const struct graph_op *known = catalog_find(kind);
    const json_t *inputs = json_object_get(op, "inputs");
    const json_t *outputs = json_object_get(op, "outputs");
    const int64_t id = id_of(op);
    int places[MOST_NODE_INPUTS + 1] = {0};
    int count = 0;
    if (!*kind || !json_is_integer(json_object_get(op, "id")) || id < 0 || !json_is_array(inputs))
        return FAIL(error, "it needs an \"id\", a \"kind\" and \"inputs\"");
    for (int i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].id == id)
            return FAIL(error, "another op has the same id");
    }
    for (size_t i = 0; i < json_array_size(inputs); i++, count += count < MOST_NODE_INPUTS) {
        if (!read_tensor(json_array_get(inputs, i), graph, &places[count], error))
            return false;
    }
    const bool is_end = strcmp(kind, "End") == 0;
    if (is_end && count == 1 && !json_array_size(outputs)) {
        graph->tensors[places[0]].is_output = true;
        return true;
    }
    if (is_end)
        return FAIL(error, "an End has one input and no output");
    if (known->class == CLASS_UNKNOWN)
        lack(graph, "there is no reference for the graph op ", kind);
    else if (json_array_size(outputs) != 1 || json_array_size(inputs) > MOST_NODE_INPUTS)
        return FAIL(error, "it has %zu inputs and %zu outputs", json_array_size(inputs),
                    json_array_size(outputs));
    if (json_array_size(outputs))
        graph_add_node(graph, id, known, read_attributes(op), places, count,
                       graph_find_tensor(graph, id_of(json_array_get(outputs, 0))));
    return true;
}

static bool lists(const json_t *ports, int64_t id) {
    for (size_t i = 0; i < json_array_size(ports); i++) {
        if (json_integer_value(json_array_get(ports, i)) == id)
            return true;
    }
    return false;
}

static bool check_ports(const json_t *root, struct graph *graph, struct error *error) {
    const json_t *inputs = json_object_get(root, "input_ports");
    const json_t *outputs = json_object_get(root, "output_ports");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const int place = graph_find_tensor(graph, json_integer_value(json_array_get(outputs, i)));
        if (place < 0 || graph->tensors[place].producer == -1)
            return FAIL(error, "tensor %lld is dangling: it is an output port, but no op makes it",
                        json_integer_value(json_array_get(outputs, i)));
        graph->tensors[place].is_output = true;
    }
    for (const struct graph_tensor *tensor = graph->tensors;
         tensor < graph->tensors + graph->tensor_count; tensor++) {
        if (tensor->producer == -1 &&
            ((json_array_size(inputs) && !lists(inputs, tensor->id)) || tensor->is_output))
            return FAIL(error,
                        "tensor %" PRId64 " is dangling: no op makes it, and it is no input port",
                        tensor->id);
    }
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        if (graph_find_tensor(graph, json_integer_value(json_array_get(inputs, i))) < 0)
            return FAIL(error, "tensor %lld is dangling: it is an input port, but no op reads it",
                        json_integer_value(json_array_get(inputs, i)));
    }
    return true;
}

static bool read_each(const json_t *ops,
                      bool (*read)(const json_t *op, struct graph *graph, struct error *error),
                      struct graph *graph, struct error *error) {
    for (size_t i = 0; i < json_array_size(ops); i++) {
        const json_t *op = json_array_get(ops, i);
        if (!read(op, graph, error))
            return FAIL_IN(error, "op %" PRId64 " (%.100s)", id_of(op), text_of(op, "kind"));
    }
    return true;
}

static bool read_root(const json_t *root, struct graph *graph, struct error *error) {
    const json_t *ops = json_object_get(root, "graph");
    if (!json_array_size(ops))
        return FAIL(error, "it has no \"graph\" with ops in it");
    if (json_array_size(ops) > MOST_NODES)
        return FAIL(error, "a graph may have at most %d ops", MOST_NODES);
    if (!read_each(ops, read_outputs, graph, error) || !read_each(ops, read_op, graph, error))
        return false;
    text_copy(graph->fpmath, sizeof graph->fpmath, text_of(root, "fpmath_mode"));
    // Some of oneDNN's own files for other ops list ports that they no longer have.
    return graph->unsupported[0] ||
           (check_ports(root, graph, error) &&
            (graph->node_count || FAIL(error, "it has no op that computes anything")));
}

bool dump_read(const char *path, struct graph *graph, struct error *error) {
    struct text contents = {0};
    json_error_t problem;
    bool ok = file_can_be_reread(path, error) &&
              file_read_text(path, LARGEST_FILE, &contents, error) &&
              json_extent_check(text_string(&contents), MOST_VALUES, error);
    json_t *root = ok ? json_loads(text_string(&contents), JSON_REJECT_DUPLICATES, &problem) : NULL;
    if (ok && !root)
        ok = FAIL(error, "line %d: this is not valid JSON: %s", problem.line, problem.text);
    ok = ok && read_root(root, graph, error);
    json_decref(root);
    text_free(&contents);
    return ok;
}
