// Which attributes an op may and must have, and of what types.
#pragma once

#include "graph/graph.h"

bool attributes_check(const struct graph_node *node, struct error *error);

// Whether the attribute of this name holds a list, even of one value.
bool attributes_is_list(const char *name);
