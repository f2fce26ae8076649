// From a graph's nodes to the problems of real ops.
#pragma once

#include "graph/node_problem.h"

// Checks a node whose inputs have their shapes, and gives its outputs theirs or checks those too.
// A node without a reference sets the graph's `unsupported`.
bool nodes_settle(struct graph *graph, const struct graph_node *node, struct error *error);

// The problem of a node that has passed that. If it has a `lack`, it has nothing else. Release it
// with node_problem_free. Not for parallel code.
struct node_problem *nodes_problem(const struct graph *graph, const struct graph_node *node)
    __attribute__((returns_nonnull));
