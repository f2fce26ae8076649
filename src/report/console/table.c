// The table of `dnnprobe run`. Rows are printed as cases end, so the layout is fixed beforehand
// from the list of cases: options that a run of cases shares become its heading.
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "report/console/accuracy_text.h"
#include "report/console/console.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "report/duration.h"
#include "report/roof.h"

enum {
    KERNEL_WIDTH = 34,
    NARROW_KERNEL_WIDTH = 22,
    LEAST_PROBLEM_WIDTH = 12,
    LEAST_WIDTH_FOR_ROOFS = 72,
    MAIN_FIGURES_WIDTH = 33,  // median, interval, GFLOP/s, GB/s
    EXTRA_FIGURES_WIDTH = 20, // minimum, creation
};

struct table {
    FILE *stream;
    const struct suite *suite;
    int width, status_width, problem_width, kernel_width;
    bool timed, has_roofs, has_extras;
    struct words heading; // the options that rows leave out
    int heading_end;      // the first case that it does not cover
    int reference_kernels, unchecked;
};

// The words of a case's line. Checking and timing is the default here, so not worth a word.
static void read_words(const struct suite *suite, int index, struct words *words) {
    static const char usual[] = "--mode=CP ";
    const char *line = suite->cases[index].line;
    words_split(line + (text_starts_with(line, usual) ? strlen(usual) : 0), words, &(int){0},
                &(struct error){""});
}

static bool has_timed_case(const struct suite *suite) {
    for (int i = 0; i < suite->count; i++) {
        if (mode_times(suite->cases[i].mode))
            return true;
    }
    return false;
}

// Keeps the options that `other` has too. The last word of a line is its descriptor.
static struct words shared_options(const struct words *options, int count,
                                   const struct words *other) {
    struct words shared = {0};
    for (int i = 0; i < count; i++) {
        if (words_contain(other, options->items[i].text))
            words_add(&shared, options->items[i].text, 0);
    }
    return shared;
}

// The entry of a case file that made the case, if that has a name.
static const struct annotation *named_group(const struct suite *suite, int index) {
    const struct annotation *annotation = suite->cases[index].annotation;
    return annotation && annotation->name && *annotation->name ? annotation : NULL;
}

// A heading covers the cases that have its options and no more. Where options change from one
// case to the next, as in a sweep, it covers them all, and rows show what differs.
static int find_heading(const struct suite *suite, int first, struct words *heading) {
    struct words previous = {0};
    read_words(suite, first, &previous);
    *heading = shared_options(&previous, previous.count - 1, &previous);
    int end = first + 1;
    for (; end < suite->count && named_group(suite, end) == named_group(suite, first); end++) {
        struct words words = {0};
        read_words(suite, end, &words);
        struct words shared = shared_options(heading, heading->count, &words);
        const bool same_descriptor =
            strcmp(words.items[words.count - 1].text, previous.items[previous.count - 1].text) == 0;
        const bool is_sweep = heading->count < previous.count - 1;
        const bool fits =
            shared.count == heading->count && (is_sweep || words.count - 1 == shared.count);
        words_free(&previous);
        previous = words;
        words_free(fits || same_descriptor ? heading : &shared);
        if (!fits && !same_descriptor)
            break;
        *heading = shared;
    }
    words_free(&previous);
    return end;
}

static void print_label(struct text *text, const struct suite *suite, int index,
                        const struct words *heading) {
    struct words words = {0};
    read_words(suite, index, &words);
    text_add(text, words.items[words.count - 1].text);
    for (int i = 0; i + 1 < words.count; i++) {
        if (!words_contain(heading, words.items[i].text))
            text_printf(text, " %s", words.items[i].text);
    }
    words_free(&words);
}

// Wide enough for every problem that fits the room. 0, for a line each, if most do not.
static int column_width(const int *widths, int count, int room) {
    int longest = LEAST_PROBLEM_WIDTH;
    int fitting = 0;
    for (int i = 0; i < count; i++) {
        fitting += widths[i] <= room;
        longest = widths[i] <= room && widths[i] > longest ? widths[i] : longest;
    }
    return 2 * fitting > count && longest <= room ? longest : 0;
}

static void choose_widths(struct table *table) {
    enum { LOOKED_AT = 2000 };
    const struct suite *suite = table->suite;
    struct words heading = {0};
    struct text label = {0};
    int widths[LOOKED_AT];
    int count = 0;
    for (int i = 0, end = 0; i < suite->count && i < LOOKED_AT; i++) {
        if (i == end) {
            words_free(&heading);
            end = find_heading(suite, i, &heading);
        }
        text_clear(&label);
        print_label(&label, suite, i, &heading);
        widths[count++] = terminal_columns(label.data);
    }
    words_free(&heading);
    text_free(&label);

    // What is left after the figures goes to the problem, then to the kernel, then to the extras.
    const int room = table->width - table->status_width - 2 -
                     (table->timed ? MAIN_FIGURES_WIDTH : 0) -
                     (table->has_roofs ? 1 + ROOF_WIDTH : 0);
    table->problem_width = column_width(widths, count, room - NARROW_KERNEL_WIDTH);
    const int rest = room - table->problem_width;
    table->has_extras = table->timed && rest - EXTRA_FIGURES_WIDTH >= NARROW_KERNEL_WIDTH;
    table->kernel_width = (int)number_max(
        8, number_min(KERNEL_WIDTH, rest - (table->has_extras ? EXTRA_FIGURES_WIDTH : 0)));
}

static void pad_to(struct text *row, int column) {
    const char *line = strrchr(text_string(row), '\n');
    const int used = terminal_columns(line ? line + 1 : text_string(row));
    text_printf(row, "%*s", (int)number_max(column - used, 1), "");
}

static int kernel_column(const struct table *table) {
    return table->status_width + 1 + (table->problem_width ? table->problem_width + 1 : 0);
}

static void emit(const struct table *table, struct text *text) {
    fputs(text_string(text), table->stream);
    text_free(text);
}

static void *begin(FILE *stream, const struct run_start *start) {
    struct table *table = memory_new(1, sizeof *table);
    table->stream = stream;
    table->suite = start->suite;
    table->width = terminal_width(stream);
    table->status_width = console_status_width(start->suite);
    table->timed = has_timed_case(start->suite);
    table->has_roofs = table->timed && table->width >= LEAST_WIDTH_FOR_ROOFS;
    choose_widths(table);

    struct text text = {0};
    console_print_device(stream, start->device);
    text_add(&text, start->device ? "\n" : "");
    text_printf(&text, "%-*s %s", table->status_width, "status",
                table->problem_width ? "problem" : "problem, kernel");
    if (table->problem_width) {
        pad_to(&text, kernel_column(table));
        text_add(&text, "kernel");
    }
    if (table->timed) {
        pad_to(&text, kernel_column(table) + table->kernel_width + 1);
        text_printf(&text, "%9s %6s %8s %6s", "median", "95%", "GFLOP/s", "GB/s");
    }
    if (table->has_roofs)
        text_printf(&text, " %-*s", table->has_extras ? ROOF_WIDTH : 0, "roof");
    if (table->has_extras)
        text_printf(&text, " %9s %9s", "minimum", "creation");
    text_add(&text, "\n");
    emit(table, &text);
    return table;
}

static void print_rate(struct text *text, int width, double rate) {
    text_add(text, " ");
    details_print_rate(text, rate, width);
}

static void print_figures(const struct table *table, const struct record *record,
                          struct text *text) {
    const struct result *result = record->result;
    char interval[16];
    const double percent = 100 * statistics_uncertainty(&result->timing);
    text_format(interval, sizeof interval, "%.*f%%", percent < 9.95, lesser(percent, 999));
    pad_to(text, kernel_column(table) + table->kernel_width + 1);
    duration_print(text, result->timing.median_ms, true);
    if (result->timing.is_disturbed)
        text_add(text, " [busy]");
    else if (result->timing.samples < 6)
        text_printf(text, " %4s%-2d", "n=", (int)result->timing.samples);
    else if (percent < 0.05)
        text_add(text, "  <0.1%");
    else
        text_printf(text, " %*s±%s", 5 - (int)strlen(interval), "", interval);
    if (result->operations > 0)
        print_rate(text, 8, result_gflops(result));
    else
        text_printf(text, " %8s", "-");
    print_rate(text, 6, result_gbps(result));
    if (table->has_roofs) {
        text_add(text, " ");
        roof_print_aligned(text, record->entry);
    }
    while (!table->has_extras && text->data[text->length - 1] == ' ')
        text->data[--text->length] = '\0';
    if (table->has_extras) {
        text_add(text, " ");
        duration_print(text, result->timing.min_ms, true);
        text_add(text, " ");
        duration_print(text, result_create_ms(result), true);
    }
}

static void print_kernel(const struct table *table, const struct result *result,
                         struct text *text) {
    const char *mark = result->is_reference_kernel ? " [ref]" : "";
    const int room = table->kernel_width - (int)strlen(mark);
    const bool cut = (int)strlen(result->kernel) > room && result->timing.samples;
    pad_to(text, kernel_column(table));
    text_printf(text, "%.*s%s%s", cut ? room - 1 : (int)sizeof result->kernel, result->kernel,
                cut ? "…" : "", mark);
}

static void start_heading(struct table *table, int index, struct text *text) {
    struct text options = {0};
    words_free(&table->heading);
    table->heading_end = find_heading(table->suite, index, &table->heading);
    if (named_group(table->suite, index)) {
        text_add_visible(&options, named_group(table->suite, index)->name);
        text_add(&options, table->heading.count ? ": " : "");
    }
    words_join(&options, &table->heading, " ");
    text_add(text, index ? "\n" : "");
    terminal_wrap(text, text_string(&options), 0, 2, table->width);
    text_free(&options);
}

static void add(void *state, const struct record *record) {
    struct table *table = state;
    const struct result *result = record->result;
    const bool unchecked = result->timing.samples && result->outcome.status == STATUS_EXECUTED;
    struct text text = {0};
    struct text label = {0};
    if (record->index >= table->heading_end)
        start_heading(table, record->index, &text);
    print_label(&label, table->suite, record->index, &table->heading);
    const char *status = details_status(record->entry);
    text_printf(&text, "%-*s ", table->status_width, status);
    const int column = (int)number_max(table->status_width, (int64_t)strlen(status)) + 1;
    // A problem that is too wide for its column has the line to itself.
    if (column + terminal_columns(label.data) < kernel_column(table))
        text_add(&text, label.data);
    else
        terminal_wrap(&text, label.data, column, table->status_width + 3, table->width);
    if (result->kernel[0])
        print_kernel(table, result, &text);
    if (result->timing.samples)
        print_figures(table, record, &text);
    if (text.data[text.length - 1] != '\n')
        text_add(&text, "\n");
    accuracy_text_print_line(&text, record->entry);
    console_print_notes(&text, record->entry, table->width);
    table->reference_kernels += result->is_reference_kernel;
    table->unchecked += unchecked;
    text_free(&label);
    emit(table, &text);
}

static void end(void *state, const struct run_end *run) {
    struct table *table = state;
    struct text summary = {0};
    struct text text = {0};
    console_print_closing(table->stream, run);
    if (table->unchecked)
        text_add(&summary,
                 "Unchecked figures may come from a wrong kernel; --mode=CP checks first.\n");
    if (table->reference_kernels)
        text_printf(
            &summary,
            "[ref]: %d ran on a reference kernel, which is far slower than an optimised one. "
            "'dnnprobe explain' on such a case says why, and looks for a cure.\n",
            table->reference_kernels);
    terminal_wrap(&text, text_string(&summary), 0, 2, table->width);
    emit(table, &text);
    text_free(&summary);
    words_free(&table->heading);
    free(table);
}

const struct console_format console_table = {true, begin, add, end};
