#include "backend/plugin/locate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "config.h"

static const char *const shipped[] = {"cblas"};

static bool find_shipped(const char *name, struct plugin_file *file, struct error *error) {
    int index = 0;
    if (!names_parse(NAMES(shipped), "plug-in", name, &index, error)) {
        text_append(error->message, sizeof error->message,
                    "; a file needs its suffix, as in mine.c or mine.so");
        return false;
    }
    char installed[PATH_SIZE];
    struct text path = {0};
    text_format(installed, sizeof installed, MODULE_FOLDER "/libdnnprobe_%s.so", shipped[index]);
    const bool is_found = file_find_beside_program(strrchr(installed, '/') + 1, &path) ||
                          file_find_beside_program(installed, &path);
    text_copy(file->path, sizeof file->path, text_string(&path));
    text_free(&path);
    return is_found || FAIL(error, "this dnnprobe lacks its file %s", file->path);
}

bool plugin_locate(const char *value, struct plugin_file *file, struct error *error) {
    // A file may have colons in its own name, so the shortest part that is one counts.
    char name[PATH_SIZE];
    const size_t first = strcspn(value, ":");
    const bool is_shipped = strcspn(value, "./") >= first;
    for (size_t length = first;; length += 1 + strcspn(value + length + 1, ":")) {
        text_format(name, sizeof name, "%.*s", (int)length, value);
        file->argument = value + length + (value[length] == ':');
        if (is_shipped)
            return find_shipped(name, file, error);
        // dlopen searches for a bare name, and a compiler gives - and @ meanings of their own.
        const bool is_plain = strchr(name, '/') && !strchr("-@", name[0]);
        text_format(file->path, sizeof file->path, "%s%s", is_plain ? "" : "./", name);
        if (access(name, R_OK) == 0 && !file_is_folder(name))
            return true;
        if (!value[length])
            return FAIL(error, "cannot read the plug-in %s: %s", name,
                        strerror(file_is_folder(name) ? EISDIR : errno));
    }
}
