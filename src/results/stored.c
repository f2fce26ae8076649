#include "results/stored.h"

#include <string.h>

#include "base/file.h"
#include "base/json_extent.h"
#include "results/document.h"
#include "results/field.h"

// One value of the head may list every case of a run.
enum { LARGEST_FILE = 2000 * 1000 * 1000, MOST_VALUES = 2 * MAX_CASES };

// Jansson reads each value. Only the outer object and the list of cases are walked here.
struct cursor {
    const char *path;
    const char *start, *at, *end;
    struct error *error;
};

static bool fail_at(const struct cursor *cursor, const char *cause) {
    int line = 1;
    for (const char *at = cursor->start; at < cursor->at; at++)
        line += *at == '\n';
    return FAIL(cursor->error, "%s:%d: %s", cursor->path, line, cause);
}

static bool skip(struct cursor *cursor, char mark) {
    cursor->at += strspn(cursor->at, " \t\r\n");
    if (*cursor->at != mark)
        return false;
    cursor->at += mark != '\0';
    return true;
}

static bool expect(struct cursor *cursor, char mark) {
    char cause[64];
    text_format(cause, sizeof cause, "this is not valid JSON: '%c' is missing", mark);
    return skip(cursor, mark) || fail_at(cursor, *cursor->at ? cause : "the file is cut short");
}

static json_t *read_value(struct cursor *cursor) {
    json_error_t problem;
    struct error excess;
    if (!json_extent_check(cursor->at, MOST_VALUES, &excess)) {
        fail_at(cursor, excess.message);
        return NULL;
    }
    json_t *value =
        json_loadb(cursor->at, (size_t)(cursor->end - cursor->at),
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &problem);
    cursor->at += problem.position;
    if (!value) {
        char cause[256];
        text_format(cause, sizeof cause, "this is not valid JSON: %s", problem.text);
        fail_at(cursor, cursor->at < cursor->end ? cause : "the file is cut short");
    }
    return value;
}

static bool check_schema(const struct cursor *cursor, const json_t *head) {
    const int64_t schema = field_integer(head, "schema");
    if (schema > RESULTS_SCHEMA)
        return FAIL(cursor->error,
                    "%s has schema %lld, which needs a newer dnnprobe; this one reads schema %d",
                    cursor->path, (long long)schema, RESULTS_SCHEMA);
    return schema >= 1 ||
           FAIL(cursor->error, "%s has no \"schema\": it is not from dnnprobe's --json",
                cursor->path);
}

static bool check_entry(const struct cursor *cursor, const json_t *entry) {
    static const char *const times[] = {"time.median_ms", "time.low_ms", "time.high_ms"};
    if (!*field_text(entry, "id"))
        return fail_at(cursor, "this case has no \"id\"");
    if (entry_status(entry) == STATUS_COUNT)
        return fail_at(cursor, "this case has no known \"status\"");
    for (int i = 0; i < COUNT_OF(times); i++) {
        const json_t *time = field_get(entry, times[i]);
        if (time && !(json_is_number(time) && json_number_value(time) >= 0))
            return fail_at(cursor, "this case has a time that is not a number from 0 up");
    }
    return true;
}

static bool read_case(struct cursor *cursor, void (*take)(json_t *entry, void *context),
                      void *context) {
    json_t *entry = read_value(cursor);
    const bool ok = entry && check_entry(cursor, entry);
    if (ok)
        take(entry, context);
    json_decref(entry);
    return ok;
}

static bool read_cases(struct cursor *cursor, void (*take)(json_t *entry, void *context),
                       void *context) {
    if (!skip(cursor, '['))
        return fail_at(cursor, "\"cases\" must be a list");
    if (skip(cursor, ']'))
        return true;
    do {
        if (!read_case(cursor, take, context))
            return false;
    } while (skip(cursor, ','));
    return expect(cursor, ']');
}

static bool read_members(struct cursor *cursor, void (*take)(json_t *entry, void *context),
                         void *context, json_t *head) {
    if (!skip(cursor, '{'))
        return FAIL(cursor->error, "%s is %s, so it is not from dnnprobe's --json", cursor->path,
                    *cursor->at ? "no JSON object" : "empty");
    bool ok = true;
    int lists = 0;
    for (bool more = !skip(cursor, '}'); ok && more;) {
        json_t *key = read_value(cursor);
        ok = key &&
             (json_is_string(key) || fail_at(cursor, "this is not valid JSON: a key is missing")) &&
             expect(cursor, ':');
        if (ok && strcmp(json_string_value(key), "cases") == 0)
            ok = (!lists++ || fail_at(cursor, "\"cases\" is given twice")) &&
                 (!field_get(head, "schema") || check_schema(cursor, head)) &&
                 read_cases(cursor, take, context);
        else if (ok)
            ok = json_object_set_new(head, json_string_value(key), read_value(cursor)) == 0;
        json_decref(key);
        more = ok && skip(cursor, ',');
        ok = ok && (more || expect(cursor, '}'));
    }
    return ok &&
           (skip(cursor, '\0') ||
            fail_at(cursor, "more follows the results; give each run its own file")) &&
           check_schema(cursor, head) &&
           (lists || FAIL(cursor->error, "%s has no \"cases\"", cursor->path));
}

bool stored_read(const char *path, void (*take)(json_t *entry, void *context), void *context,
                 struct stored_file *file, struct error *error) {
    struct text contents = {0};
    *file = (struct stored_file){json_object()};
    bool ok = file_read_text(path, LARGEST_FILE, &contents, error);
    const char *text = text_string(&contents);
    struct cursor cursor = {path, text, text, text + contents.length, error};
    ok = ok && read_members(&cursor, take, context, file->head);
    file->digest = ok ? lookup_quick_digest(0, text) : 0;
    text_free(&contents);
    return ok;
}

bool stored_read_journal(const char *path, void (*take)(json_t *entry, void *context),
                         void *context, struct stored_file *file, struct error *error) {
    struct text contents = {0};
    *file = (struct stored_file){0};
    bool ok = file_read(path, LARGEST_FILE, &contents, error);
    // After a power cut, a file may end in zero bytes.
    char *last_break = ok && contents.length ? strrchr(contents.data, '\n') : NULL;
    ok = ok && (last_break || FAIL(error, "%s is not a journal: it has no whole line", path));
    if (ok) {
        last_break[1] = '\0';
        struct cursor cursor = {path, contents.data, contents.data, last_break + 1, error};
        file->head = read_value(&cursor);
        ok = file->head && check_schema(&cursor, file->head);
        while (ok && !skip(&cursor, '\0'))
            ok = read_case(&cursor, take, context);
    }
    text_free(&contents);
    return ok;
}
