#include "input/batch.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "input/pasted.h"

static bool exists_beside(const char *neighbour, const char *name, struct text *path) {
    return file_find_beside(neighbour, name, path) && !file_is_folder(path->data);
}

bool batch_locate(const char *name, const char *includer, const struct words *earlier,
                  struct text *path, struct error *error) {
    if ((includer && exists_beside(includer, name, path)) || exists_beside("", name, path))
        return true;
    for (int i = 0; i < earlier->count; i++) {
        if (exists_beside(earlier->items[i].text, name, path))
            return true;
    }
    struct stat status;
    if (stat(name, &status) == 0)
        return FAIL(error, "%s is a folder, not a file", name);
    if (includer && *name != '/')
        return FAIL(error, "there is no such file beside %s or in the working folder", includer);
    return FAIL(error, "cannot read %s: %s", name, strerror(errno));
}

static int64_t count_words(const char *text) {
    int64_t count = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        count += at[0] > ' ' && at[1] <= ' ';
    return count;
}

bool batch_split(const char *text, struct intake *intake, struct words *words, int *line,
                 struct error *error) {
    *line = 1;
    return intake_add(intake, INTAKE_WORDS, count_words(text), error) &&
           pasted_split_lines(text, words, line, error);
}

bool batch_read(const char *path, struct intake *intake, struct words *words, struct error *error) {
    struct text contents = {0};
    int line = 0;
    const bool ok = intake_read(intake, path, &contents, error) &&
                    (batch_split(text_string(&contents), intake, words, &line, error) ||
                     FAIL_IN(error, "%s:%d", path, line));
    text_free(&contents);
    return ok;
}
