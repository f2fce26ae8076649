// The console of `dnnprobe compare`: a small table for each case, once all its variants are in.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "report/console/accuracy_text.h"
#include "report/console/console.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "report/duration.h"
#include "report/roof.h"
#include "results/field.h"

enum { LABEL, KERNEL, STATUS, SQNR, MAX_ERROR, TIME, RATE, ROOF, SPEEDUP, VERDICT, COLUMNS };

struct side_by_side {
    FILE *stream;
    json_t *group;
    struct words plugins; // those that have been introduced
};

static void *begin(FILE *stream, const struct run_start *start) {
    struct side_by_side *console = memory_new(1, sizeof *console);
    console->stream = stream;
    console->group = json_array();
    if (start->device && start->suite->cases[0].variant_count)
        fputs("The base: ", stream);
    console_print_device(stream, start->device);
    if (start->device)
        words_add(&console->plugins, start->device->library_version, 0);
    return console;
}

static void print_factor(struct text *text, double factor) {
    if (factor < 0.095)
        text_printf(text, "1/%.0f", 1 / factor);
    else
        text_printf(text, "%.*f", factor >= 99.5 ? 0 : factor >= 9.95 ? 1 : 2, factor);
}

// A library goes by its version, where that tells it from the base's.
static void print_label(struct text *text, const json_t *entry, const json_t *group) {
    const char *label = field_text(entry, "contender");
    const char *version = field_text(entry, "library.version");
    bool is_telling = text_starts_with(label, "--lib=") && !strchr(label, ' ');
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *other = json_array_get(group, i);
        is_telling = is_telling &&
                     (other == entry || strcmp(version, field_text(other, "library.version")) != 0);
    }
    if (is_telling && *version)
        text_printf(text, "%s ", details_library(entry));
    text_add_visible(text, is_telling && *version ? version : label);
}

static const char *rate_key(const json_t *group) {
    for (size_t i = 0; i < json_array_size(group); i++) {
        if (field_get(json_array_get(group, i), "gflops"))
            return "gflops";
    }
    return "gbps";
}

// The row of the entry's base, from 1, or 0 if it has none.
static size_t base_row(const json_t *entry, const json_t *group) {
    for (size_t i = 0; i < json_array_size(group); i++) {
        if (strcmp(field_text(entry, "versus.id"), field_text(json_array_get(group, i), "id")) == 0)
            return i + 1;
    }
    return 0;
}

static void fill_cells(struct text cells[COLUMNS], const json_t *entry, const json_t *group) {
    const bool is_scalar = json_is_true(field_get(entry, "time.estimated"));
    const double rate = field_number(entry, rate_key(group));
    const bool walks = field_get(entry, "choice");
    if (!walks && !is_scalar)
        print_label(&cells[LABEL], entry, group);
    text_printf(&cells[KERNEL], "%s%s", field_text(entry, walks ? "contender" : "kernel"),
                field_get(entry, "reference_kernel") ? " [ref]" : "");
    text_printf(&cells[STATUS], "%s%s", is_scalar ? "estimate" : details_status(entry),
                details_time_mark(entry));
    accuracy_text_print_cells(&cells[SQNR], &cells[MAX_ERROR], entry);
    if (field_get(entry, "time"))
        duration_print(&cells[TIME], field_number(entry, "time.median_ms"), true);
    if (isfinite(rate))
        details_print_rate(&cells[RATE], rate, 0);
    roof_print(&cells[ROOF], entry);
    if (!field_get(entry, "versus") && field_get(entry, "time") && json_array_size(group) > 1)
        text_add(&cells[VERDICT], field_integer(entry, "choice") == 1 ? "first choice" : "base");
    if (!field_get(entry, "versus"))
        return;
    print_factor(&cells[SPEEDUP], 1 / field_number(entry, "versus.ratio"));
    text_printf(&cells[VERDICT], "%s (", field_text(entry, "versus.verdict"));
    print_factor(&cells[VERDICT], 1 / field_number(entry, "versus.high"));
    text_add(&cells[VERDICT], " to ");
    print_factor(&cells[VERDICT], 1 / field_number(entry, "versus.low"));
    text_add(&cells[VERDICT], ")");
    if (base_row(entry, group) > 1)
        text_printf(&cells[VERDICT], ", against row %zu", base_row(entry, group));
}

static void print_row(struct text *text, const struct text cells[COLUMNS],
                      const int widths[COLUMNS]) {
    for (int column = 0; column < COLUMNS; column++) {
        const int padding = widths[column] - terminal_columns(text_string(&cells[column]));
        const bool is_figure = column >= SQNR && column <= SPEEDUP;
        if (widths[column])
            text_printf(text, "  %*s%s%*s", is_figure ? padding : 0, "",
                        text_string(&cells[column]), is_figure ? 0 : padding, "");
    }
    while (text->data[text->length - 1] == ' ')
        text->data[--text->length] = '\0';
    text_add(text, "\n");
}

static void print_table(struct text *text, const json_t *group, int width) {
    const int rows = 1 + (int)json_array_size(group);
    const char *const titles[COLUMNS] = {"",
                                         "kernel",
                                         "status",
                                         "SQNR",
                                         "max error",
                                         "median",
                                         strcmp(rate_key(group), "gflops") == 0 ? "GFLOP/s"
                                                                                : "GB/s",
                                         "roof",
                                         "speed-up",
                                         "verdict (95%)"};
    struct text(*cells)[COLUMNS] = memory_new((size_t)rows, sizeof *cells);
    int widths[COLUMNS] = {0};
    for (int row = 1; row < rows; row++) {
        fill_cells(cells[row], json_array_get(group, (size_t)row - 1), group);
        for (int column = 0; column < COLUMNS; column++) {
            if (cells[row][column].length)
                widths[column] = (int)number_max(
                    widths[column], number_max(terminal_columns(cells[row][column].data),
                                               terminal_columns(titles[column])));
        }
    }
    for (int column = 0; column < COLUMNS; column++)
        text_add(&cells[0][column], titles[column]);
    for (int row = 0; row < rows; row++) {
        print_row(text, cells[row], widths);
        if (row)
            console_print_notes(text, json_array_get(group, (size_t)row - 1), width);
        for (int column = 0; column < COLUMNS; column++)
            text_free(&cells[row][column]);
    }
    free(cells);
}

// A plug-in's description, such as the version of its BLAS, is shown before its first case.
static void introduce_plugins(struct text *text, struct side_by_side *console) {
    for (size_t i = 0; i < json_array_size(console->group); i++) {
        const json_t *entry = json_array_get(console->group, i);
        const char *name = field_text(entry, "library.version");
        if (!details_is_plugin(entry) || !field_get(entry, "library.with") ||
            words_contain(&console->plugins, name))
            continue;
        words_add(&console->plugins, name, 0);
        details_print_library(text, entry);
        text_add(text, "\n");
    }
}

static void add(void *state, const struct record *record) {
    struct side_by_side *console = state;
    json_array_append(console->group, record->entry);
    if (record->has_followers)
        return;
    const json_t *base = json_array_get(console->group, 0);
    const int width = terminal_width(console->stream);
    struct text text = {0};
    introduce_plugins(&text, console);
    console_print_title(&text, field_text(base, "name"), field_text(base, "contest"), width);
    print_table(&text, console->group, width);
    struct text footnotes = {0};
    accuracy_text_print_footnotes(&footnotes, console->group);
    terminal_wrap(&text, text_string(&footnotes), 0, 4, width);
    text_free(&footnotes);
    if (field_number(base, "fastest.ratio") > 1)
        text_printf(&text, "  The first choice is not the fastest: %s is %.2f times as fast.\n",
                    field_text(base, "fastest.kernel"), field_number(base, "fastest.ratio"));
    fputs(text.data, console->stream);
    text_free(&text);
    json_array_clear(console->group);
}

static void end(void *state, const struct run_end *run) {
    struct side_by_side *console = state;
    console_print_closing(console->stream, run);
    json_decref(console->group);
    words_free(&console->plugins);
    free(console);
}

const struct console_format console_side_by_side = {true, begin, add, end};
