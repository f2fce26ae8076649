#include "report/history_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/duration.h"
#include "results/field.h"

enum { MOST_LINES = 10, MOST_BRIEF = 5 };

static size_t first_shown(const json_t *history, size_t most) {
    return json_array_size(history) > most ? json_array_size(history) - most : 0;
}

static bool has_changed(const json_t *point, const json_t *before, const char *key) {
    return strcmp(field_text(point, key), field_text(before, key)) != 0;
}

static const char *time_mark(const json_t *point) {
    return json_is_true(field_get(point, "disturbed")) ? " [busy]" : "";
}

// The kernel and the library are named in the first line, and then where they change.
static void print_point(struct text *line, const json_t *point, const json_t *before,
                        double last_ms) {
    const char *started = field_text(point, "started");
    const double ms = field_number(point, "median_ms");
    const double ratio = ms / last_ms;
    text_printf(line, "%.10s %.5s  %-8s", started, strlen(started) > 11 ? started + 11 : "",
                field_text(point, "status"));
    if (isfinite(ms)) {
        duration_print(line, ms, true);
        if (isfinite(ratio))
            text_printf(line, " %+5.0f%%", round(100 * (ratio - 1)) + 0.0);
        else
            text_printf(line, "%7s", "");
        text_add(line, time_mark(point));
    }
    if (has_changed(point, before, "kernel") && *field_text(point, "kernel"))
        text_printf(line, "  %s", field_text(point, "kernel"));
    if (has_changed(point, before, "library") && *field_text(point, "library"))
        text_printf(line, "  version %s", field_text(point, "library"));
    while (line->data[line->length - 1] == ' ' && line->length > 1)
        line->data[--line->length] = '\0';
}

void history_text_print(struct text *text, const json_t *entry, const char *indent) {
    const json_t *history = field_get(entry, "history");
    const size_t first = first_shown(history, MOST_LINES);
    struct text line = {0};
    double last_ms = NAN;
    if (first)
        text_printf(text, "%s%zu earlier run%s, and then:\n", indent, first, first == 1 ? "" : "s");
    for (size_t i = first; i < json_array_size(history); i++) {
        text_clear(&line);
        print_point(&line, json_array_get(history, i),
                    i > first ? json_array_get(history, i - 1) : NULL, last_ms);
        if (field_get(json_array_get(history, i), "median_ms"))
            last_ms = field_number(json_array_get(history, i), "median_ms");
        text_add(text, indent);
        text_add_visible(text, line.data);
        text_add(text, "\n");
    }
    text_free(&line);
}

void history_text_print_brief(struct text *text, const json_t *entry) {
    const json_t *history = field_get(entry, "history");
    const size_t first = first_shown(history, MOST_BRIEF);
    text_add(text, first ? "..., " : "");
    for (size_t i = first; i < json_array_size(history); i++) {
        const json_t *point = json_array_get(history, i);
        const enum status status = entry_status(point);
        text_add(text, i > first ? ", " : "");
        if (status == STATUS_COUNT)
            text_add(text, "?");
        else if (outcome_is_failure(status) || !isfinite(field_number(point, "median_ms")))
            text_add(text, outcome_status_name(status));
        else
            duration_print(text, field_number(point, "median_ms"), false);
        text_add(text, time_mark(point));
    }
}

struct movement {
    int index;
    double size; // the logarithm of the longest time over the shortest; infinite for a new status
};

static double measure_movement(const json_t *history) {
    double least = HUGE_VAL;
    double most = 0;
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *point = json_array_get(history, i);
        if (has_changed(point, json_array_get(history, 0), "status"))
            return HUGE_VAL;
        least = fmin(least, field_number(point, "median_ms"));
        most = fmax(most, field_number(point, "median_ms"));
    }
    return most > least && least > 0 ? log(most / least) : 0;
}

static int largest_first(const void *a, const void *b) {
    const struct movement *first = a;
    const struct movement *second = b;
    if (first->size != second->size)
        return first->size > second->size ? -1 : 1;
    return first->index - second->index;
}

void history_text_print_all(struct text *text, struct document *document, int limit) {
    if (!field_get(document->head, "has_history"))
        return;
    struct movement *movements = memory_new((size_t)document->count + 1, sizeof *movements);
    struct text title = {0};
    int count = 0;
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        if (field_get(entry, "history"))
            movements[count++] =
                (struct movement){i, measure_movement(field_get(entry, "history"))};
        json_decref(entry);
    }
    qsort(movements, (size_t)count, sizeof *movements, largest_first);
    if (count)
        text_printf(text, "\nHistory (%d), the largest changes first:\n", count);
    for (int i = 0; i < count && i < limit; i++) {
        json_t *entry = document_get(document, movements[i].index);
        text_clear(&title);
        entry_print_title(&title, entry);
        text_add(text, "  ");
        text_add_visible(text, title.data);
        text_add(text, "\n");
        history_text_print(text, entry, "    ");
        json_decref(entry);
    }
    if (count > limit)
        text_printf(text, "  and %d more, which --html and --json have\n", count - limit);
    text_free(&title);
    free(movements);
}
