// The outputs of nodes that no op's reference has.
#pragma once

#include "graph/node_problem.h"
#include "ref/bounded.h"

// Fills the node's output with this number. `values` are the graph's tensors, by place, and hold
// the node's other outputs already.
void formulas_compute(const struct node_problem *work, int output, struct bounded *values);
