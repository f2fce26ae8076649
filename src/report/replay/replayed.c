// The table of `dnnprobe replay`: a row of figures for each case, and its problem under that.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "report/console/accuracy_text.h"
#include "report/console/console.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "report/duration.h"
#include "report/replay/phrases.h"
#include "report/roof.h"
#include "results/field.h"

enum { INDENT = 8, WIDEST_KERNEL = 40 };

struct replayed {
    FILE *stream;
    int width, status_width, calls_width, kernel_width;
};

static void *begin(FILE *stream, const struct run_start *start) {
    static const char title[] = "kernel in the log";
    const struct log *log = &start->suite->log;
    struct replayed *table = memory_new(1, sizeof *table);
    *table = (struct replayed){stream, terminal_width(stream), console_status_width(start->suite),
                               5, (int)strlen(title)};
    for (int i = 0; i < log->count; i++) {
        const struct logged_case *logged = log->cases[i];
        const size_t width = strlen(logged->kernel) + (logged->is_reference_kernel ? 6 : 0);
        table->kernel_width =
            (int)number_max(table->kernel_width, number_min((int64_t)width, WIDEST_KERNEL));
        table->calls_width =
            (int)number_max(table->calls_width, snprintf(NULL, 0, "%" PRId64, logged->calls));
    }
    console_print_device(stream, start->device);
    if (span_is_known(&log->span) && log->total_ms <= log->span.ms) {
        struct text note = {0};
        text_add(&note, "Shares are of the logged time, which is ");
        phrases_add_share(&note, log->total_ms / log->span.ms);
        phrases_add_time(&note, " of the ", log->span.ms, " that the log spans.\n");
        fputs(note.data, stream);
        text_free(&note);
    }
    fprintf(stream, "%s%6s  %*s  %9s  %9s  %-*s  %-*s  %-*s  kernel here\n",
            start->device ? "\n" : "", "share", table->calls_width, "calls", "logged", "here",
            ROOF_WIDTH, "roof", table->status_width, "status", table->kernel_width, title);
    return table;
}

static void print_kernel(struct text *text, const json_t *object) {
    text_add_visible(text, field_text(object, "kernel"));
    text_add(text, field_get(object, "reference_kernel") ? " [ref]" : "");
}

static void print_median(struct text *text, const json_t *object) {
    if (field_get(object, "median_ms"))
        duration_print(text, field_number(object, "median_ms"), true);
    else
        text_printf(text, "%9s", "-");
    text_add(text, "  ");
}

static void add(void *state, const struct record *record) {
    const struct replayed *table = state;
    const json_t *entry = record->entry;
    struct text text = {0};
    struct text cell = {0};
    if (field_get(entry, "logged.median_ms"))
        phrases_add_share(&cell, field_number(entry, "logged.share"));
    text_printf(&text, "%6s  %*" PRId64 "  ", cell.length ? cell.data : "-", table->calls_width,
                field_integer(entry, "calls"));
    print_median(&text, field_get(entry, "logged"));
    print_median(&text, field_get(entry, "time"));
    roof_print_aligned(&text, entry);
    text_add(&text, "  ");
    text_clear(&cell);
    print_kernel(&cell, field_get(entry, "logged"));
    text_add(&cell, cell.length ? "" : "-");
    text_printf(&text, "%-*s  %-*s", table->status_width, details_status(entry),
                field_get(entry, "kernel") ? table->kernel_width + 2 : 0, cell.data);
    text_add(&text, field_get(entry, "kernel") && text.data[text.length - 1] != ' ' ? " " : "");
    print_kernel(&text, entry);
    text_printf(&text, "%s\n%*s", details_time_mark(entry), INDENT, "");
    text_clear(&cell);
    text_add_visible(&cell, field_text(entry, "id"));
    terminal_wrap(&text, cell.data, INDENT, INDENT + 2, table->width);
    text_clear(&cell);
    accuracy_text_print_line(&cell, entry);
    console_print_notes(&cell, entry, table->width - 4);
    for (char *cursor = cell.data; cursor && *cursor;)
        text_printf(&text, "    %s\n", text_next_field(&cursor, '\n'));
    fputs(text.data, table->stream);
    text_free(&cell);
    text_free(&text);
}

static void end(void *state, const struct run_end *run) {
    struct replayed *table = state;
    console_print_closing(table->stream, run);
    free(table);
}

const struct console_format console_replayed = {true, begin, add, end};
