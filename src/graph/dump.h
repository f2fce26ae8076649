// oneDNN's graph dump format.
#pragma once

#include "graph/graph.h"

// Adds the ops of a file. A process reads each file once, and keeps what it has read.
bool dump_read(const char *path, struct graph *graph, struct error *error);

// Drops what has been kept, so that a file which has changed is read again.
void dump_forget(void);
