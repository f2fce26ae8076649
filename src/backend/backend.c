#include "backend/backend.h"

extern const struct backend onednn_backend, onednn_graph_backend;

static const struct backend *const backends[] = {
    [ENGINE_CPU] = &onednn_backend,
    [ENGINE_GPU] = &onednn_backend,
};

const struct backend *backend_for(const struct environment *environment) {
    return backends[environment->engine.kind == ENGINE_CPU ? ENGINE_CPU : ENGINE_GPU];
}

const struct backend *backend_for_problem(const struct problem *problem) {
    return problem_is_graph(problem) ? &onednn_graph_backend
                                     : backend_for(&problem->settings.environment);
}
