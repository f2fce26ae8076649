#include "input/batch.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"

enum { LARGEST_BATCH = 16 * 1000 * 1000 };

// Tries `name` in the folder of the file `neighbour`.
static bool exists_beside(const char *neighbour, const char *name, struct text *path) {
    const char *slash = strrchr(neighbour, '/');
    text_clear(path);
    if (slash && *name != '/')
        text_add_bytes(path, neighbour, (size_t)(slash + 1 - neighbour));
    text_add(path, name);
    struct stat status;
    return stat(path->data, &status) == 0 && !S_ISDIR(status.st_mode);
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
        return FAIL(error, "%s is a folder, not a batch file", name);
    if (includer && *name != '/')
        return FAIL(error, "there is no such file beside %s or in the working folder", includer);
    return FAIL(error, "cannot read %s: %s", name, strerror(errno));
}

static bool convert_utf16(struct text *contents, struct error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return FAIL(error, "this system cannot convert UTF-16; save the file as UTF-8");
    struct text converted = {.capacity = 2 * contents->length + 1};
    converted.data = memory_new(converted.capacity, 1);
    char *in = contents->data;
    char *out = converted.data;
    size_t in_left = contents->length;
    size_t out_left = converted.capacity - 1;
    const bool ok = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    converted.length = (size_t)(out - converted.data);
    text_free(contents);
    *contents = converted;
    return ok || FAIL(error, "it starts as UTF-16, but is cut or damaged");
}

static bool split_contents(struct text *contents, const char *path, struct words *words,
                           struct error *error) {
    const char *text = text_string(contents);
    if ((text_starts_with(text, "\xFF\xFE") || text_starts_with(text, "\xFE\xFF")) &&
        !convert_utf16(contents, error))
        return FAIL_IN(error, "%s", path);
    text = text_string(contents);
    if (strlen(text) != contents->length)
        return FAIL(error,
                    "%s has zero bytes in it: it is not text, or is UTF-16 with no "
                    "byte-order mark",
                    path);
    int line = 0;
    return words_split(text + (text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0), words, &line,
                       error) ||
           FAIL_IN(error, "%s:%d", path, line);
}

bool batch_read(const char *path, struct words *words, struct error *error) {
    struct text contents = {0};
    const bool ok = file_read(path, LARGEST_BATCH, &contents, error) &&
                    split_contents(&contents, path, words, error);
    text_free(&contents);
    return ok;
}
