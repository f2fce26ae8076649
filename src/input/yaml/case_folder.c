#include "input/yaml/case_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

bool case_folder_has_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0);
}

static int in_byte_order(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

// Such a folder, for instance one that needs a GPU, runs only where it is named.
static bool is_on_request(const char *folder) {
    struct text marker = {0};
    text_printf(&marker, "%s/.on-request", folder);
    const bool exists = access(marker.data, F_OK) == 0;
    text_free(&marker);
    return exists;
}

// NOLINTNEXTLINE(misc-no-recursion): each folder is entered once
static void list_folder(const char *folder, struct lookup *seen, struct words *files,
                        struct suite *suite) {
    if ((*lookup_at(seen, file_identify(folder).text))++)
        return;
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, in_byte_order);
    if (count < 0)
        suite_reject(suite, "cannot read the folder %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        struct text path = {0};
        text_printf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                    entries[i]->d_name);
        const bool is_folder = file_is_folder(path.data);
        if (entries[i]->d_name[0] != '.' && is_folder && !is_on_request(path.data))
            list_folder(path.data, seen, files, suite);
        else if (entries[i]->d_name[0] != '.' && !is_folder && case_folder_has_suffix(path.data))
            words_add(files, path.data, 0);
        text_free(&path);
        free(entries[i]);
    }
    free(entries);
}

struct words case_folder_list(const char *path, struct suite *suite) {
    struct words files = {0};
    struct lookup seen = {0};
    if (file_is_folder(path))
        list_folder(path, &seen, &files, suite);
    else
        words_add(&files, path, 0);
    lookup_free(&seen);
    return files;
}
