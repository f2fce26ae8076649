// benchdnn's result, perf and summary lines.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/console/accuracy_text.h"
#include "report/console/summary.h"
#include "report/console/template.h"
#include "report/details.h"
#include "report/report.h"
#include "report/roof.h"
#include "report/run_summary.h"
#include "results/field.h"

enum { LISTED_FAILURES = 10, LISTED_CHANGES = 100 };

struct kernel_use {
    char name[128];
    int count;
};

struct lines {
    FILE *stream;
    const char *template;
    struct summary_parts parts;
    int verbosity;
    int disturbed; // cases
    bool printed_header, timed;
    double min_ms, mean_ms;
    struct words failures;
    struct kernel_use *kernels;
    int kernel_count;
};

static void *begin(FILE *stream, const struct run_start *start) {
    struct lines *lines = memory_new(1, sizeof *lines);
    lines->stream = stream;
    lines->verbosity = suite_number(start->suite, OPTION_VERBOSE);
    struct error ignored;
    summary_parse(start->suite->values[OPTION_SUMMARY], &lines->parts, &ignored);
    lines->template = start->suite->values[OPTION_PERF_TEMPLATE];
    return lines;
}

static void print_result_line(struct text *text, const struct record *record) {
    const struct result *result = record->result;
    const struct outcome *outcome = &result->outcome;
    text_printf(text, "%d:%s", record->index, outcome_status_name(outcome->status));
    if (outcome->skip)
        text_printf(text, " (%s)", outcome_skip_phrase(outcome->skip));
    if (outcome->reason[0] && !result->check.errors) {
        text_add(text, " (");
        text_add_visible(text, outcome->reason);
        text_add(text, ")");
    }
    if (result->check.errors)
        text_printf(text, " (errors:%" PRId64 " total:%" PRId64 ")", result->check.errors,
                    result->check.total);
    text_printf(text, " (%.0f ms) __REPRO: %s", result->elapsed_ms, record->line);
}

static void count_kernel(struct lines *lines, const char *name) {
    int i = 0;
    while (i < lines->kernel_count && strcmp(lines->kernels[i].name, name) != 0)
        i++;
    if (i == lines->kernel_count) {
        lines->kernels =
            memory_resize(lines->kernels, (size_t)++lines->kernel_count, sizeof *lines->kernels);
        lines->kernels[i].count = 0;
        text_copy(lines->kernels[i].name, sizeof lines->kernels[i].name, name);
    }
    lines->kernels[i].count++;
}

static void add(void *state, const struct record *record) {
    struct lines *lines = state;
    const struct result *result = record->result;
    struct text text = {0};
    if (lines->verbosity >= 5 && result->kernel[0])
        text_printf(&text, "%s implementation: %s\n", details_library(record->entry),
                    result->kernel);
    const size_t start = text.length;
    if (result->outcome.status != STATUS_EXECUTED || !problem_times(record->problem)) {
        print_result_line(&text, record);
        if (outcome_is_failure(result->outcome.status) && lines->failures.count < LISTED_FAILURES)
            words_add(&lines->failures, text.data + start, 0);
        text_add(&text, "\n");
    }
    if (result->check.errors)
        text_printf(&text, "    %s: %s\n", result->kernel, result->outcome.reason);
    details_print(&text, record->entry, "    ");
    accuracy_text_print_line(&text, record->entry);
    if (result->timing.samples) {
        if (!lines->printed_header)
            template_print_header(&text, lines->template, record->problem);
        template_print(&text, lines->template, record);
        text_add(&text, result->timing.is_disturbed ? "    [busy]\n" : "");
        if (!lines->template && field_get(record->entry, "roof")) {
            text_add(&text, "    roof: ");
            roof_print(&text, record->entry);
            text_add(&text, "\n");
            roof_print_excess(&text, record->entry, "    ");
        }
        lines->disturbed += result->timing.is_disturbed;
        lines->printed_header = true;
        lines->min_ms += result->timing.min_ms;
        lines->mean_ms += result->timing.mean_ms;
    }
    lines->timed = lines->timed || problem_times(record->problem);
    if (result->kernel[0])
        count_kernel(lines, result->kernel);
    fputs(text_string(&text), lines->stream);
    text_free(&text);
}

static void add_listed(void *state, int index, const char *line) {
    const struct lines *lines = state;
    fprintf(lines->stream, "%d:%s (0 ms) __REPRO: %s\n", index, outcome_status_name(STATUS_LISTED),
            line);
}

static void list_resumed_failure(struct lines *lines, int index, const json_t *entry) {
    struct result result = {.outcome.status = entry_status(entry),
                            .elapsed_ms = field_number(entry, "elapsed_ms"),
                            .check.errors = field_integer(entry, "check.errors"),
                            .check.total = field_integer(entry, "check.total")};
    struct text text = {0};
    text_copy(result.outcome.reason, sizeof result.outcome.reason, field_text(entry, "reason"));
    print_result_line(
        &text,
        &(struct record){.index = index, .line = field_text(entry, "repro"), .result = &result});
    words_add(&lines->failures, text.data, 0);
    text_free(&text);
}

static void add_resumed(void *state, int index, const json_t *entry) {
    struct lines *lines = state;
    if (outcome_is_failure(entry_status(entry)) && lines->failures.count < LISTED_FAILURES)
        list_resumed_failure(lines, index, entry);
    if (field_get(entry, "time")) {
        lines->disturbed += entry_is_disturbed(entry);
        lines->timed = true;
        lines->min_ms += field_number(entry, "time.min_ms");
        lines->mean_ms += field_number(entry, "time.mean_ms");
    }
    if (field_get(entry, "kernel"))
        count_kernel(lines, field_text(entry, "kernel"));
}

static int more_used_first(const void *a, const void *b) {
    const struct kernel_use *first = a;
    const struct kernel_use *second = b;
    return first->count != second->count ? second->count - first->count
                                         : strcmp(first->name, second->name);
}

static void print_kernels(const struct lines *lines) {
    int width = 0;
    int total = 0;
    for (int i = 0; i < lines->kernel_count; i++) {
        const int length = (int)strlen(lines->kernels[i].name);
        width = length > width ? length : width;
        total += lines->kernels[i].count;
    }
    fputs("= Implementation statistics =\n", lines->stream);
    for (int i = 0; i < lines->kernel_count; i++)
        fprintf(lines->stream, "| %*s : %d (%.0f%%)\n", width, lines->kernels[i].name,
                lines->kernels[i].count, 100.0 * lines->kernels[i].count / total);
}

static void print_kernels_csv(const struct lines *lines) {
    fputs("benchdnn_summary,impl_names", lines->stream);
    for (int i = 0; i < lines->kernel_count; i++)
        fprintf(lines->stream, ",%s:%d", lines->kernels[i].name, lines->kernels[i].count);
    fputs("\n", lines->stream);
}

static void print_failures(const struct lines *lines, int failures) {
    fputs("= Failed cases summary =\n", lines->stream);
    for (int i = 0; i < lines->failures.count; i++)
        fprintf(lines->stream, "%s\n", lines->failures.items[i].text);
    if (failures > lines->failures.count)
        fprintf(lines->stream, "(... %d more cases ...)\n", failures - lines->failures.count);
}

static void print_changes(const struct lines *lines, struct document *document) {
    struct run_summary summary;
    struct text text = {0};
    run_summary_make(&summary, document, LISTED_CHANGES);
    run_summary_print(&text, &summary, false);
    fputs(text_string(&text), lines->stream);
    text_free(&text);
    run_summary_free(&summary);
}

static void warn_of_disturbance(const struct lines *lines) {
    struct text text = {0};
    run_summary_describe_disturbance(&text, lines->disturbed);
    fprintf(lines->stream, "warning: %s\n", text.data);
    text_free(&text);
}

static void end(void *state, const struct run_end *run) {
    struct lines *lines = state;
    const int *count = run->counts.by_status;
    int failures = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        failures += outcome_is_failure(status) ? count[status] : 0;
    if (run->document && (field_get(run->document->head, "baseline") ||
                          field_get(run->document->head, "model_times")))
        print_changes(lines, run->document);
    else if (lines->disturbed)
        warn_of_disturbance(lines);
    if (lines->kernel_count)
        qsort(lines->kernels, (size_t)lines->kernel_count, sizeof *lines->kernels, more_used_first);
    if (lines->kernel_count && lines->parts.kernels)
        print_kernels(lines);
    if (lines->kernel_count && lines->parts.kernels_csv)
        print_kernels_csv(lines);
    if (lines->parts.failures && failures && run->counts.cases > 1)
        print_failures(lines, failures);
    // benchdnn counts these as passed, and scripts read its line.
    const int unchecked = count[STATUS_EXECUTED] + count[STATUS_INITIALIZED];
    if (unchecked)
        fprintf(lines->stream, "unchecked: %d of the cases that the next line counts as passed\n",
                unchecked);
    fprintf(lines->stream,
            "tests:%d passed:%d skipped:%d mistrusted:%d unimplemented:%d invalid_arguments:%d "
            "failed:%d listed:%d\n",
            run->counts.cases, count[STATUS_PASSED] + unchecked, count[STATUS_SKIPPED],
            count[STATUS_MISTRUSTED], count[STATUS_UNIMPLEMENTED], count[STATUS_INVALID_ARGUMENTS],
            failures, count[STATUS_LISTED]);
    if (lines->timed)
        fprintf(lines->stream, "total perf: min(ms):%g avg(ms):%g\n", lines->min_ms,
                lines->mean_ms);
    fprintf(lines->stream, "total: %.2fs;\n", run->elapsed_ms / 1000);
    words_free(&lines->failures);
    free(lines->kernels);
    free(lines);
}

const struct console_format console_lines = {false, begin, add, end, add_resumed, add_listed};
