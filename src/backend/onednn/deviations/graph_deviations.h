// Recognises the known bugs of oneDNN Graph's pooling fusions.
#pragma once

#include "backend/backend.h"
#include "graph/graph.h"

const char *graph_deviations_find(const struct symptoms *symptoms);

// The same for the bugs that one node brings with it, whatever it is fused with.
const char *node_deviations_find(const struct symptoms *symptoms, const struct graph *graph,
                                 const struct graph_node *node);
