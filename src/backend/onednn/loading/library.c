#include "backend/onednn/loading/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/onednn/loading/locate.h"
#include "backend/onednn/loading/siblings.h"
#include "base/file.h"

// The loader names the file that it stumbled on, which may be one that this file needs.
static void explain_load(const char *file, const char *cause, struct error *error) {
    if (text_starts_with(cause, file))
        error_set(error, "cannot load %s", cause);
    else
        error_set(error, "cannot load %s: %s%s", file, cause,
                  strstr(cause, "cannot open shared object")
                      ? "; install that library, or add its folder to LD_LIBRARY_PATH"
                      : "");
}

static void *load_with_siblings(const char *file, struct error *error) {
    struct error sibling;
    const bool are_siblings_loaded = !strchr(file, '/') || siblings_load(file, &sibling);
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        explain_load(file, are_siblings_loaded ? dlerror() : sibling.message, error);
    return handle;
}

// What a library needs may lie beside a link to it, or beside the library itself.
static void *load(const char *file, struct error *error) {
    void *handle = load_with_siblings(file, error);
    struct stat status;
    char *target =
        !handle && strchr(file, '/') && lstat(file, &status) == 0 && S_ISLNK(status.st_mode)
            ? realpath(file, NULL)
            : NULL;
    if (target)
        handle = load_with_siblings(target, error);
    free(target);
    return handle;
}

struct symbol_table library_read_functions(const char *path) {
    return object_file_read_functions(path, "dnnl_");
}

bool library_hides_onednn(const struct symbol_table *functions) {
    const struct function_symbol *sign = object_file_find_function(functions, "dnnl_engine_create");
    return sign && sign->is_hidden;
}

static bool exports(void *handle, const struct link_map *map, const char *name) {
    Dl_info info;
    void *owner = NULL;
    return dladdr1(dlsym(handle, name), &info, &owner, RTLD_DL_LINKMAP) && owner == map;
}

bool library_open_file(const char *file, struct loaded_library *library, struct error *error) {
    struct link_map *map = NULL;
    library->handle = load(file, error);
    if (!library->handle)
        return false;
    dlinfo(library->handle, RTLD_DI_LINKMAP, &map);
    library->path = map->l_name;
    library->base = (char *)map->l_addr; // NOLINT(performance-no-int-to-ptr)
    // Reading the symbol table would be a good part of a worker's start.
    const bool exports_onednn = exports(library->handle, map, "dnnl_version") &&
                                exports(library->handle, map, "dnnl_engine_create");
    library->functions =
        exports_onednn ? (struct symbol_table){0} : library_read_functions(library->path);
    library->hides_onednn = library_hides_onednn(&library->functions);
    return true;
}

bool library_open(const char *path, struct loaded_library *library, struct error *error) {
    struct text file = {0};
    const bool ok =
        locate_library(path, &file, error) && library_open_file(file.data, library, error);
    text_free(&file);
    return ok;
}

static any_function *as_function(void *address) {
    any_function *function = NULL;
    memcpy(&function, &address, sizeof function);
    return function;
}

any_function *library_find_exported(const struct loaded_library *library, const char *name) {
    return as_function(dlsym(library->handle, name));
}

// A hidden oneDNN is never completed from a dependency's, whose objects it would not understand.
any_function *library_find(const struct loaded_library *library, const char *name) {
    const struct function_symbol *symbol = object_file_find_function(&library->functions, name);
    if (symbol)
        return as_function(library->base + symbol->offset);
    return library->hides_onednn ? NULL : library_find_exported(library, name);
}

any_function *library_find_imported(const struct loaded_library *library, const char *name) {
    if (!object_file_imports(library->path, name))
        return NULL;
    void *global = dlsym(RTLD_DEFAULT, name);
    return global ? as_function(global) : library_find_exported(library, name);
}

bool library_explain_absence(const struct loaded_library *library, struct error *error) {
    const char *path = library->path;
    struct text torch = {0};
    const bool has_onednn = object_file_has_bytes(path, "onednn_verbose");
    if (has_onednn && library->functions.is_stripped)
        error_set(error,
                  "%s holds a oneDNN, but exports none of it, and is stripped of the symbol table "
                  "in which its functions could be found. Use a build that is not stripped",
                  path);
    else if (has_onednn || library->functions.count)
        error_set(error, "%s holds too little of oneDNN to be tested: it has no dnnl_version",
                  path);
    else if (file_find_beside(path, "libtorch_cpu.so", &torch) && !file_is_same(path, torch.data))
        error_set(error, "%s is not oneDNN: PyTorch has that in %s", path, torch.data);
    else
        error_set(error, "%s is not oneDNN, and holds none: it has no dnnl_version", path);
    text_free(&torch);
    return false;
}
