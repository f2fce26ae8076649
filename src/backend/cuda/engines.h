// cuDNN's engines for one graph of operations, in the order that its heuristics give them.
#pragma once

#include "backend/cuda/operations.h"
#include "backend/cuda/plan.h"

// What an engine must be like.
struct engine_demands {
    unsigned forbidden_notes; // bits by cudnnBackendNumericalNote_t
    // The graph has only engines that are compiled at run time. For a model, which cannot load
    // their code, it is enough that they compile.
    bool needs_compiler;
};

#define NOTE(name) (1U << CUDNN_NUMERICAL_NOTE_##name)

struct engines;

// Makes room for a graph, which the caller fills before it starts the engines.
struct engines *engines_open(const struct device *device);
struct operations *engines_operations(struct engines *engines);

// It then stands before the first engine.
void engines_start(struct engines *engines, struct engine_demands demands);

// Moves to the next engine that takes the graph, and gives the plan its name, workspace and tensor
// cores. The name ends in the types of the route's source and result. `has_built` becomes true
// unless the case's filter passes over that name. The plan also gets the first fault.
bool engines_next(struct engines *engines, struct plan *plan, bool *has_built);

// Gives the current engine the plan's memory.
bool engines_attach(struct engines *engines, const struct plan *plan, struct outcome *outcome);
cudnnStatus_t engines_queue(const struct engines *engines);
void engines_close(struct engines *engines);
