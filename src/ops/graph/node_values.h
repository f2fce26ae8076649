// One node of a graph's reference: its op's own reference, and the errors that its inputs bring.
#pragma once

#include "graph/graph.h"
#include "ref/bounded.h"
#include "ref/operands.h"

// A mistake that a graph's reference makes on purpose, for a diagnosis.
struct node_mistake {
    const struct graph_node *node; // NULL for none
    int mistake;                   // among those of its op, or LOSES_LAST_TERM
};

// Of each sum of a MatMul.
enum { LOSES_LAST_TERM = -1 };

struct evaluation {
    const struct graph *graph;
    const struct operands *operands; // of the whole case
    struct node_mistake wrong;
    // By the tensors' places.
    struct bounded values[MOST_GRAPH_TENSORS];
    int signers[MOST_GRAPH_TENSORS]; // the input whose random signs a tensor's errors have, or -1
};

// Gives the node's outputs their values, before any rounding to their types. False if there is no
// memory.
bool node_values_compute(struct evaluation *evaluation, const struct graph_node *node);

// The memory that this holds for a while, beside the node's inputs and outputs.
double node_values_bytes(const struct graph *graph, const struct graph_node *node,
                         bool narrows_factors);
