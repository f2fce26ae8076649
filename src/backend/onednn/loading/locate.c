#include "backend/onednn/loading/locate.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/onednn/loading/object_file.h"
#include "base/memory.h"

// Patterns under a folder, of which the first with a match counts. Debian has no libdnnl.so.3.
#define LIBDNNL "libdnnl.so{.3,,.3.*}"
static const char *const places[] = {
    // The folder itself, a prefix, and a build folder or the source tree above it.
    "{,lib/,lib64/,lib/*-linux-*/,src/,build/src/}" LIBDNNL,
    // Unpacked packages, and pip's --prefix on Debian.
    "{usr,local}/{lib,lib64,lib/*-linux-*}/" LIBDNNL,
    // The torch package, the folder that holds it, and a Python environment.
    "{,lib/,torch/lib/,{,local/}lib{,64}/python3*/{site,dist}-packages/torch/lib/}libtorch_cpu.so",
};

// The caller frees `matches`. The folder's own name is no pattern.
static void match(const char *folder, const char *place, glob_t *matches) {
    struct text pattern = {0};
    for (const char *letter = folder; *letter; letter++)
        text_printf(&pattern, "%s%c", strchr("\\*?[]{},", *letter) ? "\\" : "", *letter);
    text_printf(&pattern, "%s%s", text_ends_with(folder, "/") ? "" : "/", place);
    glob(pattern.data, GLOB_BRACE, NULL, matches);
    text_free(&pattern);
}

// A file for another processor is chosen only if there is no other, so that the error can name it.
static bool search_folder(const char *folder, struct text *file) {
    bool fits = false;
    for (int i = 0; i < COUNT_OF(places) && !fits; i++) {
        glob_t matches = {0};
        match(folder, places[i], &matches);
        for (size_t k = 0; k < matches.gl_pathc && !fits; k++) {
            struct stat status;
            if (stat(matches.gl_pathv[k], &status) != 0 || !S_ISREG(status.st_mode))
                continue;
            text_clear(file);
            text_add(file, matches.gl_pathv[k]);
            fits = object_file_fits_processor(file->data);
        }
        globfree(&matches);
    }
    return file->length > 0;
}

bool locate_library(const char *path, struct text *file, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        const int cause = errno;
        text_add(file, path);
        return !strchr(path, '/') || FAIL(error, "cannot load %s: %s", path, strerror(cause));
    }
    if (S_ISREG(status.st_mode))
        text_printf(file, "%s%s", strchr(path, '/') ? "" : "./", path);
    else if (!S_ISDIR(status.st_mode))
        return FAIL(error, "cannot load %s: it is neither a file nor a folder", path);
    else if (!search_folder(path, file))
        return FAIL(error,
                    "cannot load %s: the folder has no libdnnl.so and no libtorch_cpu.so, neither "
                    "in itself nor in lib",
                    path);
    if (object_file_is_truncated(file->data))
        return FAIL(error, "cannot load %s: the file is truncated; copy or install it again",
                    file->data);
    return object_file_fits_processor(file->data) ||
           FAIL(error, "cannot load %s: it is for another kind of processor", file->data);
}
