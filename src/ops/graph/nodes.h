// From a graph's nodes to the problems of real ops.
#pragma once

#include "graph/node_problem.h"

// The problem of a node of a settled graph that has a reference. Release it with node_problem_free.
// Not for parallel code.
struct node_problem *nodes_problem(const struct graph *graph, const struct graph_node *node)
    __attribute__((returns_nonnull));
