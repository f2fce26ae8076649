// The kinds of op and the attributes that came to the Graph API in the course of oneDNN 3.
#pragma once

#include "backend/onednn/device.h"
#include "graph/graph.h"

// Whether the library's version knows the node. If not, the case is skipped. This is asked
// beforehand, since an older library takes a kind that it does not know, and may crash on it later.
bool graph_versions_have(const struct device *device, const struct graph_node *node,
                         struct outcome *outcome);
