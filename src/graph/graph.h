// A graph of ops in the terms of oneDNN Graph: any DAG, with attributes by their names.
#pragma once

#include <jansson.h>
#include <string.h>

#include "graph/catalog.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

enum {
    MOST_NODES = 256,
    MOST_NODE_INPUTS = 64, // of a Concat
    MOST_NODE_OUTPUTS = 8,
    MOST_GRAPH_TENSORS = 4 * MOST_NODES
};

struct graph_tensor {
    int64_t id;
    char name[32];
    enum dtype dtype;
    bool is_boolean;      // its dtype is then u8, and each element is 0 or 1
    bool is_s64;          // its dtype is then s32, two for each element, the lower half first
    struct shape shape;   // rank 0 for a scalar
    struct shape strides; // rank 0 for row-major
    bool has_shape;       // as it was declared; otherwise it has to be inferred
    bool is_constant, is_host_scalar, is_output;
    int producer; // a node, or -1 for an input of the graph
    int consumers;
};

struct graph_node {
    int64_t id;
    const struct graph_op *op;
    json_t *attributes; // numbers, truth values, strings and lists
    int input_count, output_count;
    int inputs[MOST_NODE_INPUTS]; // places among the tensors
    union {
        int outputs[MOST_NODE_OUTPUTS];
        int output; // the first
    };
};

struct graph {
    int node_count, tensor_count;
    struct graph_node nodes[MOST_NODES]; // once settled, each after those that it reads from
    struct graph_tensor tensors[MOST_GRAPH_TENSORS];
    char fpmath[16]; // as a file states it, or empty
    bool fpmath_applies_to_integers;
    char unsupported[200]; // why dnnprobe cannot check it
    bool cannot_run;       // nor hand it to the library; the rest is then incomplete
    char warning[300];
};

struct graph *graph_new(void) __attribute__((returns_nonnull));
struct graph *graph_copy(const struct graph *graph) __attribute__((returns_nonnull));
void graph_free(struct graph *graph);

// Gives the graph a reason why it cannot be checked, or cannot even be run. The gravest stays.
void graph_lacks(struct graph *graph, bool cannot_run, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// The same for a kind that is not in the catalog.
void graph_lacks_kind(struct graph *graph, const char *kind);

// Checks a node whose inputs have their shapes, and gives its outputs theirs. The ops know how.
typedef bool graph_settler(struct graph *graph, const struct graph_node *node, struct error *error);

// The place of the tensor with this id, or -1.
int graph_find_tensor(const struct graph *graph, int64_t id);

// The caller sees to it that there is room. Both return a place.
int graph_add_tensor(struct graph *graph, int64_t id, enum dtype dtype);
int graph_add_node(struct graph *graph, int64_t id, const struct graph_op *op, json_t *attributes,
                   const int *inputs, int input_count, int output);

// Gives a node a further output.
void graph_add_output(struct graph *graph, int node, int output);

// A tensor's type by its name in a file, which may also be boolean or s64.
bool graph_parse_type(const char *text, struct graph_tensor *tensor, struct error *error);
const char *graph_type_name(const struct graph_tensor *tensor);

// A node's attributes. Those that are not there are `otherwise`, or a list of rank 0.
const char *graph_text(const struct graph_node *node, const char *name, const char *otherwise);
double graph_number(const struct graph_node *node, const char *name, double otherwise);
bool graph_flag(const struct graph_node *node, const char *name, bool otherwise);
struct shape graph_list(const struct graph_node *node, const char *name);

void graph_set_list(struct graph_node *node, const char *name, const struct shape *list);

// Whether the node states this word for the attribute.
bool graph_has(const struct graph_node *node, const char *name, const char *value);

static inline bool graph_is(const struct graph_node *node, const char *kind) {
    return strcmp(node->op->kind, kind) == 0;
}

// Whether a problem of the op with this name computes the node.
static inline bool graph_is_of(const struct graph_node *node, const char *op) {
    return node->op->op && strcmp(node->op->op, op) == 0;
}

// Whether each of its results comes from one element of each input.
static inline bool graph_is_elementwise(const struct graph_node *node) {
    return graph_is_of(node, "eltwise") || graph_is_of(node, "binary") ||
           graph_is_of(node, "reorder");
}

// What a Quantize or Dequantize has for a channel. Both are 0 where the node has none.
struct graph_quantization {
    double scale, zero_point;
};
struct graph_quantization graph_quantization(const struct graph_node *node, int64_t channel);

// How many scales the node has.
int64_t graph_scale_count(const struct graph_node *node);

// The Dequantize that makes one of the node's inputs, or NULL.
const struct graph_node *graph_dequantizer(const struct graph *graph, const struct graph_node *node,
                                           int port);

static inline const struct graph_tensor *graph_input(const struct graph *graph,
                                                     const struct graph_node *node, int port) {
    return &graph->tensors[node->inputs[port]];
}
