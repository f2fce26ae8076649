#include "backend/onednn/runtime.h"

#include <string.h>

#include "backend/onednn/threadpool.h"
#include "base/file.h"
#include "base/openmp.h"

static enum threading_kind kind_of(unsigned runtime) {
    switch (runtime) {
    case DNNL_RUNTIME_OMP: return THREADING_OPENMP;
    case DNNL_RUNTIME_THREADPOOL: return THREADING_POOL;
    case DNNL_RUNTIME_TBB: return THREADING_TBB;
    case DNNL_RUNTIME_SYCL: return THREADING_SYCL;
    case DNNL_RUNTIME_SEQ: return THREADING_SEQUENTIAL;
    default: return THREADING_OTHER;
    }
}

// PyTorch and conda put a libgomp.so.1 beside the library, but the loader keeps the first of that
// name, which is dnnprobe's. That stays if the user has made it another vendor's, or if the
// library's is too old for dnnprobe's own code.
static void find_bundled_openmp(const char *library, struct threading *threading) {
    char own[PATH_SIZE];
    struct text beside = {0};
    openmp_path(own, sizeof own);
    if (strcmp(openmp_vendor(), "GNU") == 0 && file_find_beside(library, "libgomp.so.1", &beside) &&
        !file_is_same(own, beside.data) && object_file_imports(library, "GOMP_parallel") &&
        object_file_has_bytes(beside.data, "omp_pause_resource_all"))
        text_copy(threading->bundled_openmp, sizeof threading->bundled_openmp, beside.data);
    text_free(&beside);
}

bool runtime_start(const struct api *api, const struct environment *environment,
                   struct device_info *info, struct error *error) {
    struct threading threading = {kind_of(api->version()->cpu_runtime)};
    if (threading.kind == THREADING_OPENMP && environment->library[0])
        find_bundled_openmp(info->library_path, &threading);
    if (threading.kind == THREADING_POOL && environment->engine.kind == ENGINE_CPU)
        threadpool_start(api, &threading);
    return threading_start(&threading, environment, info, error);
}
