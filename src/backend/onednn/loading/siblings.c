#include "backend/onednn/loading/siblings.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/loading/object_file.h"
#include "base/file.h"
#include "base/lookup.h"

// Seeks `name` in a list of folders, in which $ORIGIN is the folder of `library`.
static bool find_in_folders(const char *folders, const char *library, const char *name,
                            struct text *path) {
    struct text list = {0};
    struct text relative = {0};
    text_add(&list, folders);
    bool is_found = false;
    char *cursor = list.data;
    for (const char *folder; !is_found && (folder = text_next_field(&cursor, ':'));) {
        const char *rest = text_starts_with(folder, "$ORIGIN")     ? folder + strlen("$ORIGIN")
                           : text_starts_with(folder, "${ORIGIN}") ? folder + strlen("${ORIGIN}")
                                                                   : NULL;
        text_clear(&relative);
        text_printf(&relative, "%s%s/%s", rest ? "." : "", rest ? rest : folder, name);
        is_found = *folder && file_find_beside(rest ? library : "", relative.data, path);
    }
    text_free(&list);
    text_free(&relative);
    return is_found;
}

// The loader's own order of search must hold among the system's libraries.
static bool is_in_system_folder(const char *library) {
    char libc[PATH_MAX];
    struct text beside = {0};
    file_find_library("gnu_get_libc_version", libc, sizeof libc);
    const bool is_there =
        file_find_beside(library, "libc.so.6", &beside) && file_is_same(beside.data, libc);
    text_free(&beside);
    return is_there;
}

// Adds the siblings of a library and of those that it needs, each after its own.
// NOLINTNEXTLINE(misc-no-recursion): each library is visited once
static void collect(const char *library, struct lookup *seen, struct words *siblings) {
    if (is_in_system_folder(library))
        return;
    struct words needs = {0};
    struct text folders = {0};
    struct text path = {0};
    const char *chosen = getenv("LD_LIBRARY_PATH");
    text_add(&folders, chosen ? chosen : "");
    object_file_read_needs(library, &needs, &folders);
    for (int i = 0; i < needs.count; i++) {
        const char *name = needs.items[i].text;
        if (strchr(name, '/') || (*lookup_at(seen, name))++)
            continue;
        if (find_in_folders(text_string(&folders), library, name, &path)) {
            collect(path.data, seen, siblings);
        } else if (file_find_beside(library, name, &path)) {
            collect(path.data, seen, siblings);
            words_add(siblings, path.data, 0);
        }
    }
    words_free(&needs);
    text_free(&folders);
    text_free(&path);
}

static struct words list_siblings(const char *library) {
    struct lookup seen = {0};
    struct words siblings = {0};
    collect(library, &seen, &siblings);
    lookup_free(&seen);
    return siblings;
}

// A process must not have two libraries of one name.
bool siblings_load(const char *library, struct error *error) {
    bool ok = true;
    struct words siblings = list_siblings(library);
    for (int i = 0; i < siblings.count; i++) {
        const char *path = siblings.items[i].text;
        if (!dlopen(basename(path), RTLD_LAZY | RTLD_NOLOAD) &&
            !dlopen(path, RTLD_LAZY | RTLD_LOCAL) && ok)
            ok = FAIL(error, "%s", dlerror());
    }
    words_free(&siblings);
    return ok;
}

bool siblings_exist(const char *library) {
    struct words siblings = list_siblings(library);
    const bool exist = siblings.count > 0;
    words_free(&siblings);
    return exist;
}
