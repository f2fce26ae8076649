#include "backend/onednn/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "config.h"

struct symbol {
    const char *name;
    size_t offset;
    bool required;
};

#define REQUIRED(name) {"dnnl_" #name, offsetof(struct api, name), true},
#define OPTIONAL(name, ...) {"dnnl_" #name, offsetof(struct api, name), false},
static const struct symbol symbols[] = {API_REQUIRED(REQUIRED) API_OPTIONAL(OPTIONAL)};

// A bare name that is no file here is left to the dynamic loader's search.
static bool locate(const char *path, struct text *file, struct error *error) {
    static const char *const places[] = {"libdnnl.so.3",       "lib/libdnnl.so.3",
                                         "lib64/libdnnl.so.3", "src/libdnnl.so.3",
                                         "libdnnl.so",         "lib/libdnnl.so"};
    struct stat status;
    if (stat(path, &status) != 0) {
        text_add(file, path);
        return !strchr(path, '/') || FAIL(error, "cannot load %s: %s", path, strerror(errno));
    }
    if (!S_ISDIR(status.st_mode)) {
        text_printf(file, "%s%s", strchr(path, '/') ? "" : "./", path);
        return true;
    }
    for (int i = 0; i < COUNT_OF(places); i++) {
        text_clear(file);
        text_printf(file, "%s/%s", path, places[i]);
        if (stat(file->data, &status) == 0)
            return true;
    }
    return FAIL(error, "cannot load %s: the folder has no libdnnl.so, and no lib/libdnnl.so", path);
}

// Returns the name of a required function that the library lacks, or NULL.
static const char *fill_table(struct api *api) {
    const char *missing = NULL;
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        any_function *function = api_find(api, symbols[i].name);
        memcpy((char *)api + symbols[i].offset, &function, sizeof function);
        if (!function && symbols[i].required && !missing)
            missing = symbols[i].name;
    }
    return missing;
}

void api_intercept(struct api *api, interceptor *intercept) {
    api->intercept = intercept;
    fill_table(api);
}

static bool bind_symbols(const char *path, struct api *api, struct error *error) {
    const char *missing = fill_table(api);
    if (!api->version)
        return FAIL(error, "%s is not oneDNN: it has no dnnl_version", path);
    const dnnl_version_t *version = api->version();
    if (version->major != 3)
        return FAIL(error, "%s is oneDNN %d.%d.%d, but dnnprobe tests version 3.x", path,
                    version->major, version->minor, version->patch);
    return !missing || FAIL(error, "%s is not a whole oneDNN: it has no %s", path, missing);
}

// The loader names the file that it stumbled on, which may be one that this file needs.
static void explain_load(const char *file, struct error *error) {
    const char *cause = dlerror();
    if (text_starts_with(cause, file))
        error_set(error, "cannot load %s", cause);
    else
        error_set(error, "cannot load %s: %s", file, cause);
}

// A library may seek those that it needs beside itself, and the loader then looks beside a link to
// it.
static void *open_library(const char *file, struct error *error) {
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle)
        return handle;
    explain_load(file, error);
    char *target = strchr(file, '/') ? realpath(file, NULL) : NULL;
    handle = target ? dlopen(target, RTLD_NOW | RTLD_LOCAL) : NULL;
    free(target);
    return handle;
}

bool api_load(const char *path, struct api *api, struct error *error) {
    const bool is_default = !*path;
    path = is_default ? ONEDNN_LIBRARY : path;
    struct text file = {0};
    // The default never comes from the current folder.
    const bool is_searched = is_default && !strchr(path, '/');
    if (is_searched)
        text_add(&file, path);
    bool ok = is_searched || locate(path, &file, error);
    if (ok) {
        api->handle = open_library(file.data, error);
        ok = api->handle && bind_symbols(path, api, error);
    }
    if (!ok && is_default)
        text_append(error->message, sizeof error->message, "; name a oneDNN 3.x with --lib=PATH");
    text_free(&file);
    return ok;
}

void api_path(const struct api *api, char *path, size_t size) {
    struct link_map *map = NULL;
    const char *name = dlinfo(api->handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
    char *resolved = realpath(name, NULL);
    text_copy(path, size, resolved ? resolved : name);
    free(resolved);
}

any_function *api_find(const struct api *api, const char *name) {
    void *address = dlsym(api->handle, name);
    any_function *function = NULL;
    memcpy(&function, &address, sizeof function);
    return function && api->intercept ? api->intercept(name, function) : function;
}

any_function *api_require(const struct api *api, const char *name) {
    any_function *function = api_find(api, name);
    if (!function)
        error_internal("the library is not a whole oneDNN: it has no %s", name);
    return function;
}
