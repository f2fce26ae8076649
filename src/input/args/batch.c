#include "input/args/batch.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "input/pasted/echoes.h"
#include "input/pasted/pasted.h"

static bool exists_beside(const char *neighbour, const char *name, struct text *path) {
    return file_find_beside(neighbour, name, path) && !file_is_folder(path->data);
}

// benchdnn's lists in a subfolder name files as from their driver's folder.
static bool exists_above(const char *includer, const char *name, struct text *path) {
    struct text above = {0};
    text_printf(&above, "../%s", name);
    const bool exists =
        *name != '/' && strchr(name, '/') && exists_beside(includer, above.data, path);
    text_free(&above);
    return exists;
}

static bool exists_under(const char *folder, const char *driver, const char *name,
                         struct text *path) {
    text_clear(path);
    text_printf(path, "%s%s%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", driver,
                *driver ? "/" : "", name);
    return access(path->data, F_OK) == 0 && !file_is_folder(path->data);
}

// A pasted command may name the file by its way through benchdnn's own folder, as in
// tests/benchdnn/inputs/conv/shapes_basic.
static bool exists_in_inputs(const struct batch_places *places, const char *name,
                             struct text *path) {
    const char *own = strstr(name, "inputs/");
    while (own && strstr(own + 1, "inputs/"))
        own = strstr(own + 1, "inputs/");
    return (places->driver && exists_under(places->inputs, places->driver, name, path)) ||
           exists_under(places->inputs, "", own ? own + strlen("inputs/") : name, path);
}

bool batch_locate(const char *name, const struct batch_places *places, struct text *path,
                  struct error *error) {
    const char *includer = places->includer;
    if ((includer && exists_beside(includer, name, path)) || exists_beside("", name, path))
        return true;
    for (int i = 0; i < places->earlier->count; i++) {
        if (exists_beside(places->earlier->items[i].text, name, path))
            return true;
    }
    if ((includer && exists_above(includer, name, path)) ||
        (places->inputs && exists_in_inputs(places, name, path)))
        return true;
    struct stat status;
    if (stat(name, &status) == 0)
        return FAIL(error, "%s is a folder, not a file", name);
    if (includer && *name != '/')
        error_set(error, "there is no such file beside %.400s or in the working folder", includer);
    else
        error_set(error, "cannot read %.400s: %s", name, strerror(errno));
    if (places->inputs)
        text_append(error->message, sizeof error->message, "; nor is it in %.400s/%s",
                    places->inputs, places->driver ? places->driver : "");
    else if (*name != '/' || strstr(name, "/inputs/"))
        text_append(error->message, sizeof error->message,
                    "; if it is one of benchdnn's, name its inputs folder with --inputs=DIR");
    return false;
}

static int64_t count_words(const char *text) {
    int64_t count = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        count += at[0] > ' ' && at[1] <= ' ';
    return count;
}

// The length of a line, with those that a backslash joins to it.
static size_t joined_length(const char *text, int *lines) {
    size_t length = 0;
    for (*lines = 1;; ++*lines) {
        length += strcspn(text + length, "\r\n");
        size_t last = length;
        while (last && text[last - 1] == ' ')
            last--;
        const bool is_joined = last && text[last - 1] == '\\' && text[length];
        length += text_starts_with(text + length, "\r\n") ? 2 : text[length] != '\0';
        if (!is_joined)
            return length;
    }
}

// Splits the ordinary lines in `plain`, the first of which has the number `first`, and empties it.
static bool flush_plain(struct text *plain, int first, struct words *words, int *line,
                        struct error *error) {
    const int earlier = words->count;
    const bool ok = words_split(text_string(plain), words, line, error);
    *line += first - 1;
    for (int i = earlier; i < words->count; i++)
        words->items[i].line += first - 1;
    text_clear(plain);
    return ok;
}

// As words_split, but a pasted command with a prefix is one word, and benchdnn's other output none.
static bool split_lines(const char *text, struct words *words, int *line, struct error *error) {
    struct text plain = {0};
    struct text current = {0};
    bool ok = true;
    int first = 1;
    for (int number = 1, lines = 0; ok && *text; number += lines, text += current.length) {
        text_clear(&current);
        text_add_bytes(&current, text, joined_length(text, &lines));
        const bool is_pasted = pasted_has_prefix(current.data);
        if (!is_pasted && !echoes_is_remark(current.data)) {
            text_add(&plain, current.data);
            continue;
        }
        ok = flush_plain(&plain, first, words, line, error);
        first = number + lines;
        if (!is_pasted)
            continue;
        words_add(words, current.data, number);
        char *added = words->items[words->count - 1].text;
        for (size_t end = current.length; end && strchr("\r\n", added[end - 1]); end--)
            added[end - 1] = '\0';
    }
    ok = ok && flush_plain(&plain, first, words, line, error);
    text_free(&plain);
    text_free(&current);
    return ok;
}

bool batch_split(const char *text, struct input_limits *limits, struct words *words, int *line,
                 struct error *error) {
    *line = 1;
    return input_limits_add(limits, INPUT_WORDS, count_words(text), error) &&
           split_lines(text, words, line, error);
}

bool batch_read(const char *path, struct input_limits *limits, struct words *words,
                struct error *error) {
    struct text contents = {0};
    int line = 0;
    const bool ok = input_limits_read(limits, path, &contents, error) &&
                    (batch_split(text_string(&contents), limits, words, &line, error) ||
                     FAIL_IN(error, "%s:%d", path, line));
    text_free(&contents);
    return ok;
}
