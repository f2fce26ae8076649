#include "report/model_summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "input/model/forward_pass.h"
#include "report/console/terminal.h"
#include "report/replay/phrases.h"
#include "results/field.h"
#include "results/models.h"

// Whether the option is among those of the total's contender.
static bool has_option(const json_t *total, const char *option) {
    struct words options = {0};
    words_split(field_text(total, "contender"), &options, &(int){0}, &(struct error){""});
    const bool has_it = words_contain(&options, option);
    words_free(&options);
    return has_it;
}

// Adds those of a total's options that all the totals have, or else the others.
static void print_options(struct text *text, const json_t *total, const json_t *totals,
                          bool wants_common) {
    struct words options = {0};
    words_split(field_text(total, "contender"), &options, &(int){0}, &(struct error){""});
    for (int i = 0, printed = 0; i < options.count; i++) {
        bool is_common = true;
        for (size_t j = 0; is_common && j < json_array_size(totals); j++)
            is_common = has_option(json_array_get(totals, j), options.items[i].text);
        if (is_common == wants_common) {
            text_add(text, printed++ ? " " : "");
            text_add_visible(text, options.items[i].text);
        }
    }
    words_free(&options);
}

static void print_title(struct text *text, const json_t *model, const json_t *totals) {
    const double parameters = field_number(model, "parameters");
    struct text line = {0};
    struct text options = {0};
    text_printf(&line, "%s: %s, ", field_text(model, "file"), field_text(model, "type"));
    phrases_add_count(&line, field_integer(model, "layers"), "layer");
    if (parameters >= 9.995e8)
        text_printf(&line, ", %.3g billion parameters", parameters / 1e9);
    else if (parameters >= 1e6)
        text_printf(&line, ", %.3g million parameters", parameters / 1e6);
    else
        text_printf(&line, ", %.0f parameters", parameters);
    print_options(&options, json_array_get(totals, 0), totals, true);
    text_printf(&line, "%s%s.", options.length ? ", with " : "", text_string(&options));
    phrases_end(text, &line, 0);
    text_free(&options);
}

static size_t count_cold(const json_t *totals) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(totals); i++)
        count += field_get(json_array_get(totals, i), "cold") != NULL;
    return count;
}

static void print_scope(struct text *text, const json_t *model, const json_t *totals) {
    struct text line = {0};
    text_add(&line, "Left out: ");
    field_join(&line, model, "left_out", ", ");
    text_add(&line, ". The head runs for the last token only.");
    if (json_array_size(totals) && count_cold(totals) == json_array_size(totals))
        text_add(&line, " Weights are timed cold.");
    phrases_end(text, &line, 2);
}

// At least three digits, and no exponent. `sign` marks a bound.
static void print_figure(struct text *text, int width, const char *sign, double value) {
    char figure[48];
    const int decimals = value > 0 && value < 100 ? (int)fmin(2 - floor(log10(value)), 9) : 0;
    text_format(figure, sizeof figure, "%s%.*f", sign, decimals, value);
    text_printf(text, "  %*s", width, isfinite(value) ? figure : "-");
}

static void print_figures(struct text *text, const json_t *total) {
    const bool is_complete = json_is_true(field_get(total, "complete"));
    text_printf(text, "  %6" PRId64 "  %7" PRId64, field_integer(total, "tokens"),
                field_integer(total, "context"));
    for (enum model_part part = 0; part < PART_COUNT; part++) {
        const char *name = forward_pass_part_name(part);
        const double share =
            field_number(field_get(total, "parts"), name) / field_number(total, "ms");
        char cell[16];
        text_format(cell, sizeof cell, "%.0f%%", 100 * share);
        text_printf(text, "  %*s", (int)strlen(name), isfinite(share) ? cell : "-");
    }
    print_figure(text, 9, is_complete ? "" : ">", field_number(total, "ms"));
    print_figure(text, 8, is_complete ? "" : "<", field_number(total, "tokens_per_s"));
    print_figure(text, 10, is_complete ? "" : ">", field_number(total, "ms_per_token"));
    text_printf(text, "%s%s\n", field_get(total, "disturbed") ? " [busy]" : "",
                field_get(total, "unchecked") ? " [unchecked]" : "");
}

static void print_gaps(struct text *text, const json_t *total) {
    const json_t *lacks = field_get(total, "lacks");
    const int64_t missing =
        (field_integer(total, "cases") & INT32_MAX) - field_integer(total, "timed");
    const int64_t absent = missing - (int64_t)json_array_size(lacks);
    struct text line = {0};
    if (missing <= 0)
        return;
    text_printf(&line, "This total lacks %" PRId64 " of its %" PRId64 " cases: ", missing,
                field_integer(total, "cases"));
    for (size_t i = 0; i < json_array_size(lacks); i++)
        text_printf(&line, "%s%s (%s)", i ? ", " : "", field_text(json_array_get(lacks, i), "name"),
                    field_text(json_array_get(lacks, i), "status"));
    if (absent > 0)
        text_printf(&line, "%s%" PRId64 " not in this run", lacks ? ", " : "", absent);
    text_add(&line, ".");
    phrases_end(text, &line, 4);
}

static void print_notes(struct text *text, const json_t *total, bool others_are_warm) {
    struct text line = {0};
    print_gaps(text, total);
    if (field_get(total, "reference_kernels")) {
        text_add(&line, "On a reference kernel: ");
        field_join(&line, total, "reference_kernels", ", ");
        text_add(&line, ".");
    }
    if (others_are_warm && field_get(total, "cold"))
        text_printf(&line, "%sWeights are timed cold.", line.length ? " " : "");
    if (line.length)
        phrases_end(text, &line, 4);
}

// A contender with no option of its own, as beside a plug-in, goes by its library.
static int make_labels(struct text *labels, const json_t *totals) {
    bool differ = false;
    int width = 0;
    for (size_t i = 0; i < json_array_size(totals); i++) {
        print_options(&labels[i], json_array_get(totals, i), totals, false);
        differ = differ || labels[i].length;
    }
    for (size_t i = 0; i < json_array_size(totals); i++) {
        const json_t *total = json_array_get(totals, i);
        if (differ && !labels[i].length)
            text_add_visible(&labels[i], field_text(total, "library"));
        if (field_get(total, "round"))
            text_printf(&labels[i], "%srun %" PRId64, labels[i].length ? ", " : "",
                        field_integer(total, "round"));
        width = (int)number_max(width, terminal_columns(text_string(&labels[i])));
    }
    return width;
}

static void print_table(struct text *text, const json_t *totals) {
    const size_t count = json_array_size(totals);
    struct text *labels = memory_new(count, sizeof *labels);
    const int width = make_labels(labels, totals);
    const bool some_are_warm = count_cold(totals) < count;
    text_printf(text, "%*s  tokens  context", width ? width + 2 : 0, "");
    for (enum model_part part = 0; part < PART_COUNT; part++)
        text_printf(text, "  %s", forward_pass_part_name(part));
    text_add(text, "  ms a pass  tokens/s  ms a token\n");
    for (size_t i = 0; i < count; i++) {
        const char *label = text_string(&labels[i]);
        if (width)
            text_printf(text, "  %s%*s", label, width - terminal_columns(label), "");
        print_figures(text, json_array_get(totals, i));
        print_notes(text, json_array_get(totals, i), some_are_warm);
        text_free(&labels[i]);
    }
    free(labels);
}

void model_summary_print(struct text *text, const json_t *head) {
    const json_t *models = field_get(head, "models");
    const json_t *times = field_get(head, "model_times");
    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        if (models_find(head, field_text(model, "id")) != model)
            continue;
        json_t *totals = json_array();
        for (size_t j = 0; j < json_array_size(times); j++) {
            if (strcmp(field_text(json_array_get(times, j), "model"), field_text(model, "id")) == 0)
                json_array_append(totals, json_array_get(times, j));
        }
        text_add(text, text->length ? "\n" : "");
        print_title(text, model, totals);
        print_scope(text, model, totals);
        if (json_array_size(totals))
            print_table(text, totals);
        json_decref(totals);
    }
}
