#include "backend/onednn/loading/sycl_driver.h"

#include <limits.h>

#include "base/file.h"

bool sycl_driver_check(const struct api *api, struct error *error) {
    if (api->version()->cpu_runtime != DNNL_RUNTIME_SYCL || api->engine_get_count(dnnl_cpu))
        return true;
    char library[PATH_MAX];
    struct text driver = {0};
    struct text quoted = {0};
    api_path(api, library, sizeof library);
    const bool is_beside = file_find_beside(library, "libintelocl.so", &driver);
    words_quote(&quoted, is_beside ? driver.data : "FOLDER/libintelocl.so");
    error_set(error,
              "%s is a SYCL build, and finds no OpenCL driver for the CPU. %s OCL_ICD_FILENAMES=%s",
              library, is_beside ? "Set" : "Install Intel's (intel-opencl-rt on PyPI), and set",
              quoted.data);
    text_free(&driver);
    text_free(&quoted);
    return false;
}
