#include "input/intake.h"

#include <string.h>

#include "base/file.h"

enum { LARGEST_FILE = 16 * 1000 * 1000 };

static const struct {
    int most;
    const char *unit;
} limits[INTAKE_KIND_COUNT] = {
    [INTAKE_FILES] = {20000, "files"},
    [INTAKE_BYTES] = {2 * LARGEST_FILE, "bytes"},
    [INTAKE_WORDS] = {2000000, "words"},
    [INTAKE_VALUES] = {1000000, "values"},
};

bool intake_add(struct intake *intake, enum intake_kind kind, int64_t count, struct error *error) {
    intake->taken[kind] += count;
    if (intake->taken[kind] <= limits[kind].most)
        return true;
    intake->is_stopped = true;
    return FAIL(error, "with its includes and aliases spelled out, the input has more than %d %s",
                limits[kind].most, limits[kind].unit);
}

bool intake_add_cases(struct intake *intake, double count, struct error *error) {
    intake->cases += count;
    if (intake->cases <= MAX_CASES)
        return true;
    intake->is_stopped = true;
    return FAIL(error, "the sweeps make %.15g cases, and the limit is %d", intake->cases,
                MAX_CASES);
}

static bool read_pipe(struct intake *intake, const char *path, struct text *contents,
                      struct error *error) {
    const struct file_identity identity = file_identify(path);
    for (int i = 0; i < intake->pipes.count; i += 2) {
        if (strcmp(intake->pipes.items[i].text, identity.text) == 0) {
            text_add(contents, intake->pipes.items[i + 1].text);
            return true;
        }
    }
    if (!file_read_text(path, LARGEST_FILE, contents, error)) {
        // Another try would get only the rest of it.
        intake->is_stopped = true;
        return false;
    }
    words_add(&intake->pipes, identity.text, 0);
    words_add(&intake->pipes, text_string(contents), 0);
    return true;
}

bool intake_read(struct intake *intake, const char *path, struct text *contents,
                 struct error *error) {
    if (!intake_add(intake, INTAKE_FILES, 1, error))
        return FAIL_IN(error, "%s", path);
    const bool is_read = file_is_stream(path) ? read_pipe(intake, path, contents, error)
                                              : file_read_text(path, LARGEST_FILE, contents, error);
    return is_read && (intake_add(intake, INTAKE_BYTES, (int64_t)contents->length, error) ||
                       FAIL_IN(error, "%s", path));
}

void intake_free(struct intake *intake) {
    words_free(&intake->pipes);
}
