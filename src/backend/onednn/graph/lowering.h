// A problem as a graph for the library, and where each input and output of that graph comes from.
#pragma once

#include "graph/graph.h"
#include "problem/outcome.h"
#include "problem/signature.h"
#include "tensor/layout.h"

// An input of the graph that holds one fixed number, and that no argument stands for.
struct literal {
    int tensor;
    double value;
};

struct lowering {
    const struct graph *graph;
    struct graph *own_graph; // the same, unless the signature owns it
    int *tensors; // for each argument of the signature; -1 for one that the graph does not use
    struct literal literals[8];
    int literal_count;
    struct fpmath fpmath;
    bool fuses;
    char conversion[160]; // why the graph has an op that converts a type; empty if it has none
};

// Needs no library. Release it with lowering_free, even after a failure.
bool lowering_make(struct lowering *lowering, const struct problem *problem,
                   const struct signature *signature, struct outcome *outcome);
void lowering_free(struct lowering *lowering);

// An argument with its strides or its plain tag. One that may have any layout is row-major.
struct layout lowering_layout(const struct argument *argument);
