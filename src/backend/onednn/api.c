#include "backend/onednn/api.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/loading/substitutes.h"
#include "base/memory.h"
#include "config.h"

struct symbol {
    const char *name;
    size_t offset;
    bool required;
};

#define REQUIRED(name) {"dnnl_" #name, offsetof(struct api, name), true},
#define OPTIONAL(name, ...) {"dnnl_" #name, offsetof(struct api, name), false},
static const struct symbol symbols[] = {API_REQUIRED(REQUIRED) API_OPTIONAL(OPTIONAL)};

// The functions of the table that only some cases need, and that are called without a test for
// NULL: always, or where the library has the second function.
#define DISPENSABLE(X)                                                                             \
    X(memory_desc_create_with_strides, version)                                                    \
    X(memory_get_data_handle, version)                                                             \
    X(memory_map_data, version)                                                                    \
    X(memory_unmap_data, version)                                                                  \
    X(post_ops_append_sum, version)                                                                \
    X(post_ops_append_eltwise, version)                                                            \
    X(post_ops_append_binary, version)                                                             \
    X(post_ops_append_prelu, version)                                                              \
    X(post_ops_append_dw, version)                                                                 \
    X(primitive_attr_set_scales_mask, version)                                                     \
    X(primitive_attr_set_zero_points_mask, version)                                                \
    X(primitive_attr_set_scratchpad_mode, version)                                                 \
    X(memory_desc_create_with_blob, memory_desc_get_blob)                                          \
    X(memory_desc_create_host_scalar, memory_create_host_scalar)                                   \
    X(memory_set_host_scalar_value, memory_create_host_scalar)                                     \
    X(primitive_attr_set_scales_v2, memory_create_host_scalar)                                     \
    X(primitive_attr_set_zero_points_v2, memory_create_host_scalar)

static _Thread_local const char *missing_function;

const char *api_missing_function(void) {
    return missing_function;
}

// These are called with the arguments of the missing function, which the C ABI lets them ignore.
static dnnl_status_t report_missing(void) {
    return API_MISSING;
}

#define DEFINE_PLACEHOLDER(name, companion)                                                        \
    static dnnl_status_t lack_##name(void) {                                                       \
        missing_function = "dnnl_" #name;                                                          \
        return API_MISSING;                                                                        \
    }
DISPENSABLE(DEFINE_PLACEHOLDER)

#define PLACEHOLDER(name, companion) {"dnnl_" #name, "dnnl_" #companion, lack_##name},
static const struct {
    const char *name, *companion;
    dnnl_status_t (*function)(void);
} placeholders[] = {DISPENSABLE(PLACEHOLDER)};

static any_function *find_or_hold_place(const struct api *api, const char *name) {
    any_function *function = api_find(api, name);
    const int row = names_find(NAMES_IN(placeholders, name), name);
    return !function && row >= 0 && api_find(api, placeholders[row].companion)
               ? (any_function *)placeholders[row].function
               : function;
}

// Adds the names of the required functions that the library lacks to `missing`.
static void fill_table(struct api *api, struct words *missing) {
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        any_function *function = find_or_hold_place(api, symbols[i].name);
        memcpy((char *)api + symbols[i].offset, &function, sizeof function);
        if (!function && symbols[i].required && missing)
            words_add(missing, symbols[i].name, 0);
    }
}

void api_intercept(struct api *api, interceptor *intercept) {
    api->intercept = intercept;
    fill_table(api, NULL);
}

static bool check_version(struct api *api, struct error *error) {
    api->version = (__typeof__(api->version))api_find(api, "dnnl_version");
    if (!api->version)
        return library_explain_absence(&api->library, error);
    const dnnl_version_t *version = api->version();
    return version->major == 3 ||
           FAIL(error, "%s is oneDNN %d.%d.%d, but dnnprobe tests version 3.x", api->library.path,
                version->major, version->minor, version->patch);
}

static bool bind_symbols(struct api *api, struct error *error) {
    struct words missing = {0};
    struct text names = {0};
    fill_table(api, &missing);
    words_join(&names, &missing, ", ");
    const bool is_enough =
        !missing.count || FAIL(error, "%s holds too little of oneDNN to be tested: it has no %s",
                               api->library.path, names.data);
    words_free(&missing);
    text_free(&names);
    return is_enough;
}

bool api_load(const char *path, struct api *api, struct error *error) {
    // A default that is a bare name never comes from the current folder.
    const bool is_open = *path || strchr(ONEDNN_LIBRARY, '/')
                             ? library_open(*path ? path : ONEDNN_LIBRARY, &api->library, error)
                             : library_open_file(ONEDNN_LIBRARY, &api->library, error);
    if (is_open && check_version(api, error) && bind_symbols(api, error))
        return true;
    if (!*path)
        text_append(error->message, sizeof error->message, "; name a oneDNN 3.x with --lib=PATH");
    return false;
}

void api_release(struct api *api) {
    free(api->library.functions.at);
}

void api_path(const struct api *api, char *path, size_t size) {
    char *resolved = realpath(api->library.path, NULL);
    text_copy(path, size, resolved ? resolved : api->library.path);
    free(resolved);
}

any_function *api_find(const struct api *api, const char *name) {
    any_function *function = substitutes_find_better(api, name);
    function = function ? function : library_find(&api->library, name);
    if (!function)
        return substitutes_find(api, name);
    return api->intercept ? api->intercept(name, function) : function;
}

any_function *api_require(const struct api *api, const char *name) {
    any_function *function = api_find(api, name);
    if (function)
        return function;
    missing_function = name;
    return (any_function *)report_missing;
}
