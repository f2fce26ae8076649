#include "backend/plugin/load.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/plugin/layouts.h"
#include "backend/plugin/listing.h"
#include "backend/plugin/locate.h"
#include "base/number.h"
#include "ops/table.h"
#include "problem/declaration.h"

#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

// The sizes that the first version of the header has.
#define LEAST_PLUGIN_SIZE END_OF(struct dnnprobe_plugin, error)
#define LEAST_KERNEL_SIZE END_OF(struct dnnprobe_kernel, device)

enum { MOST_NAME_LENGTH = 100, MOST_ALIGNMENT = 128, MOST_STRUCT_SIZE = 4096 };

// Members that only a later header has must be zero, since they could change what a kernel needs.
static bool copy_struct(void *own, size_t own_size, const unsigned char *given, size_t given_size,
                        struct error *error) {
    memcpy(own, given, (size_t)number_min((int64_t)own_size, (int64_t)given_size));
    for (size_t i = own_size; i < given_size; i++) {
        if (given[i])
            return FAIL(error, "it uses a part of plugin.h that this dnnprobe lacks; upgrade");
    }
    return true;
}

// Reports and --impl separate names with spaces and commas.
static bool is_name(const char *name) {
    for (const char *at = name; at && *at; at++) {
        if (!isgraph((unsigned char)*at) || *at == ',')
            return false;
    }
    return name && *name && strlen(name) <= MOST_NAME_LENGTH;
}

static bool read_kernel(struct plugin_kernel *kernel, struct error *error) {
    const struct dnnprobe_kernel *given = &kernel->given;
    if (!given->op || !given->run)
        return FAIL(error, "it has no .%s", given->op ? "run" : "op");
    if (!op_parse(given->op + strspn(given->op, "-"), &kernel->op, error))
        return FAIL_IN(error, ".op");
    if (given->alignment > MOST_ALIGNMENT || given->alignment & (given->alignment - 1))
        return FAIL(error, ".alignment is a power of two up to %d, not %u", MOST_ALIGNMENT,
                    given->alignment);
    if ((given->handles && strlen(given->handles) >= KERNEL_WORDS_SIZE) ||
        (given->arithmetic && strlen(given->arithmetic) >= KERNEL_WORDS_SIZE))
        return FAIL(error, ".handles and .arithmetic have at most %d characters each",
                    KERNEL_WORDS_SIZE - 1);
    if (given->device > DNNPROBE_CUDA)
        return FAIL(error, ".device is %u, which this dnnprobe does not know", given->device);
    if (!declaration_parse(given->arithmetic, &(struct declaration){0}, error))
        return false;
    return (claims_parse(kernel->op, given->handles ? given->handles : "", &kernel->claims,
                         error) &&
            layouts_check_claims(&kernel->claims, kernel->op, error)) ||
           FAIL_IN(error, ".handles");
}

static bool read_kernels(const struct dnnprobe_plugin *list, struct plugin *plugin,
                         struct error *error) {
    if (!list->kernels || !list->kernel_count || list->kernel_count > INT16_MAX)
        return FAIL(error, "it lists %u kernels", list->kernels ? list->kernel_count : 0);
    plugin->kernels = memory_new(list->kernel_count, sizeof *plugin->kernels);
    for (uint32_t i = 0; i < list->kernel_count; i++) {
        struct plugin_kernel *kernel = &plugin->kernels[plugin->kernel_count++];
        if (!copy_struct(&kernel->given, sizeof kernel->given,
                         (const unsigned char *)list->kernels + (size_t)i * list->kernel_size,
                         list->kernel_size, error))
            return false;
        const char *name = kernel->given.name;
        if (!is_name(name))
            return FAIL(error,
                        "kernel %u needs a .name of up to %d ASCII characters, without spaces or "
                        "commas",
                        i + 1, MOST_NAME_LENGTH);
        if (!read_kernel(kernel, error))
            return FAIL_IN(error, "kernel %s", name);
        for (const struct plugin_kernel *other = plugin->kernels; other < kernel; other++) {
            if (other->op == kernel->op && strcmp(other->given.name, name) == 0)
                return FAIL(error, "two kernels for %s are named %s", kernel->op->name, name);
        }
    }
    return true;
}

static bool read_list(const struct dnnprobe_plugin *given, struct plugin *plugin,
                      struct error *error) {
    struct dnnprobe_plugin list = {0};
    if (!given)
        return FAIL(error, "dnnprobe_plugin_open returns NULL");
    if (given->version != DNNPROBE_PLUGIN_VERSION)
        return FAIL(error, "it is for version %u of plugin.h, and this dnnprobe has version %d",
                    given->version, DNNPROBE_PLUGIN_VERSION);
    if (given->struct_size < LEAST_PLUGIN_SIZE || given->struct_size > MOST_STRUCT_SIZE)
        return FAIL(error, "its .struct_size is %u, which no plugin.h has", given->struct_size);
    if (!copy_struct(&list, sizeof list, (const unsigned char *)given, given->struct_size, error))
        return false;
    if (list.error)
        return FAIL(error, "%s", list.error);
    if (list.kernel_size < LEAST_KERNEL_SIZE || list.kernel_size > MOST_STRUCT_SIZE)
        return FAIL(error, "its .kernel_size is %u, which no plugin.h has", list.kernel_size);
    plugin->description = list.description ? list.description : "";
    return read_kernels(&list, plugin, error);
}

static bool open_file(const char *path, const char *argument, struct plugin *plugin,
                      struct error *error) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        const char *cause = dlerror();
        return FAIL(error, "%s%s", cause + (text_starts_with(cause, path) ? strlen(path) + 2 : 0),
                    strstr(plugin->path, ".so") || strcmp(path, plugin->path) != 0
                        ? ""
                        : "; a plug-in is a shared library, or a source in a .c, .cc, .cpp, .cxx "
                          "or .cu file");
    }
    __typeof__(dnnprobe_plugin_open) *open_plugin = NULL;
    const void *symbol = dlsym(handle, "dnnprobe_plugin_open");
    memcpy(&open_plugin, &symbol, sizeof symbol);
    if (!open_plugin)
        return FAIL(error, "it has no dnnprobe_plugin_open; end it with DNNPROBE_EXPORT(kernels), "
                           "as 'dnnprobe template' does");
    return read_list(open_plugin(argument), plugin, error);
}

bool plugin_load(const struct environment *environment, struct plugin *plugin,
                 struct error *error) {
    struct plugin_file file;
    *plugin = (struct plugin){.description = ""};
    if (!plugin_locate(environment->plugin, &file, error))
        return false;

    // What a kernel prints must stay out of the results, and show even if it then crashes.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IOLBF, 0);
    text_copy(plugin->path, sizeof plugin->path, file.path);

    // What GCC 12 links with -ffast-math sets flush-to-zero as it loads, which is no kernel's
    // doing.
    fenv_t usual;
    fegetenv(&usual);
    const bool is_open =
        open_file(environment->compiled_plugin[0] ? environment->compiled_plugin : file.path,
                  file.argument, plugin, error);
    fesetenv(&usual);
    return is_open || FAIL_IN(error, "cannot load the plug-in %.400s", environment->plugin);
}

bool plugin_offers(const struct plugin *plugin, const struct plugin_kernel *kernel,
                   const struct problem *problem) {
    const char *name = problem->filter.keeps ? problem->filter.names : NULL;
    for (const struct plugin_kernel *named = plugin->kernels;
         name && named < plugin->kernels + plugin->kernel_count; named++) {
        if (named->op == problem->op && strcmp(named->given.name, name) == 0)
            return kernel == named;
    }
    return kernel->op == problem->op;
}

void plugin_unload(struct plugin *plugin) {
    for (int i = 0; i < plugin->kernel_count; i++)
        claims_free(&plugin->kernels[i].claims);
    free(plugin->kernels);
}
