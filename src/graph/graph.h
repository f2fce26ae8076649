// A graph of ops in the terms of oneDNN Graph: any DAG, with attributes by their names.
#pragma once

#include <jansson.h>

#include "graph/catalog.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

enum { MOST_NODES = 256, MOST_NODE_INPUTS = 3, MOST_GRAPH_TENSORS = 4 * MOST_NODES };

struct graph_tensor {
    int64_t id;
    char name[32];
    enum dtype dtype;
    struct shape shape;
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
    int input_count;
    int inputs[MOST_NODE_INPUTS]; // places among the tensors
    int output;
};

struct graph {
    int node_count, tensor_count;
    struct graph_node nodes[MOST_NODES]; // once settled, each after those that it reads from
    struct graph_tensor tensors[MOST_GRAPH_TENSORS];
    char fpmath[16];       // as a file states it, or empty
    char unsupported[200]; // why dnnprobe cannot check it; the rest is then incomplete
    char warning[300];
};

struct graph *graph_new(void) __attribute__((returns_nonnull));
struct graph *graph_copy(const struct graph *graph) __attribute__((returns_nonnull));
void graph_free(struct graph *graph);

// The place of the tensor with this id, or -1.
int graph_find_tensor(const struct graph *graph, int64_t id);

// The caller sees to it that there is room. Both return a place.
int graph_add_tensor(struct graph *graph, int64_t id, enum dtype dtype);
int graph_add_node(struct graph *graph, int64_t id, const struct graph_op *op, json_t *attributes,
                   const int *inputs, int input_count, int output);

// A node's attributes. Those that are not there are `otherwise`, or a list of rank 0.
const char *graph_text(const struct graph_node *node, const char *name, const char *otherwise);
double graph_number(const struct graph_node *node, const char *name, double otherwise);
struct shape graph_list(const struct graph_node *node, const char *name);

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
