// Which errors in a graph of generated data are independent, so that their variances add up.
//
// A sum of products gives its errors the random signs of its weights. `signers` has for each
// tensor, by its place, the input whose signs its errors have, or -1.
#pragma once

#include "graph/node_problem.h"
#include "ref/propagation.h"

// Sets `cancels` for a sum of products, and the signer of its result.
void correlation_of_factors(const struct node_problem *work, struct propagation *propagation,
                            int *signers);

// Whether the terms of the node's own sums repeat, so that their roundings may all go one way. For
// a sum of products, `cancels` must be set.
bool correlation_repeats_terms(const struct node_problem *work,
                               const struct propagation *propagation);

// An element-wise node with one computed input passes that one's signer on.
void correlation_pass_on(const struct graph *graph, const struct graph_node *node, int *signers);

// Whether the node has two inputs whose errors are not correlated.
bool correlation_is_none(const struct graph *graph, const struct graph_node *node,
                         const int *signers);
