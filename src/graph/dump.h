// oneDNN's graph dump format.
#pragma once

#include "graph/graph.h"

// Adds the ops of a file. One that has no reference sets the graph's `unsupported`.
bool dump_read(const char *path, struct graph *graph, struct error *error);
