#include "report/advice.h"

#include <string.h>

#include "report/console/terminal.h"
#include "report/duration.h"
#include "results/field.h"

static void print_declines(struct text *text, const json_t *declines, int width) {
    text_add(text, json_array_size(declines) ? "  Why other kernels declined:\n" : "");
    for (size_t i = 0; i < json_array_size(declines); i++) {
        const json_t *decline = json_array_get(declines, i);
        struct text line = {0};
        text_printf(&line, "    %s (%s)", field_text(decline, "reason"),
                    field_text(decline, "kernels"));
        terminal_move_wrapped(text, &line, 6, width);
    }
}

static void print_fix(struct text *text, const json_t *fix, int width) {
    const double speedup = field_number(fix, "speedup");
    struct text line = {0};
    text_printf(&line, "    %s: %s", field_text(fix, "change"), field_text(fix, "summary"));
    terminal_move_wrapped(text, &line, 8, width);
    text_add(&line, "      ");
    if (speedup > 0)
        text_printf(&line, "%s%.*f times as fast, ", field_get(fix, "at_least") ? "at least " : "",
                    speedup >= 19.95 ? 0
                    : speedup >= 2   ? 1
                                     : 2,
                    speedup);
    if (field_get(fix, "disturbed")) {
        text_add(&line, "with no time that can be trusted, ");
    } else if (field_get(fix, "median_ms")) {
        duration_print(&line, field_number(fix, "median_ms"), false);
        text_add(&line, " ");
    }
    text_printf(&line, "on %s, %s", field_text(fix, "kernel"), field_text(fix, "status"));
    terminal_move_wrapped(text, &line, 8, width);
    text_add(text, "      dnnprobe ");
    text_add_visible(text, field_text(fix, "repro"));
    text_add(text, "\n");
}

static void print_fixes(struct text *text, const json_t *entry, int width) {
    const json_t *fixes = field_get(entry, "fixes");
    const char *previous = "";
    if (strcmp(field_text(json_array_get(fixes, 0), "result"), "changed") == 0 &&
        !field_get(entry, "unclear"))
        text_add(text, "  No change that keeps the result helps.\n");
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        const json_t *fix = json_array_get(fixes, i);
        const char *result = field_text(fix, "result");
        if (strcmp(result, previous) != 0)
            text_printf(text, "  Fixes that %s:\n",
                        strcmp(result, "unchanged") == 0 ? "keep the result"
                        : strcmp(result, "padded") == 0
                            ? "keep the result, if you pad or widen the data"
                            : "change the result");
        print_fix(text, fix, width);
        previous = result;
    }
}

static void print_tried(struct text *text, const json_t *entry, int width) {
    const json_t *rejected = field_get(entry, "tried.rejected");
    const size_t singles = json_array_size(field_get(entry, "tried.changes"));
    struct text line = {0};
    if (!json_array_size(field_get(entry, "fixes"))) {
        text_printf(&line, "  %s. It tried %zu changes and %lld combinations of them%s",
                    field_get(entry, "unclear") ? "Nothing was shown to help" : "Nothing helps",
                    singles, (long long)field_integer(entry, "tried.combinations"),
                    singles ? ": " : ".");
        field_join(&line, entry, "tried.changes", "; ");
        terminal_move_wrapped(text, &line, 4, width);
    }
    text_add(text, !json_array_size(rejected)    ? ""
                   : field_get(entry, "unclear") ? "  Run, but not shown to help:\n"
                                                 : "  Run, but no help:\n");
    for (size_t i = 0; i < json_array_size(rejected); i++) {
        const char *reason = json_string_value(json_array_get(rejected, i));
        text_printf(&line, "    %s", reason ? reason : "");
        terminal_move_wrapped(text, &line, 6, width);
    }
}

static void print_cause(struct text *text, const json_t *entry, int width) {
    const json_t *fixes = field_get(entry, "fixes");
    struct text line = {0};
    for (size_t i = 0; !line.length && i < json_array_size(fixes); i++) {
        if (strcmp(field_text(json_array_get(fixes, i), "change"), "--prepack=requery") == 0)
            text_add(&line,
                     "  Cause: the weights were packed before the attributes and the batch "
                     "were known, and the faster kernel does not take that layout with them.");
    }
    terminal_move_wrapped(text, &line, 4, width);
}

void advice_print(struct text *text, const json_t *entry, int width) {
    if (!field_get(entry, "tried"))
        return;
    print_cause(text, entry, width);
    print_declines(text, field_get(entry, "declined"), width);
    print_fixes(text, entry, width);
    print_tried(text, entry, width);
}
