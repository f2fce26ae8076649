#include "backend/backend.h"

extern const struct backend onednn_backend;

static const struct backend *const backends[] = {
    [ENGINE_CPU] = &onednn_backend,
    [ENGINE_GPU] = &onednn_backend,
};

const struct backend *backend_for(const struct environment *environment) {
    return backends[environment->engine];
}
