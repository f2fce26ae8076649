#include "report/replay/coverage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/replay/phrases.h"
#include "results/field.h"

enum { MOST_REASONS = 24, MOST_LINES = 10 };

struct accounts {
    struct portion replayed, listed, skipped, rest;
    struct reason {
        char *text;
        struct portion portion;
    } reasons[MOST_REASONS];
    int reason_count;
    double logged_ms, here_ms; // at the medians, of the calls that have both
    char cold_cache[8];        // as --cold-cache spells it, for those calls; empty for none
};

int coverage_visit(struct document *document, void (*visit)(const json_t *entry, void *context),
                   void *context) {
    const json_t *files = field_get(document->head, "log.files");
    struct lookup own_files = {0};
    struct lookup seen = {0};
    int foreign = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        if (json_is_string(json_array_get(files, i)))
            *lookup_at(&own_files, json_string_value(json_array_get(files, i))) = 1;
    }
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        char key[PATH_SIZE];
        text_format(key, sizeof key, "%" PRId64 " %s", field_integer(entry, "logged.rank"),
                    field_text(entry, "file"));
        if (field_get(entry, "logged") && !(*lookup_at(&seen, key))++) {
            if (!files || lookup_get(&own_files, field_text(entry, "file")))
                visit(entry, context);
            else
                foreign++;
        }
        json_decref(entry);
    }
    lookup_free(&own_files);
    lookup_free(&seen);
    return foreign;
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
    if (field_get(entry, "time") && field_get(entry, "logged.median_ms") &&
        !field_get(entry, "logged.creation")) {
        const double calls = field_number(entry, "calls");
        accounts->logged_ms += calls * field_number(entry, "logged.median_ms");
        accounts->here_ms += calls * field_number(entry, "time.median_ms");
        text_copy(accounts->cold_cache, sizeof accounts->cold_cache,
                  field_text(entry, "settings.cold-cache"));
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

// Stored results may have any number there.
static int64_t count_cases(const json_t *log, const char *key) {
    return field_integer(log, key) & INT32_MAX;
}

static void add_machine(struct text *line, const json_t *log) {
    if (field_get(log, "version"))
        text_printf(line, " with oneDNN %s", field_text(log, "version"));
    if (field_get(log, "gpu")) {
        text_add(line, ", on a GPU in whole or in part");
        return;
    }
    if (field_get(log, "isa"))
        text_printf(line, " on %s", field_text(log, "isa"));
    if (field_get(log, "threads")) {
        text_add(line, ", ");
        phrases_add_count(line, field_integer(log, "threads"), "thread");
    }
}

static void print_origin(struct text *text, const json_t *log) {
    const int64_t calls = field_integer(log, "calls");
    const int64_t untimed = field_integer(log, "untimed_calls");
    const int64_t without_calls = count_cases(log, "cases_without_calls");
    const bool has_only_creations =
        count_cases(log, "creation_cases") + without_calls == count_cases(log, "cases");
    struct text line = {0};
    text_add(&line, calls ? "The log has " : "The log has no exec or create line");
    if (!calls && (field_get(log, "version") || field_get(log, "isa")))
        text_add(&line, ". It was made");
    if (calls) {
        phrases_add_count(&line, calls, has_only_creations ? "creation" : "call");
        text_add(&line, " in ");
        phrases_add_count(&line, count_cases(log, "cases") - without_calls, "case");
    }
    if (calls > untimed)
        phrases_add_time(&line, ", which took ", field_number(log, "total_ms"), "");
    add_machine(&line, log);
    text_add(&line, ".");
    if (field_get(log, "other_headers"))
        text_add(&line, " That is its first header; others differ from it.");
    if (untimed && untimed == calls)
        text_add(&line, " It has no times.");
    else if (untimed)
        text_printf(&line, " It has no time for %" PRId64 " of them.", untimed);
    if (calls && without_calls) {
        text_add(&line, " It also has ");
        phrases_add_count(&line, without_calls, "case");
        text_add(&line, " that never ran.");
    }
    if (field_get(log, "creation_cases") && calls > untimed)
        text_add(&line, " For want of exec lines, create lines stand in, so their logged times are "
                        "those of creation.");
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

static void print_times(struct text *text, const struct accounts *accounts, const json_t *head) {
    const int64_t threads = field_integer(head, "machine.threads");
    struct text line = {0};
    if (!(accounts->here_ms > 0))
        return;
    phrases_add_time(&line, "At their medians, the timed calls take ", accounts->logged_ms, "");
    phrases_add_time(&line, " in the log and ", accounts->here_ms,
                     " here, where each runs in a loop ");
    if (*accounts->cold_cache)
        text_printf(&line, "with cold %s (--cold-cache=%s)",
                    strcmp(accounts->cold_cache, "wei") == 0 ? "weights" : "caches",
                    accounts->cold_cache);
    else
        text_add(&line, "with warm caches");
    if (threads && field_get(head, "log.threads") && !field_get(head, "machine.gpu") &&
        threads != field_integer(head, "log.threads")) {
        text_add(&line, ", on ");
        phrases_add_count(&line, threads, "thread");
    }
    text_add(&line, ".");
    phrases_end(text, &line, 4);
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
    const int foreign = coverage_visit(document, take, &accounts);
    qsort(accounts.reasons, (size_t)accounts.reason_count, sizeof *accounts.reasons,
          most_time_first);
    text_add(text, text->length ? "\n" : "");
    print_origin(text, log);
    print_portion(text, "Replayed", &accounts.replayed, 2);
    print_times(text, &accounts, document->head);
    print_portion(text, "Only listed", &accounts.listed, 2);
    print_portion(text, "Not run", &accounts.skipped, 2);
    for (int i = 0; i < accounts.reason_count; i++) {
        print_portion(text, accounts.reasons[i].text, &accounts.reasons[i].portion, 4);
        free(accounts.reasons[i].text);
    }
    print_portion(text, "For other reasons", &accounts.rest, 4);
    const int64_t left = count_cases(log, "cases") - accounts.replayed.cases -
                         accounts.listed.cases - accounts.skipped.cases;
    if (left > 0)
        text_printf(text, "  Not selected, or not reached: %" PRId64 " of the cases.\n", left);
    if (foreign)
        text_printf(text, "  Merged from other logs, and left out here: %d of the cases.\n",
                    foreign);
    print_unreadable(text, log);
    print_assumptions(text, field_get(log, "assumed"));
}
