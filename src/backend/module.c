#include "backend/module.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

#define QUOTED(name) #name
#define NAME_OF(symbol) QUOTED(symbol)

static bool find_file(const char *name, struct text *path) {
    char installed[PATH_SIZE];
    text_format(installed, sizeof installed, MODULE_FOLDER "/%s", name);
    return file_find_beside_program(name, path) || file_find_beside_program(installed, path);
}

static bool locate(struct text *path) {
    const char *named = getenv("DNNPROBE_CUDA_MODULE");
    if (named && *named) {
        text_add(path, named);
        return true;
    }
    return find_file(CUDA_MODULE, path);
}

const struct module *module_load_cuda(struct error *error) {
    struct text path = {0};
    const bool found = locate(&path);
    void *handle = found ? dlopen(path.data, RTLD_NOW | RTLD_LOCAL) : NULL;
    const struct module *module = handle ? dlsym(handle, NAME_OF(MODULE_SYMBOL)) : NULL;
    const bool fits = module && strcmp(module->version, DNNPROBE_VERSION) == 0 &&
                      module->shared_bytes == MODULE_SHARED_BYTES;
    if (!found)
        error_set(error, "this dnnprobe has no CUDA back end: %s", CUDA_ABSENCE);
    else if (!handle)
        error_set(error,
                  "the CUDA back end cannot be loaded: %s; NVIDIA's libraries are sought on "
                  "LD_LIBRARY_PATH, and scripts/cuda-library-path finds them",
                  dlerror());
    else if (!fits)
        error_set(error, "%s is not the CUDA back end of this dnnprobe", path.data);
    text_free(&path);
    return fits ? module : NULL;
}

bool module_find_function(const char *name, const char *needs, void *function,
                          struct error *error) {
    char file[64];
    char entry[64];
    struct text path = {0};
    text_format(file, sizeof file, "libdnnprobe_%s.so", name);
    text_format(entry, sizeof entry, "dnnprobe_%s_open", name);
    const bool found = find_file(file, &path);
    void *handle = found ? dlopen(path.data, RTLD_NOW | RTLD_LOCAL) : NULL;
    void *symbol = handle ? dlsym(handle, entry) : NULL;
    memcpy(function, &symbol, sizeof symbol);
    text_free(&path);
    if (!found)
        return FAIL(error, "this dnnprobe lacks %s, which is built only with %s", file, needs);
    return symbol || FAIL(error, "%s cannot be loaded: %s", file, dlerror());
}
