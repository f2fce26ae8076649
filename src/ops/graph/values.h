// A graph's reference: its ops run one by one in f64, and each result carries how far a right
// kernel may be from it.
#pragma once

#include "graph/graph.h"
#include "ref/references.h"

// The ports of a graph. A tensor's index is its place in the graph.
#define PORT_INPUT "input"
#define PORT_OUTPUT "output"

// Adds the reference of every output, from the graph's inputs among the operands. False if there is
// no memory.
bool graph_values_reference(const struct graph *graph, const struct operands *operands,
                            struct references *references);

// The most memory that this holds at one time, beside the operands.
double graph_values_bytes(const struct graph *graph);
