// CSV as in RFC 4180, with a row for each case.
#include <ctype.h>
#include <string.h>

#include "report/report.h"
#include "report/run_summary.h"
#include "results/field.h"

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
    {"arithmetic", "arithmetic"},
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

static void write_cell(FILE *stream, const json_t *entry, const char *path) {
    const json_t *value = field_get(entry, path);
    struct text list = {0};
    field_join(&list, entry, path, ",");
    if (json_is_integer(value))
        fprintf(stream, "%lld", json_integer_value(value));
    else if (json_is_real(value))
        fprintf(stream, "%.10g", json_real_value(value));
    else
        write_text(stream, json_is_array(value) ? list.data : field_text(entry, path),
                   strcmp(path, "library.version") == 0);
    text_free(&list);
}

static bool is_ascii(struct document *document, const char *remarks) {
    struct text line = {0};
    unsigned bits = 0;
    for (; *remarks; remarks++)
        bits |= (unsigned char)*remarks;
    for (int i = 0; i < document->count && bits < 0x80; i++) {
        text_clear(&line);
        document_get_text(document, i, &line);
        for (size_t at = 0; at < line.length; at++)
            bits |= (unsigned char)line.data[at];
    }
    text_free(&line);
    return bits < 0x80;
}

static void write_csv(FILE *stream, struct document *document) {
    const bool is_partial = json_is_true(field_get(document->head, "partial"));
    struct words warnings = {0};
    struct text remarks = {0};
    run_summary_list_warnings(&warnings, document);
    if (field_get(document->head, "baseline.failure"))
        words_add(&warnings, field_text(document->head, "baseline.failure"), 0);
    words_join(&remarks, &warnings, "; ");
    // Without a byte-order mark, Excel reads UTF-8 in the local code page.
    if (!is_ascii(document, text_string(&remarks)))
        fputs("\xEF\xBB\xBF", stream);
    for (int i = 0; i < COUNT_OF(columns); i++)
        fprintf(stream, "%s,", columns[i].name);
    fputs("run,disturbed,unclear,warnings\r\n", stream);
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        for (int j = 0; j < COUNT_OF(columns); j++) {
            write_cell(stream, entry, columns[j].path);
            fputc(',', stream);
        }
        fprintf(stream, "%s,%s,", is_partial ? "partial" : "complete",
                !field_get(entry, "time.disturbed") ? ""
                : entry_is_disturbed(entry)         ? "1"
                                                    : "0");
        write_cell(stream, entry, "unclear");
        fputc(',', stream);
        write_text(stream, text_string(&remarks), false);
        fputs("\r\n", stream);
        json_decref(entry);
    }
    text_free(&remarks);
    words_free(&warnings);
}

const struct file_format report_csv = {OPTION_CSV, write_csv};
