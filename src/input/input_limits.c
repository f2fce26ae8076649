#include "input/input_limits.h"

#include <string.h>

#include "base/file.h"

enum { LARGEST_FILE = 16 * 1000 * 1000 };

static const struct {
    int most;
    const char *unit;
} caps[INPUT_KIND_COUNT] = {
    [INPUT_FILES] = {20000, "files"},
    [INPUT_BYTES] = {2 * LARGEST_FILE, "bytes"},
    [INPUT_WORDS] = {2000000, "words"},
    [INPUT_VALUES] = {1000000, "values"},
};

bool input_limits_add(struct input_limits *limits, enum input_limits_kind kind, int64_t count,
                      struct error *error) {
    limits->taken[kind] += count;
    if (limits->taken[kind] <= caps[kind].most)
        return true;
    limits->is_stopped = true;
    return FAIL(error, "with its includes and aliases spelled out, the input has more than %d %s",
                caps[kind].most, caps[kind].unit);
}

bool input_limits_add_cases(struct input_limits *limits, double count, struct error *error) {
    limits->cases += count;
    if (limits->cases <= MAX_CASES)
        return true;
    limits->is_stopped = true;
    return FAIL(error, "the sweeps make %.15g cases, and the limit is %d", limits->cases,
                MAX_CASES);
}

static bool read_pipe(struct input_limits *limits, const char *path, struct text *contents,
                      struct error *error) {
    const struct file_identity identity = file_identify(path);
    for (int i = 0; i < limits->pipes.count; i += 2) {
        if (strcmp(limits->pipes.items[i].text, identity.text) == 0) {
            text_add(contents, limits->pipes.items[i + 1].text);
            return true;
        }
    }
    if (!file_read_text(path, LARGEST_FILE, contents, error)) {
        // Another try would get only the rest of it.
        limits->is_stopped = true;
        return false;
    }
    words_add(&limits->pipes, identity.text, 0);
    words_add(&limits->pipes, text_string(contents), 0);
    return true;
}

bool input_limits_read(struct input_limits *limits, const char *path, struct text *contents,
                       struct error *error) {
    if (!input_limits_add(limits, INPUT_FILES, 1, error))
        return FAIL_IN(error, "%s", path);
    const bool is_read = file_is_stream(path) ? read_pipe(limits, path, contents, error)
                                              : file_read_text(path, LARGEST_FILE, contents, error);
    return is_read && (input_limits_add(limits, INPUT_BYTES, (int64_t)contents->length, error) ||
                       FAIL_IN(error, "%s", path));
}

void input_limits_free(struct input_limits *limits) {
    words_free(&limits->pipes);
}
