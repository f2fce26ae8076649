#include "report/replay/coverage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/duration.h"
#include "report/replay/phrases.h"
#include "results/field.h"

enum { MOST_REASONS = 24, MOST_LINES = 10 };

struct accounts {
    struct portion replayed, listed, skipped, creations, rest;
    struct reason {
        char *text;
        struct portion portion;
    } reasons[MOST_REASONS];
    int reason_count;
    double logged_ms, here_ms; // at the medians, of the calls that have both
};

void coverage_visit(struct document *document, void (*visit)(const json_t *entry, void *context),
                    void *context) {
    struct lookup seen = {0};
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        char key[PATH_SIZE];
        text_format(key, sizeof key, "%" PRId64 " %s", field_integer(entry, "logged.rank"),
                    field_text(entry, "file"));
        if (field_get(entry, "logged") && !(*lookup_at(&seen, key))++)
            visit(entry, context);
        json_decref(entry);
    }
    lookup_free(&seen);
}

static struct portion *portion_for_reason(struct accounts *accounts, const json_t *entry) {
    char text[512];
    text_format(text, sizeof text, "%s (%s)", field_text(entry, "logged.primitive"),
                field_text(entry, "reason"));
    for (int i = 0; i < accounts->reason_count; i++) {
        if (strcmp(accounts->reasons[i].text, text) == 0)
            return &accounts->reasons[i].portion;
    }
    if (accounts->reason_count == MOST_REASONS)
        return &accounts->rest;
    accounts->reasons[accounts->reason_count].text = memory_copy_string(text);
    return &accounts->reasons[accounts->reason_count++].portion;
}

static void take(const json_t *entry, void *context) {
    struct accounts *accounts = context;
    const enum status status = entry_status(entry);
    const bool is_refused = status >= STATUS_SKIPPED && status <= STATUS_INVALID_ARGUMENTS;
    phrases_count(is_refused                ? &accounts->skipped
                  : status == STATUS_LISTED ? &accounts->listed
                                            : &accounts->replayed,
                  entry);
    if (is_refused)
        phrases_count(portion_for_reason(accounts, entry), entry);
    if (field_get(entry, "logged.creation")) {
        phrases_count(&accounts->creations, entry);
    } else if (field_get(entry, "time")) {
        const double calls = field_number(entry, "calls");
        accounts->logged_ms += calls * field_number(entry, "logged.median_ms");
        accounts->here_ms += calls * field_number(entry, "time.median_ms");
    }
}

static void print_portion(struct text *text, const char *title, const struct portion *portion,
                          int indent) {
    struct text line = {0};
    if (!portion->cases)
        return;
    text_printf(&line, "%s: ", title);
    phrases_add_portion(&line, portion);
    text_add(&line, ".");
    phrases_end(text, &line, indent);
}

static void print_origin(struct text *text, const json_t *log) {
    struct text line = {0};
    text_add(&line, "The log has ");
    phrases_add_count(&line, field_integer(log, "calls"), "call");
    text_add(&line, " in ");
    phrases_add_count(&line, field_integer(log, "cases"), "case");
    text_add(&line, ", which took ");
    duration_print(&line, field_number(log, "total_ms"), false);
    if (field_get(log, "version"))
        text_printf(&line, " with oneDNN %s", field_text(log, "version"));
    if (field_get(log, "isa"))
        text_printf(&line, " on %s", field_text(log, "isa"));
    if (field_get(log, "threads")) {
        text_add(&line, ", ");
        phrases_add_count(&line, field_integer(log, "threads"), "thread");
    }
    text_add(&line, ".");
    phrases_end(text, &line, 0);
}

static void print_unreadable(struct text *text, const json_t *log) {
    const json_t *lines = field_get(log, "unreadable_lines");
    const int64_t count = field_integer(log, "unreadable");
    struct text line = {0};
    text_add(&line, count ? "Unreadable, and so not counted: " : "Every line of a call was read");
    if (count)
        phrases_add_count(&line, count, "line");
    text_add(&line, count > MOST_LINES ? ". The first are:" : ".");
    phrases_end(text, &line, 2);
    for (size_t i = 0; i < json_array_size(lines) && i < MOST_LINES; i++) {
        const json_t *item = json_array_get(lines, i);
        text_printf(&line, "%s, line %" PRId64 ": %s", field_text(item, "file"),
                    field_integer(item, "line"), field_text(item, "reason"));
        phrases_end(text, &line, 4);
    }
}

static void print_assumptions(struct text *text, const json_t *assumed) {
    for (size_t i = 0; i < json_array_size(assumed); i++) {
        struct text line = {0};
        text_add(&line, "Assumed for ");
        phrases_add_count(&line, field_integer(json_array_get(assumed, i), "calls"), "call");
        text_printf(&line, ": %s.", field_text(json_array_get(assumed, i), "text"));
        phrases_end(text, &line, 2);
    }
}

static void print_times(struct text *text, const struct accounts *accounts) {
    struct text line = {0};
    if (accounts->here_ms > 0) {
        text_add(&line, "At their medians, the timed calls take ");
        duration_print(&line, accounts->logged_ms, false);
        text_add(&line, " in the log and ");
        duration_print(&line, accounts->here_ms, false);
        text_add(&line, " here, where each runs in a loop with warm caches.");
        phrases_end(text, &line, 4);
    }
    if (accounts->creations.cases) {
        text_add(&line, "For want of exec lines, the log's ");
        phrases_add_count(&line, accounts->creations.calls, "create line");
        text_add(&line, " stood in, so the logged times are those of creation.");
        phrases_end(text, &line, 2);
    }
}

static int most_time_first(const void *a, const void *b) {
    const double times[] = {((const struct reason *)a)->portion.ms,
                            ((const struct reason *)b)->portion.ms};
    return (times[0] < times[1]) - (times[0] > times[1]);
}

void coverage_print(struct text *text, struct document *document) {
    const json_t *log = field_get(document->head, "log");
    struct accounts accounts = {0};
    if (!log)
        return;
    coverage_visit(document, take, &accounts);
    qsort(accounts.reasons, (size_t)accounts.reason_count, sizeof *accounts.reasons,
          most_time_first);
    text_add(text, text->length ? "\n" : "");
    print_origin(text, log);
    print_portion(text, "Replayed", &accounts.replayed, 2);
    print_times(text, &accounts);
    print_portion(text, "Only listed", &accounts.listed, 2);
    print_portion(text, "Not run", &accounts.skipped, 2);
    for (int i = 0; i < accounts.reason_count; i++) {
        print_portion(text, accounts.reasons[i].text, &accounts.reasons[i].portion, 4);
        free(accounts.reasons[i].text);
    }
    print_portion(text, "For other reasons", &accounts.rest, 4);
    const int64_t left = field_integer(log, "cases") - accounts.replayed.cases -
                         accounts.listed.cases - accounts.skipped.cases;
    if (left > 0)
        text_printf(text, "  Not selected, or not reached: %" PRId64 " of the cases.\n", left);
    print_unreadable(text, log);
    print_assumptions(text, field_get(log, "assumed"));
}
