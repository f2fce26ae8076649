#include "graph/dump.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/json_extent.h"

// The producer of an op's output until the op is a node.
enum { SOME_OP = -2 };

enum { LARGEST_FILE = 16 * 1000 * 1000, MOST_VALUES = 200000, MOST_KEPT_BYTES = 8 * 1000 * 1000 };

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int64_t id_of(const json_t *object) {
    return json_integer_value(json_object_get(object, "id"));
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
            strcasecmp(text_of(object, "dtype"), graph_type_name(known)) != 0)
            text_format(graph->warning, sizeof graph->warning,
                        "tensor %" PRId64 " is %s, but is also read as %.20s; the first holds",
                        known->id, graph_type_name(known), text_of(object, "dtype"));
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
    if (!*text_of(object, "dtype"))
        return FAIL(error, "tensor %lld has no \"dtype\"", json_integer_value(id));
    *place = graph_add_tensor(graph, json_integer_value(id), DTYPE_UNDEF);
    struct graph_tensor *tensor = &graph->tensors[*place];
    if (!graph_parse_type(text_of(object, "dtype"), tensor, error))
        return FAIL_IN(error, "tensor %" PRId64, tensor->id);
    if (tensor->dtype == DTYPE_UNDEF)
        graph_lacks(graph, true, "there is no reference for tensors of undef");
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
    // The dump of a partitioned graph says where each op went.
    json_object_del(attributes, "backend");
    json_object_del(attributes, "partition_id");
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

// An op of an unknown kind is kept by its first inputs and outputs, for the search for cycles.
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
    if (!catalog_is_known(known))
        graph_lacks_kind(graph, kind);
    else if (!json_array_size(outputs) || json_array_size(outputs) > MOST_NODE_OUTPUTS ||
             json_array_size(inputs) > MOST_NODE_INPUTS)
        return FAIL(error, "it has %zu inputs and %zu outputs", json_array_size(inputs),
                    json_array_size(outputs));
    for (size_t i = 0; i < json_array_size(outputs) && i < MOST_NODE_OUTPUTS; i++) {
        const int output = graph_find_tensor(graph, id_of(json_array_get(outputs, i)));
        if (i)
            graph_add_output(graph, graph->node_count - 1, output);
        else
            graph_add_node(graph, id, known, read_attributes(op), places, count, output);
    }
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

// benchdnn reads no lists of ports, and those of its own files with these ops are out of date.
static bool may_have_stale_ports(const struct graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        if (graph_is_of(&graph->nodes[i], "softmax") || graph_is_of(&graph->nodes[i], "lnorm"))
            return true;
    }
    return false;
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
    graph->fpmath_applies_to_integers =
        strcmp(text_of(root, "fpmath_mode_apply_to_int"), "true") == 0;
    if (graph->cannot_run)
        return true;
    if (!check_ports(root, graph, error)) {
        if (!may_have_stale_ports(graph))
            return false;
        text_format(graph->warning, sizeof graph->warning,
                    "%.200s; the lists of ports are passed over", error->message);
    }
    return graph->node_count || FAIL(error, "it has no op that computes anything");
}

// The files that this process has read, by their paths, and their size in all.
static json_t *kept_files;
static size_t kept_bytes;

void dump_forget(void) {
    json_decref(kept_files);
    kept_files = NULL;
    kept_bytes = 0;
}

static const json_t *load(const char *path, struct error *error) {
    json_t *root = json_object_get(kept_files, path);
    if (root)
        return root;
    struct text contents = {0};
    json_error_t problem;
    const bool is_read = file_can_be_reread(path, error) &&
                         file_read_text(path, LARGEST_FILE, &contents, error) &&
                         json_extent_check(text_string(&contents), MOST_VALUES, error);
    root = is_read ? json_loads(text_string(&contents), JSON_REJECT_DUPLICATES, &problem) : NULL;
    if (is_read && !root)
        error_set(error, "line %d: this is not valid JSON: %s", problem.line, problem.text);
    if (root) {
        if (kept_bytes + contents.length > MOST_KEPT_BYTES)
            dump_forget();
        kept_files = kept_files ? kept_files : json_object();
        kept_bytes += contents.length;
        json_object_set_new_nocheck(kept_files, path, root);
    }
    text_free(&contents);
    return root;
}

bool dump_read(const char *path, struct graph *graph, struct error *error) {
    const json_t *root = load(path, error);
    return root && read_root(root, graph, error);
}
