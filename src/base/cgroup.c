#include "base/cgroup.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

enum { LARGEST_TABLE = 16 << 20 };

static const struct hierarchy {
    const char *filesystem;
    const char *controller; // as /proc lists it; version 2 has no name there
    const char *limit_file;
    const char *used_key; // in memory.stat
} hierarchies[] = {
    {"cgroup", "memory", "memory.limit_in_bytes", "total_rss "},
    {"cgroup2", "", "memory.max", "anon "},
};

static bool is_listed(char *list, const char *name) {
    while (list) {
        if (strcmp(text_next_field(&list, ','), name) == 0)
            return true;
    }
    return false;
}

// Empty if it cannot be read.
static struct text read_table(const char *process, const char *name) {
    struct text path = {0};
    struct text table = {0};
    text_printf(&path, "%s/%s", process, name);
    file_read(path.data, LARGEST_TABLE, &table, &(struct error){""});
    text_free(&path);
    return table;
}

// A line of the table is ID:CONTROLLERS:GROUP. NULL if the process has no group in the hierarchy.
static const char *find_group(char *table, const struct hierarchy *hierarchy) {
    while (table) {
        char *line = text_next_field(&table, '\n');
        text_next_field(&line, ':');
        if (is_listed(text_next_field(&line, ':'), hierarchy->controller))
            return line;
    }
    return NULL;
}

// A line of the table is ID PARENT DEVICE ROOT POINT ... - FILESYSTEM SOURCE OPTIONS.
static bool is_mount_of(char *line, const struct hierarchy *hierarchy) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    tail += strlen(" - ");
    const char *filesystem = text_next_field(&tail, ' ');
    text_next_field(&tail, ' ');
    return strcmp(filesystem, hierarchy->filesystem) == 0 &&
           (!*hierarchy->controller || is_listed(tail, hierarchy->controller));
}

static double read_figure(const char *folder, const char *name, const char *key, double otherwise) {
    struct text path = {0};
    text_printf(&path, "%s/%s", folder, name);
    const double figure = file_find_number(path.data, key, otherwise);
    text_free(&path);
    return figure;
}

static double left_in_mount(char *line, const char *group, const struct hierarchy *hierarchy) {
    for (int i = 0; i < 3; i++)
        text_next_field(&line, ' ');
    const char *root = text_next_field(&line, ' ');
    const char *point = text_next_field(&line, ' ');
    if (!point)
        return INFINITY;
    // A container mounts only its own part of the hierarchy, from `root` down.
    const size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    struct text folder = {0};
    text_printf(&folder, "%s%s/", point, text_starts_with(group, root) ? group + hidden : "");
    double left = INFINITY;
    for (char *slash = NULL; (slash = strrchr(folder.data + strlen(point), '/'));) {
        *slash = '\0';
        left = fmin(left, read_figure(folder.data, hierarchy->limit_file, "", INFINITY) -
                              read_figure(folder.data, "memory.stat", hierarchy->used_key, 0));
    }
    text_free(&folder);
    return left;
}

double cgroup_memory_left(const char *process) {
    double left = INFINITY;
    for (int i = 0; i < COUNT_OF(hierarchies); i++) {
        struct text groups = read_table(process, "cgroup");
        struct text mounts = read_table(process, "mountinfo");
        const char *group = find_group(groups.data, &hierarchies[i]);
        for (char *cursor = group ? mounts.data : NULL; cursor;) {
            char *line = text_next_field(&cursor, '\n');
            if (is_mount_of(line, &hierarchies[i]))
                left = fmin(left, left_in_mount(line, group, &hierarchies[i]));
        }
        text_free(&groups);
        text_free(&mounts);
    }
    return left;
}
