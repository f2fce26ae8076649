// --chain: a pooling and the ops around it, on one line.
#pragma once

#include "graph/graph.h"
#include "problem/problem.h"

// Adds the nodes of the problem's chain, on the tensor and the window of its descriptor.
bool notation_build(const struct problem *problem, graph_settler *settler, struct graph *graph,
                    struct error *error);
