// The data that a node's op would choose for a case of its own.
#pragma once

#include "data/datagen.h"
#include "graph/graph.h"

// Replaces the rules of the node's inputs with that, if they are inputs of the graph that only this
// node reads, and later nodes have no say in their range.
void own_data_choose(const struct datagen *datagen, const struct graph_node *node);
