#include "backend/backend.h"

#include <stdio.h>

#include "backend/module.h"
#include "backend/plugin/gpu.h"
#include "backend/threading/tbb.h"
#include "backend/threading/threading.h"
#include "ops/norm/norm.h"
#include "ops/sdpa/sdpa.h"

extern const struct backend onednn_backend, onednn_graph_backend, plugin_backend;

static bool open_on(const struct backend *backend, const struct environment *environment,
                    struct opening *opening, struct error *error) {
    opening->backend = backend;
    opening->device = backend->open(environment, &opening->info, error);
    return opening->device;
}

static bool open_cuda(const struct environment *environment, struct opening *opening,
                      struct error *error) {
    const struct module *module = module_load_cuda(error);
    return module && open_on(module->backend, environment, opening, error);
}

bool backend_open(const struct environment *environment, struct opening *opening,
                  struct error *error) {
    const enum engine_kind kind = environment->engine.kind;
    *opening = (struct opening){0};
    if (environment->plugin[0])
        return open_on(kind == ENGINE_CPU ? &plugin_backend : plugin_gpu_backend(), environment,
                       opening, error) &&
               threading_start(
                   &(struct threading){tbb_is_loaded() ? THREADING_TBB : THREADING_OPENMP},
                   environment, &opening->info, error);
    if (kind == ENGINE_CUDA || environment->gpu_model)
        return open_cuda(environment, opening, error);
    if (open_on(&onednn_backend, environment, opening, error))
        return true;
    if (kind == ENGINE_CPU || opening->info.gpu_count)
        return false;

    const struct error onednn = *error;
    const bool is_named_in_vain = environment->library[0] && !opening->info.library_version[0];
    if (open_cuda(environment, opening, error)) {
        if (is_named_in_vain)
            fprintf(stderr, "dnnprobe: warning: --lib cannot be loaded, so CUDA is tested\n");
        return true;
    }
    const struct error cuda = *error;
    return FAIL(error, "no GPU: %s, and %s", onednn.message, cuda.message);
}

bool backend_uses_graph(const struct problem *problem) {
    return problem_is_graph(problem) || problem->op == &sdpa_op;
}

bool backend_spins(const struct problem *problem) {
    return problem->op == &bnorm_op;
}

const struct backend *backend_for_problem(const struct opening *opening,
                                          const struct problem *problem) {
    const bool is_onednn_graph = backend_uses_graph(problem) && opening->backend == &onednn_backend;
    return tbb_enclose_backend(is_onednn_graph ? &onednn_graph_backend : opening->backend);
}

bool backend_check_settings(const struct settings *settings, struct error *error) {
    if (settings->environment.gpu_model && settings->environment.engine.kind == ENGINE_CPU)
        return FAIL(error, "--gpu-model needs --engine=cuda");
    return !settings->environment.gpu_model || settings->mode == MODE_INITIALIZE ||
           settings->mode == MODE_LIST ||
           FAIL(error, "--gpu-model finds kernels but cannot run them, so it needs --mode=I");
}

const char *backend_known_deviation(const struct symptoms *symptoms) {
    const struct environment *environment = &symptoms->problem->settings.environment;
    return environment->engine.kind == ENGINE_CPU && !environment->plugin[0]
               ? onednn_backend.known_deviation(symptoms)
               : NULL;
}
