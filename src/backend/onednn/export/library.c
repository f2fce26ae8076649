// What an exported program needs of oneDNN whatever its case: helpers, names, and a way to link.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/onednn/loading/library.h"
#include "backend/onednn/loading/siblings.h"
#include "backend/source.h"
#include "backend/threading/threading.h"
#include "base/literal.h"
#include "config.h"

static const char headers[] = {
#include "headers.txt.inc"
};
static const char hidden[] = {
#include "hidden.txt.inc"
};
static const char allocator[] = {
#include "allocator.txt.inc"
};
static const char prelude[] = {
#include "prelude.txt.inc"
};
static const char elements[] = {
#include "elements.txt.inc"
};
static const char checks[] = {
#include "checks.txt.inc"
};
static const char primitive[] = {
#include "primitive.txt.inc"
};
static const char threadpool[] = {
#include "threadpool.txt.inc"
};
static const char graph[] = {
#include "graph.txt.inc"
};

// A macro for each function of a hidden oneDNN, of which the program keeps those that it calls.
static void add_hidden_functions(struct text *text, const char *path,
                                 const struct symbol_table *functions) {
    text_add(text, "// This library holds oneDNN without exporting it, so the functions come from "
                   "its symbol table.\n"
                   "// To try a libdnnl.so in its place, add -DWITH_LIBDNNL and link to that.\n"
                   "#ifndef WITH_LIBDNNL\n#define HIDDEN_IN ");
    literal_add_string(text, path);
    text_add(text, "\n");
    text_add(text, hidden);
    for (int i = 0; i < functions->count; i++) {
        const char *name = functions->at[i].name;
        text_printf(text, "//[ %s\n#define %s HIDDEN(%s)\n//]\n", name, name, name);
    }
    if (!object_file_find_function(functions, "dnnl_stream_wait"))
        text_add(text, "#define dnnl_stream_wait(stream) dnnl_success // not in this library\n");
    text_add(text, "#endif\n\n");
}

void source_add_code(struct text *text, const struct source *source, const struct problem *problem,
                     const struct device_info *device) {
    struct symbol_table functions = library_read_functions(device->library_path);
    text_add(text, headers);
    if (library_hides_onednn(&functions))
        add_hidden_functions(text, device->library_path, &functions);
    free(functions.at);
    if (backend_uses_graph(problem) && text_starts_with(device->library_version, "3.1."))
        text_add(text, allocator);
    text_printf(text, "%s%s\nstatic void create(void) {\n%s}\n\n", prelude,
                text_string(&source->handles), source->creation.data);
    text_printf(text, "%s%s%s", elements, checks, backend_uses_graph(problem) ? graph : primitive);
}

bool source_has_pool(const struct device_info *device) {
    return device->threading_kind == THREADING_POOL && device->threads;
}

bool source_can_set_threads(const struct device_info *device) {
    return device->threading_kind == THREADING_OPENMP || source_has_pool(device);
}

void source_add_pool(struct text *text) {
    text_add(text, threadpool);
}

void source_add_type(struct text *text, enum dtype dtype) {
    text_printf(text, "dnnl_%s", dtype_name(dtype));
}

// The length of a path without its last part.
static int parent_length(const char *path, int length) {
    const char *slash = memrchr(path, '/', (size_t)length);
    return slash ? (int)(slash - path) : 0;
}

// Looks in an installation's prefix, and in a build folder and the source tree above it.
static bool add_include_folders(struct words *words, const char *library) {
    char word[PATH_SIZE + 64];
    int length = parent_length(library, (int)strlen(library));
    bool has_header = false;
    for (int up = 0; up < 2 && length && !has_header; up++) {
        length = parent_length(library, length);
        text_format(word, sizeof word, "%.*s/include/oneapi/dnnl/dnnl.h", length, library);
        has_header = access(word, R_OK) == 0;
        text_format(word, sizeof word, "%.*s/include/oneapi/dnnl/dnnl_config.h", length, library);
        const bool has_configuration = access(word, R_OK) == 0;
        text_format(word, sizeof word, "-I%.*s/include", length, library);
        if ((has_header || has_configuration) && strcmp(word, "-I/usr/include") != 0)
            words_add(words, word, 0);
    }
    return has_header;
}

static void add_run_path(struct words *words, const char *library) {
    char word[PATH_SIZE + 64];
    const int length = parent_length(library, (int)strlen(library));
    // -Wl would split the path at a comma.
    const bool has_comma = memchr(library, ',', (size_t)length) != NULL;
    if (!length)
        return;
    if (has_comma)
        words_add(words, "-Xlinker", 0);
    text_format(word, sizeof word, "%s%.*s", has_comma ? "-rpath=" : "-Wl,-rpath,", length,
                library);
    words_add(words, word, 0);
}

static void add_link_words(struct words *words, const char *path) {
    // A library of another name may pass most calls on to a oneDNN that it depends on.
    const bool forwards = !strstr(path, "/libdnnl.so");
    if (forwards)
        words_add(words, "-Wl,--copy-dt-needed-entries", 0);
    words_add(words, path, 0);
    add_run_path(words, path);
    if (forwards)
        add_run_path(words, ONEDNN_LIBRARY);
    // Only the older kind of run path also serves the library's own needs.
    if (siblings_exist(path))
        words_add(words, "-Wl,--disable-new-dtags", 0);
}

static void add_hidden_words(struct words *words, const char *path) {
    words_add(words, "-ldl", 0);
    if (siblings_exist(path)) {
        add_run_path(words, path);
        words_add(words, "-Wl,--disable-new-dtags", 0);
    }
}

void source_add_build_words(struct words *words, const struct device_info *device) {
    const char *path = device->library_path;
    struct symbol_table functions = library_read_functions(path);
    if (!add_include_folders(words, path))
        add_include_folders(words, ONEDNN_LIBRARY);
    const bool is_hidden = library_hides_onednn(&functions);
    (is_hidden ? add_hidden_words : add_link_words)(words, path);
    free(functions.at);
    // Named before the compiler's own OpenMP runtime, the library's serves the program too. A
    // hidden oneDNN is opened at run time, too late to bring the runtime that set_threads calls.
    if (device->threading_kind == THREADING_OPENMP &&
        (is_hidden || strcmp(device->runtime, USUAL_RUNTIME) != 0)) {
        words_add(words, "-Wl,--no-as-needed", 0);
        words_add(words, device->openmp_path, 0);
        add_run_path(words, device->openmp_path);
    }
    // The library may bring a later libstdc++ than the compiler's.
    if (source_has_pool(device)) {
        words_add(words, "-lstdc++", 0);
        words_add(words, "-Wl,--allow-shlib-undefined", 0);
    }
}
