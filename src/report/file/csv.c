// CSV as in RFC 4180, with a row for each case.
#include <ctype.h>
#include <string.h>

#include "report/report.h"
#include "report/run_summary.h"
#include "results/field.h"

// Readers may count on the places of columns, so a new one goes at the end. Those of `params`
// follow. write_row fills "run" and the paths under "csv".
static const struct {
    const char *name, *path;
} columns[] = {
    {"index", "index"},
    {"name", "name"},
    {"id", "id"},
    {"op", "op"},
    {"labels", "labels"},
    {"status", "status"},
    {"gate", "gate"},
    {"reason", "reason"},
    {"gate_reason", "gate_reason"},
    {"known_bug", "known_bug"},
    {"diagnosis", "check.diagnosis"},
    {"errors", "check.errors"},
    {"total", "check.total"},
    {"kernel", "kernel"},
    {"median_ms", "time.median_ms"},
    {"low_ms", "time.low_ms"},
    {"high_ms", "time.high_ms"},
    {"min_ms", "time.min_ms"},
    {"samples", "time.samples"},
    {"create_ms", "time.create_ms"},
    {"gflops", "gflops"},
    {"gbps", "gbps"},
    {"kernel_ms", "steps.kernel_ms"},
    {"repacks", "packing.repacks"},
    {"ratio", "versus.ratio"},
    {"ratio_low", "versus.low"},
    {"ratio_high", "versus.high"},
    {"verdict", "versus.verdict"},
    {"changes", "baseline.changes"},
    {"library", "library.version"},
    {"isa", "isa"},
    {"threads", "threads"},
    {"seed", "seed"},
    {"file", "file"},
    {"line", "line"},
    {"repro", "repro"},
    {"calls", "calls"},
    {"logged_kernel", "logged.kernel"},
    {"logged_median_ms", "logged.median_ms"},
    {"logged_share", "logged.share"},
    {"run", NULL},
    {"arithmetic", "arithmetic"},
    {"disturbed", "time.disturbed"},
    {"unclear", "unclear"},
    {"warnings", "csv.warnings"},
    {"key", "key"},
    {"contender", "contender"},
    {"operations", "operations"},
    {"bytes", "bytes"},
    {"precision", "params.precision"},
    {"roof_share", "roof.share"},
    {"roof_limit", "roof.limit"},
    {"max_error", "accuracy.max_error"},
    {"sqnr_db", "accuracy.sqnr_db"},
    {"cosine", "accuracy.cosine"},
    {"accuracy_against", "accuracy.against"},
    {"accuracy_data", "accuracy.data"},
    {"started", "started"},
    {"previous_status", "csv.previous.status"},
    {"previous_median_ms", "csv.previous.median_ms"},
};

static bool is_date(const char *text) {
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", "sept"};
    const size_t letters = strcspn(text, " -/.,0123456789");
    for (int i = 0; letters >= 3 && text[letters] && i < COUNT_OF(months); i++) {
        if (strncasecmp(text, months[i], letters) == 0)
            return !text[letters + strspn(text + letters, " -/.,0123456789")];
    }
    return false;
}

// Whether a spreadsheet might take the text for a formula, a number, a date or a truth value.
static bool needs_apostrophe(const char *text) {
    const unsigned char first = (unsigned char)*text;
    // These two bytes start the full-width signs and digits, and the next two the currency signs.
    if (first >= 0x80)
        return text_starts_with(text, "\xEF\xBC") || text_starts_with(text, "\xE2\x82") ||
               first == 0xC2;
    return first && (!isalpha(first) || strcasecmp(text, "true") == 0 ||
                     strcasecmp(text, "false") == 0 || is_date(text));
}

static void write_text(FILE *stream, const char *text, bool is_version) {
    if (!*text)
        return;
    const bool is_plain_version = is_version && !text[strspn(text, "0123456789.")];
    fputs(needs_apostrophe(text) && !is_plain_version ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

static void write_value(FILE *stream, const json_t *value, bool is_version) {
    if (json_is_integer(value))
        fprintf(stream, "%lld", json_integer_value(value));
    else if (json_is_real(value))
        fprintf(stream, "%.10g", json_real_value(value));
    else if (json_is_boolean(value))
        fputc(json_is_true(value) ? '1' : '0', stream);
    else if (json_is_string(value))
        write_text(stream, json_string_value(value), is_version);
}

static void write_cell(FILE *stream, const json_t *entry, const char *path) {
    const json_t *value = field_get(entry, path);
    if (!json_is_array(value)) {
        write_value(stream, value, strcmp(path, "library.version") == 0);
        return;
    }
    struct text list = {0};
    field_join(&list, entry, path, ",");
    write_text(stream, list.data, false);
    text_free(&list);
}

static bool is_ascii(const char *text) {
    unsigned bits = 0;
    for (; *text; text++)
        bits |= (unsigned char)*text;
    return bits < 0x80;
}

// A convolution's depth is called id, and so its column is params.id.
static bool is_name_taken(const char *key) {
    for (int i = 0; i < COUNT_OF(columns); i++) {
        if (strcmp(key, columns[i].name) == 0)
            return true;
    }
    return false;
}

// Stored results may have any keys, and only those that need no quotes become columns. The
// precision has its column already.
static bool gets_column(const char *key) {
    const char *end = key;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return isalpha((unsigned char)*key) && !*end && strcmp(key, "precision") != 0;
}

// Gathers the keys of all cases' `params`, as they first appear. False unless all text is ASCII.
static bool survey(struct document *document, json_t *keys) {
    enum { MOST_KEYS = 1000 };
    struct text line = {0};
    bool is_all_ascii = true;
    for (int i = 0; i < document->count; i++) {
        text_clear(&line);
        document_get_text(document, i, &line);
        is_all_ascii = is_all_ascii && is_ascii(line.data);
        json_t *entry = json_loads(line.data, 0, NULL);
        json_t *params = field_get(entry, "params");
        for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
            const char *key = json_object_iter_key(at);
            if (!json_object_get(keys, key) && json_object_size(keys) < MOST_KEYS &&
                gets_column(key))
                json_object_set_new(keys, key, json_true());
        }
        json_decref(entry);
    }
    text_free(&line);
    return is_all_ascii;
}

static void write_row(FILE *stream, json_t *entry, json_t *keys, const char *run,
                      const char *warnings) {
    json_t *derived = field_object(entry, "csv");
    field_set_text(derived, "warnings", warnings);
    const json_t *history = field_get(entry, "history");
    if (json_array_size(history) > 1)
        json_object_set(derived, "previous", json_array_get(history, json_array_size(history) - 2));
    for (int i = 0; i < COUNT_OF(columns); i++) {
        fputs(i ? "," : "", stream);
        if (columns[i].path)
            write_cell(stream, entry, columns[i].path);
        else
            fputs(run, stream);
    }
    const json_t *params = field_get(entry, "params");
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        fputc(',', stream);
        write_value(stream, json_object_get(params, json_object_iter_key(at)), false);
    }
    fputs("\r\n", stream);
}

static void write_csv(FILE *stream, struct document *document) {
    const bool is_partial = json_is_true(field_get(document->head, "partial"));
    struct words warnings = {0};
    struct text remarks = {0};
    json_t *keys = json_object();
    run_summary_list_warnings(&warnings, document);
    if (field_get(document->head, "baseline.failure"))
        words_add(&warnings, field_text(document->head, "baseline.failure"), 0);
    words_join(&remarks, &warnings, "; ");
    // Without a byte-order mark, Excel reads UTF-8 in the local code page.
    if (!survey(document, keys) || !is_ascii(text_string(&remarks)))
        fputs("\xEF\xBB\xBF", stream);
    for (int i = 0; i < COUNT_OF(columns); i++)
        fprintf(stream, "%s%s", i ? "," : "", columns[i].name);
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        fprintf(stream, ",%s%s", is_name_taken(json_object_iter_key(at)) ? "params." : "",
                json_object_iter_key(at));
    fputs("\r\n", stream);
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        write_row(stream, entry, keys, is_partial ? "partial" : "complete", text_string(&remarks));
        json_decref(entry);
    }
    json_decref(keys);
    text_free(&remarks);
    words_free(&warnings);
}

const struct file_format report_csv = {OPTION_CSV, write_csv};
