// One self-contained page. The summary and the failures are plain HTML, so that they show where
// scripts are blocked, as in Jenkins. The scripts in page/ draw the rest from the data in the page.
#include <stdlib.h>
#include <string.h>

#include "report/details.h"
#include "report/file/figures.h"
#include "report/file/markup.h"
#include "report/report.h"
#include "report/roof.h"
#include "report/run_summary.h"
#include "results/accuracy_entry.h"
#include "results/field.h"

enum { MOST_ITEMS = 200, OPEN_ITEMS = 3, PAGE_JSON = JSON_COMPACT | JSON_REAL_PRECISION(5) };

static const unsigned char style[] = {
#include "src/page.css.inc"
};
static const unsigned char views[] = {
#include "src/views.html.inc"
};
static const unsigned char script[] = {
#include "src/page.js.inc"
};

static void write_element(FILE *stream, const char *opening, const char *text,
                          const char *closing) {
    if (!*text)
        return;
    fputs(opening, stream);
    markup_write(stream, text, true);
    fputs(closing, stream);
}

static void write_section(FILE *stream, const struct run_summary_section *section) {
    fprintf(stream, "<section>\n<h2>%s (%d)</h2>\n<div class=\"items\">\n", section->title,
            section->total);
    for (int i = 0; i < section->count; i++) {
        const struct run_summary_item *item = &section->items[i];
        const bool unfolds = *item->details;
        fputs(!unfolds         ? "<p>"
              : i < OPEN_ITEMS ? "<details open><summary>"
                               : "<details><summary>",
              stream);
        write_element(stream, "<code>", item->title, "</code>");
        write_element(stream, " <span class=\"remark\">", item->remark, "</span>");
        write_element(stream, "</summary><pre>", item->details, "</pre></details>\n");
        fputs(unfolds ? "" : "</p>\n", stream);
    }
    if (section->total > section->count)
        fprintf(stream, "<p>and %d more</p>\n", section->total - section->count);
    fputs("</div>\n</section>\n", stream);
}

static void write_run_summary(FILE *stream, const struct run_summary *summary) {
    const char *space = strchr(summary->verdict, ' ');
    fprintf(stream, "<h1>dnnprobe: <span class=\"%s\">%s</span></h1>\n",
            space ? "incomplete" : summary->verdict, summary->verdict);
    write_element(stream, "<p>", summary->counts.data, "</p>\n");
    write_element(stream, "<p class=\"remark\">", summary->machine.data, "</p>\n");
    write_element(stream, "<p>", summary->baseline.data, "</p>\n");
    write_element(stream, "<pre>", summary->conclusions.data, "</pre>\n");
    for (int i = 0; i < summary->warnings.count; i++)
        write_element(stream, "<p class=\"warning\">Warning: ", summary->warnings.items[i].text,
                      "</p>\n");
    for (int i = 0; i < summary->section_count; i++)
        write_section(stream, &summary->sections[i]);
}

static void copy_field(json_t *into, const char *key, const json_t *from, const char *path) {
    if (field_get(from, path))
        json_object_set(into, key, field_get(from, path));
}

static json_t *make_row(const json_t *entry) {
    static const char *const same[] = {
        "name",   "id",      "op",        "repro",           "labels",  "kernel", "gflops", "gbps",
        "versus", "calls",   "params",    "settings",        "threads", "isa",    "seed",   "cpu",
        "choice", "contest", "contender", "precision_unfit", "history", "file",   "started"};
    static const char *const renamed[][2] = {
        {"ref", "reference_kernel"}, {"ms", "time.median_ms"},        {"low", "time.low_ms"},
        {"high", "time.high_ms"},    {"samples", "time.samples"},     {"busy", "time.disturbed"},
        {"cold_ms", "time.cold_ms"}, {"estimated", "time.estimated"}, {"path", "library.path"},
        {"model", "model.id"}};
    static const char *const nested[][2] = {
        {"logged", "share"},     {"logged", "rank"},         {"logged", "total_ms"},
        {"logged", "primitive"}, {"logged", "cold_weights"}, {"roof", "share"},
        {"roof", "type"},        {"roof", "peak_gflops"},    {"roof", "threads"}};
    json_t *row = json_object();
    struct text text = {0};
    for (int i = 0; i < COUNT_OF(same); i++)
        copy_field(row, same[i], entry, same[i]);
    for (int i = 0; i < COUNT_OF(renamed); i++)
        copy_field(row, renamed[i][0], entry, renamed[i][1]);
    for (int i = 0; i < COUNT_OF(nested); i++) {
        const json_t *object = field_get(entry, nested[i][0]);
        if (object)
            copy_field(field_object(row, nested[i][0]), nested[i][1], object, nested[i][1]);
    }
    if (figures_has_telling_accuracy(entry)) {
        copy_field(row, "sqnr", entry, "accuracy.sqnr_db");
        json_object_set_new(row, "generated",
                            json_boolean(accuracy_entry_has_generated_data(entry)));
    }
    if (field_get(entry, "library"))
        details_print_library(&text, entry);
    field_set_text(row, "library", text_string(&text));
    text_clear(&text);
    roof_print(&text, entry);
    field_set_text(row, "roof_text", text_string(&text));
    text_clear(&text);
    details_print_all(&text, entry);
    figures_print(&text, entry);
    field_set_text(row, "details", text.data);
    field_set_text(row, "result", details_status(entry));
    field_set_text(row, "gate", entry_gate_name(entry_gate(entry)));
    text_free(&text);
    return row;
}

// As the value of an attribute.
static void write_head(FILE *stream, const json_t *head) {
    json_t *facts = json_object();
    copy_field(facts, "started", head, "started");
    copy_field(facts, "peaks", head, "machine.peaks");
    copy_field(facts, "model_times", head, "model_times");
    char *text = json_dumps(facts, PAGE_JSON | JSON_ENSURE_ASCII);
    markup_write(stream, text ? text : "{}", false);
    free(text);
    json_decref(facts);
}

// Inside a script element, only a '<' can end the data.
static void write_row(FILE *stream, const json_t *entry) {
    json_t *row = make_row(entry);
    char *text = json_dumps(row, PAGE_JSON);
    for (const char *at = text; at && *at; at++) {
        if (*at == '<')
            fputs("\\u003c", stream);
        else
            fputc(*at, stream);
    }
    free(text);
    json_decref(row);
}

static void write_html(FILE *stream, struct document *document) {
    struct run_summary summary;
    run_summary_make(&summary, document, MOST_ITEMS);
    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>dnnprobe: %s</title>\n<style>\n%s</style>\n</head>\n<body>\n",
            summary.verdict, (const char *)style);
    write_run_summary(stream, &summary);
    run_summary_free(&summary);
    fprintf(stream, "%s<script type=\"application/json\" id=\"data\" data-head=\"",
            (const char *)views);
    write_head(stream, document->head);
    fputs("\">[", stream);
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        fputs(i ? ",\n" : "\n", stream);
        write_row(stream, entry);
        json_decref(entry);
    }
    fprintf(stream, "\n]</script>\n<script>\n%s</script>\n</body>\n</html>\n",
            (const char *)script);
}

const struct file_format report_html = {OPTION_HTML, write_html};
