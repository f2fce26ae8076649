// Findings on the logged time: how much of the model it is, and how far its shares can be trusted.
#include <inttypes.h>
#include <string.h>

#include "report/replay/coverage.h"
#include "report/replay/finding.h"
#include "results/field.h"

// Printing a line can take this long, so shorter gaps between calls say nothing of the model.
#define LINE_MS 0.05

// Says whether most of the model runs outside the log.
static bool describe_span(struct text *line, const json_t *log) {
    const double total_ms = field_number(log, "total_ms");
    const double span_ms = field_number(log, "span.ms");
    const double creation_ms = field_number(log, "span.creation_ms");
    const double pause_ms = field_number(log, "span.pause_ms");
    double rest_ms = span_ms - total_ms - creation_ms;
    phrases_add_time(line, "The calls take ", total_ms, "");
    if (total_ms > 1.01 * span_ms) {
        phrases_add_time(line, ", but the log spans only ", span_ms,
                         ": they overlap, as those of several threads or processes do.");
        return false;
    }
    text_add(line, ", ");
    phrases_add_share(line, total_ms < span_ms ? total_ms / span_ms : 1);
    phrases_add_time(line, " of the ", span_ms, " of wall time that the log spans.");
    if (field_get(log, "span.overlaps"))
        text_add(line, " They fill less than that, since they overlap, as those of several threads "
                       "or processes do.");
    if (creation_ms > 0.01 * span_ms)
        phrases_add_time(line, " Creating primitives takes another ", creation_ms, ".");
    if (pause_ms > 0.25 * span_ms && pause_ms > 0.5 * rest_ms) {
        phrases_add_time(line, " One pause of ", pause_ms, "");
        text_printf(line,
                    ", before line %" PRId64 ", may be loading or waiting; without it they take ",
                    field_integer(log, "span.pause_line"));
        phrases_add_share(line,
                          total_ms < span_ms - pause_ms ? total_ms / (span_ms - pause_ms) : 1);
        text_add(line, ".");
        rest_ms -= pause_ms;
    }
    if (!(rest_ms > total_ms))
        return false;
    const bool is_printing = rest_ms < LINE_MS * field_number(log, "calls");
    text_add(line,
             is_printing ? " The calls are so short that printing their lines may take the rest."
             : field_get(log, "gpu")
                 ? " Most of the time is spent outside these calls, so the shares here are "
                   "not those of the model."
                 : " Unless the program was waiting, most of the model does not use oneDNN, so "
                   "the shares here are not those of the model.");
    return !is_printing;
}

void finding_of_coverage(json_t *findings, const json_t *head) {
    const json_t *log = field_get(head, "log");
    const int64_t calls = field_integer(log, "calls");
    struct text line = {0};
    if (calls < 2 || field_get(log, "creation_cases"))
        return;
    const bool lacks_most = !field_get(log, "span") || describe_span(&line, log);
    if (!field_get(log, "span") && calls > field_integer(log, "untimed_calls"))
        text_add(&line,
                 "Shares are of the logged time, and not of the model's. "
                 "ONEDNN_VERBOSE_TIMESTAMP=1 on every line shows how much runs outside oneDNN.");
    const char *space = line.length ? " " : "";
    if (json_is_false(field_get(log, "has_ops")))
        text_printf(&line, "%sThe log has only reorders: the model's ops are not in it.", space);
    else if (lacks_most && json_is_false(field_get(log, "has_products")))
        text_printf(&line,
                    "%sThe log has no matmul or inner product: if the model has linear layers, "
                    "they are not in it.",
                    space);
    if (line.length)
        finding_add(findings, "coverage", &line);
}

struct times {
    int64_t cases;
    int64_t ops, ops_called_once; // timed cases that are not reorders
    double warm_up_ms;
    double stalled_ms; // what later calls took beyond their medians
};

static void take(const json_t *entry, void *context) {
    struct times *times = context;
    const char *primitive = field_text(entry, "logged.primitive");
    const double calls =
        field_number(entry, "calls") - (double)field_integer(entry, "logged.untimed_calls");
    times->cases++;
    // A partition's median includes its primitives, and its total does not.
    if (field_get(entry, "logged.creation") || !field_get(entry, "logged.median_ms") ||
        strcmp(primitive, "partition") == 0)
        return;
    const double stalled_ms = field_number(entry, "logged.total_ms") -
                              field_number(entry, "logged.warm_up_ms") -
                              calls * field_number(entry, "logged.median_ms");
    times->warm_up_ms += field_number(entry, "logged.warm_up_ms");
    times->stalled_ms += stalled_ms > 0 ? stalled_ms : 0;
    times->ops += strcmp(primitive, "reorder") != 0;
    times->ops_called_once += strcmp(primitive, "reorder") != 0 && calls == 1;
}

static void report_excess(json_t *findings, const char *kind, const char *start, double ms,
                          double total_ms, const char *end) {
    struct text line = {0};
    phrases_add_time(&line, start, ms, " beyond their medians, ");
    phrases_add_share(&line, ms / total_ms);
    text_printf(&line, " of the logged time%s. Shares include that.", end);
    json_t *finding = finding_add(findings, kind, &line);
    field_set_real(finding, "ms", ms);
    field_set_real(finding, "share", ms / total_ms);
}

void finding_of_times(json_t *findings, struct document *document) {
    const double total_ms = field_number(document->head, "log.total_ms");
    struct times times = {0};
    struct text line = {0};
    coverage_visit(document, take, &times);
    if (times.cases == field_integer(document->head, "log.cases") &&
        2 * times.ops_called_once > times.ops) {
        text_add(&line, "Most ops are called only once, so their times include warming up, and a "
                        "reorder that recurs may look like one that is done once. Log three passes "
                        "or more, with the same sizes.");
        finding_add(findings, "called-once", &line);
    } else if (times.warm_up_ms > 0.1 * total_ms) {
        report_excess(findings, "warming-up", "Warming up: first calls took ", times.warm_up_ms,
                      total_ms, "");
    }
    if (times.stalled_ms > 0.25 * total_ms)
        report_excess(findings, "uneven-times", "Uneven times: later calls took ", times.stalled_ms,
                      total_ms, ", as they do on a busy machine");
}
