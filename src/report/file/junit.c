// JUnit XML, as GitLab and Jenkins read it.
#include <math.h>
#include <string.h>

#include "report/details.h"
#include "report/file/figures.h"
#include "report/file/markup.h"
#include "report/report.h"
#include "report/run_summary.h"
#include "results/field.h"

// Adds nothing for an empty value.
static void write_attribute(FILE *stream, const char *name, const char *value) {
    if (!*value)
        return;
    fprintf(stream, " %s=\"", name);
    markup_write(stream, value, false);
    fputs("\"", stream);
}

static double seconds(double ms) {
    return isfinite(ms) ? ms / 1000 : 0;
}

// Readers show every other test in green, so all that did not pass a check counts as skipped.
static bool is_skipped(enum status status, enum gate gate) {
    return gate == GATE_KNOWN_BUG || (gate < GATE_SLOWER && status != STATUS_PASSED);
}

static void write_counts(FILE *stream, const struct document *document) {
    const bool has_failed_gate = field_get(document->head, "baseline.failure");
    int failures = has_failed_gate;
    int skipped = 0;
    for (int i = 0; i < document->count; i++) {
        failures += document->entries[i].gate >= GATE_SLOWER;
        skipped += is_skipped(document->entries[i].status, document->entries[i].gate);
    }
    fprintf(stream,
            " name=\"dnnprobe%s\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" "
            "time=\"%.3f\"",
            json_is_true(field_get(document->head, "partial")) ? " (partial)" : "",
            document->count + has_failed_gate, failures, skipped,
            seconds(1000 * field_number(document->head, "elapsed_s")));
}

static void write_properties(FILE *stream, const json_t *head, const struct words *warnings) {
    static const char *const paths[] = {
        "tool.version",    "library.version", "library.path", "machine.cpu", "machine.isa",
        "machine.threads", "machine.runtime", "seed",         "shard.index", "shard.count",
        "partial",         "library.name",    "library.with"};
    fputs("    <properties>\n", stream);
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const json_t *value = field_get(head, paths[i]);
        char number[24];
        text_format(number, sizeof number, "%lld", json_integer_value(value));
        if (!value || json_is_null(value))
            continue;
        fprintf(stream, "      <property name=\"%s\" value=\"", paths[i]);
        markup_write(stream,
                     json_is_integer(value) ? number
                     : json_is_true(value)  ? "true"
                                            : field_text(head, paths[i]),
                     false);
        fputs("\"/>\n", stream);
    }
    for (int i = 0; i < warnings->count; i++) {
        fputs("      <property name=\"warning\"", stream);
        write_attribute(stream, "value", warnings->items[i].text);
        fputs("/>\n", stream);
    }
    for (size_t i = 0; i < json_array_size(field_get(head, "findings")); i++) {
        fputs("      <property name=\"finding\"", stream);
        write_attribute(stream, "value",
                        field_text(json_array_get(field_get(head, "findings"), i), "text"));
        fputs("/>\n", stream);
    }
    fputs("    </properties>\n", stream);
}

static void write_body(FILE *stream, const json_t *entry) {
    const enum gate gate = entry_gate(entry);
    const char *element = gate >= GATE_SLOWER                     ? "failure"
                          : is_skipped(entry_status(entry), gate) ? "skipped"
                                                                  : "system-out";
    struct text details = {0};
    struct text message = {0};
    details_print_all(&details, entry);
    if (strcmp(element, "system-out") != 0)
        text_printf(&message, "%s%s%s", details_status(entry), *details_headline(entry) ? ": " : "",
                    details_headline(entry));
    else
        text_printf(&details, "status: %s\n", details_status(entry));
    if (gate == GATE_OK && *field_text(entry, "kernel"))
        text_printf(&details, "kernel: %s\n", field_text(entry, "kernel"));
    if (field_get(entry, "time.median_ms"))
        text_printf(&details, "median: %.4g ms%s\n", field_number(entry, "time.median_ms"),
                    details_time_mark(entry));
    figures_print(&details, entry);

    fprintf(stream, "      <%s", element);
    write_attribute(stream, "message", text_string(&message));
    write_attribute(stream, "type", gate >= GATE_SLOWER ? details_status(entry) : "");
    fputs(">", stream);
    markup_write(stream, details.data, true);
    fprintf(stream, "</%s>\n", element);
    text_free(&details);
    text_free(&message);
}

// The name holds the id, which is unique.
static void write_case(FILE *stream, const json_t *entry) {
    struct text text = {0};
    fputs("    <testcase", stream);
    text_printf(&text, "dnnprobe.%s", *field_text(entry, "op") ? field_text(entry, "op") : "case");
    write_attribute(stream, "classname", text.data);
    text_clear(&text);
    entry_print_title(&text, entry);
    write_attribute(stream, "name", text.data);
    write_attribute(stream, "file", field_text(entry, "file"));
    fprintf(stream, " time=\"%.3f\">\n", seconds(field_number(entry, "elapsed_ms")));
    write_body(stream, entry);
    fputs("    </testcase>\n", stream);
    text_free(&text);
}

// A gate that compared nothing has no case to fail, so it is a test of its own.
static void write_gate(FILE *stream, const char *failure) {
    if (!*failure)
        return;
    fputs("    <testcase classname=\"dnnprobe.gate\" name=\"--baseline\" time=\"0.000\">\n"
          "      <failure",
          stream);
    write_attribute(stream, "message", failure);
    fputs(" type=\"UNMET\"/>\n    </testcase>\n", stream);
}

static void write_junit(FILE *stream, struct document *document) {
    struct words warnings = {0};
    run_summary_list_warnings(&warnings, document);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", stream);
    write_counts(stream, document);
    fputs(">\n  <testsuite", stream);
    write_counts(stream, document);
    write_attribute(stream, "timestamp", field_text(document->head, "started"));
    fputs(">\n", stream);
    write_properties(stream, document->head, &warnings);
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        write_case(stream, entry);
        json_decref(entry);
    }
    write_gate(stream, field_text(document->head, "baseline.failure"));
    fputs("  </testsuite>\n</testsuites>\n", stream);
    words_free(&warnings);
}

const struct file_format report_junit = {OPTION_JUNIT, write_junit};
