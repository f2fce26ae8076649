#include "report/console/compare_summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/duration.h"
#include "report/replay/phrases.h"
#include "results/field.h"
#include "results/totals.h"

enum { MOST_LABELS = 40, WORST = 5 };

static const char *const verdicts[] = {"faster", "same", "unclear", "slower"};

struct standing {
    char *label, *key;
    int cases, by_verdict[COUNT_OF(verdicts)];
    double log_ratios;
    struct bad_case {
        double ratio;
        char *line;
    } worst[WORST + 1];
};

struct standings {
    int count;
    struct standing at[MOST_LABELS];
};

static struct standing *find(struct standings *standings, const char *label) {
    struct text key = {0};
    totals_print_key(&key, label);
    struct standing *standing = standings->at;
    while (standing < standings->at + standings->count && strcmp(standing->key, key.data) != 0)
        standing++;
    if (standing == standings->at + MOST_LABELS) {
        standing = NULL;
    } else if (!standing->key) {
        *standing = (struct standing){memory_copy_string(label), memory_copy_string(key.data)};
        standings->count++;
    } else if (strcmp(standing->label, label) != 0) {
        free(standing->label);
        standing->label = memory_copy_string(key.data);
    }
    text_free(&key);
    return standing;
}

static void keep_if_bad(struct standing *standing, double ratio, const json_t *entry,
                        const char *other_kernel) {
    struct text title = {0};
    struct text line = {0};
    const char *kernel = field_text(entry, "kernel");
    const char *name = field_text(entry, "name");
    text_printf(&title, "%s%s%s (%s", name, *name ? ": " : "", field_text(entry, "contest"),
                kernel);
    text_printf(&title, "%s%s)", strcmp(kernel, other_kernel) ? " against " : "",
                strcmp(kernel, other_kernel) ? other_kernel : "");
    text_add_visible(&line, title.data);
    text_free(&title);
    int place = WORST;
    for (; place > 0 && standing->worst[place - 1].ratio < ratio; place--)
        standing->worst[place] = standing->worst[place - 1];
    standing->worst[place] = (struct bad_case){ratio, line.data};
    free(standing->worst[WORST].line);
    standing->worst[WORST] = (struct bad_case){0};
}

static void take(struct standings *standings, const json_t *entry) {
    struct text label = {0};
    const json_t *figures =
        field_get(entry, "contest") ? totals_find_comparison(&label, entry) : NULL;
    if (!figures)
        return;
    const double ratio = field_number(figures, "ratio");
    struct standing *standing = find(standings, label.data);
    text_free(&label);
    const int verdict = names_find(NAMES(verdicts), field_text(figures, "verdict"));
    if (!standing || verdict < 0)
        return;
    standing->cases++;
    standing->by_verdict[verdict]++;
    standing->log_ratios += log(ratio);
    if (ratio > 1)
        keep_if_bad(standing, ratio, entry, field_text(figures, "kernel"));
}

static void print_standing(struct text *text, const struct standing *standing) {
    const double mean = exp(standing->log_ratios / standing->cases);
    text_add_visible(text, standing->label);
    text_printf(text, ": %.*f times the time, as a geometric mean of %d cases (",
                mean < 0.1 ? 4 : 2, mean, standing->cases);
    for (int i = 0, listed = 0; i < COUNT_OF(verdicts); i++) {
        if (standing->by_verdict[i])
            text_printf(text, "%s%d %s", listed++ ? ", " : "", standing->by_verdict[i],
                        verdicts[i]);
    }
    text_printf(text, ").%s\n", standing->worst[0].line ? " The worst:" : "");
    for (const struct bad_case *bad = standing->worst; bad->line; bad++)
        text_printf(text, "  %5.2f  %s\n", bad->ratio, bad->line);
}

static void print_total(struct text *text, const json_t *total) {
    struct text line = {0};
    text_printf(&line, "%s, weighted by calls: ", field_text(total, "label"));
    duration_print(&line, field_number(total, "ms"), false);
    if (field_get(total, "ratio")) {
        text_add(&line, " against ");
        duration_print(&line, field_number(total, "base_ms"), false);
    }
    text_add(&line, " for ");
    if (field_get(total, "all_calls"))
        text_printf(&line, "only %lld of ", (long long)field_integer(total, "calls"));
    phrases_add_count(
        &line, field_integer(total, field_get(total, "all_calls") ? "all_calls" : "calls"), "call");
    if (field_get(total, "ratio"))
        text_printf(&line, ", %.2f times the time", field_number(total, "ratio"));
    if (field_get(total, "verdict"))
        text_printf(&line, " (%.2f to %.2f): %s", field_number(total, "low"),
                    field_number(total, "high"), field_text(total, "verdict"));
    text_add(&line, field_get(total, "disturbed") ? "; some of these times were disturbed." : ".");
    phrases_end(text, &line, 0);
}

// The summary of a log has the run's own total already, but not that of each swept precision.
void compare_summary_print_totals(struct text *text, const json_t *head) {
    const json_t *totals = field_get(head, "totals");
    for (size_t i = 0, printed = 0; i < json_array_size(totals); i++) {
        const json_t *total = json_array_get(totals, i);
        if (field_get(head, "log") && strcmp(field_text(total, "label"), "This run") == 0)
            continue;
        text_add(text, !printed++ && text->length ? "\n" : "");
        print_total(text, total);
    }
}

void compare_summary_print(struct text *text, struct document *document) {
    struct standings standings = {0};
    text_add(text, "");
    for (int i = 0; json_is_true(field_get(document->head, "compares")) && i < document->count;
         i++) {
        json_t *entry = document_get(document, i);
        take(&standings, entry);
        json_decref(entry);
    }
    for (struct standing *standing = standings.at; standing < standings.at + standings.count;
         standing++) {
        if (standing->cases > 1)
            print_standing(text, standing);
        for (int i = 0; i < WORST; i++)
            free(standing->worst[i].line);
        free(standing->label);
        free(standing->key);
    }
}
