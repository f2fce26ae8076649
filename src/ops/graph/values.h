// A graph's reference: its nodes run one by one through their ops' references, and each result
// carries how far a right kernel may be from it.
#pragma once

#include "ops/graph/node_values.h"
#include "ref/references.h"

// The ports of a graph. A tensor's index is its place in the graph.
#define PORT_INPUT "input"
#define PORT_OUTPUT "output"

// Adds the reference of every output, from the graph's inputs among the operands. False if there is
// no memory.
bool graph_values_reference(const struct graph *graph, const struct operands *operands,
                            struct references *references);

// The same with a mistake in one node.
bool graph_values_mistaken(const struct graph *graph, const struct operands *operands,
                           struct node_mistake wrong, struct references *references);

// The most memory that either holds at one time, beside the operands.
double graph_values_bytes(const struct problem *problem, const struct graph *graph);
