#include "input/args/batch.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "input/pasted/pasted.h"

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

// As words_split, but a pasted command with a prefix is one word.
static bool split_lines(const char *text, struct words *words, int *line, struct error *error) {
    struct text plain = {0};
    struct text current = {0};
    bool ok = true;
    int first = 1;
    for (int number = 1, lines = 0; ok && *text; number += lines, text += current.length) {
        text_clear(&current);
        text_add_bytes(&current, text, joined_length(text, &lines));
        if (!pasted_has_prefix(current.data)) {
            text_add(&plain, current.data);
            continue;
        }
        ok = flush_plain(&plain, first, words, line, error);
        words_add(words, current.data, number);
        char *added = words->items[words->count - 1].text;
        for (size_t end = current.length; end && strchr("\r\n", added[end - 1]); end--)
            added[end - 1] = '\0';
        first = number + lines;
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
