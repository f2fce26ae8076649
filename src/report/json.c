// JSON results, schema 1. Cases are written as they end, one a line, so memory stays flat.
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "config.h"
#include "report/machine.h"
#include "report/report.h"

enum { SCHEMA = 1 };

struct json_report {
    FILE *stream;
    int cases;
};

// Empty text does not apply, and is left out.
static void set_text(json_t *object, const char *key, const char *value) {
    if (!*value)
        return;
    struct text valid = {0};
    text_add_utf8(&valid, value);
    json_object_set_new(object, key, json_string(valid.data));
    text_free(&valid);
}

// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
static void set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key,
                        isfinite(value) ? json_real(value)
                                        : json_string(isnan(value) ? "nan"
                                                      : value > 0  ? "inf"
                                                                   : "-inf"));
}

static void set_integer(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

static json_t *add_object(json_t *parent, const char *key) {
    json_t *object = json_object();
    json_object_set_new(parent, key, object);
    return object;
}

static void dump(FILE *stream, json_t *value, size_t flags) {
    json_dumpf(value, stream, flags | JSON_REAL_PRECISION(10));
    json_decref(value);
}

static void *begin(FILE *stream, const struct run_start *start) {
    json_t *head = json_object();
    set_integer(head, "schema", SCHEMA);
    json_t *tool = add_object(head, "tool");
    set_text(tool, "name", "dnnprobe");
    set_text(tool, "version", DNNPROBE_VERSION);
    json_t *machine = add_object(head, "machine");
    char cpu[128];
    machine_cpu_name(cpu, sizeof cpu);
    set_text(machine, "cpu", cpu);
    if (start->device) {
        set_text(machine, "isa", start->device->isa);
        set_integer(machine, "threads", start->device->threads);
        set_text(machine, "openmp", start->device->openmp_path);
    }
    fputs("{", stream);
    dump(stream, head, JSON_EMBED);
    fputs(",\n \"cases\": [", stream);

    struct json_report *report = memory_new(1, sizeof *report);
    report->stream = stream;
    return report;
}

static json_t *elements_json(const struct finding *finding) {
    json_t *elements = json_array();
    for (int i = 0; i < finding->element_count; i++) {
        const struct wrong_element *wrong = &finding->elements[i];
        json_t *element = json_object();
        json_t *index = json_array();
        for (int axis = 0; axis < wrong->position.rank; axis++)
            json_array_append_new(index, json_integer(wrong->position.dims[axis]));
        json_object_set_new(element, "index", index);
        set_real(element, "expected", wrong->expected);
        set_real(element, "got", wrong->got);
        set_real(element, "low", wrong->low);
        set_real(element, "high", wrong->high);
        json_array_append_new(elements, element);
    }
    return elements;
}

static void set_check(json_t *check, const struct finding *finding) {
    static const char *const expectations[] = {"", "agrees", "differs"};
    if (finding->passes) {
        set_integer(check, "errors", finding->errors);
        set_integer(check, "total", finding->total);
        set_integer(check, "unjudged", finding->unjudged);
        set_integer(check, "passes", finding->passes);
    }
    set_text(check, "expected", expectations[finding->expected]);
    set_text(check, "saved", finding->saved);
    set_text(check, "tensor", finding->tensor);
    set_text(check, "data", finding->data);
    set_text(check, "where", finding->where);
    set_text(check, "diagnosis", finding->diagnosis);
    set_text(check, "advice", finding->advice);
    set_text(check, "note", finding->note);
    if (finding->element_count)
        json_object_set_new(check, "elements", elements_json(finding));
}

static void set_time(json_t *item, const struct result *result) {
    const struct timing *timing = &result->timing;
    json_t *time = add_object(item, "time");
    set_real(time, "median_ms", timing->median_ms);
    set_real(time, "low_ms", timing->low_ms);
    set_real(time, "high_ms", timing->high_ms);
    set_real(time, "min_ms", timing->min_ms);
    set_real(time, "mean_ms", timing->mean_ms);
    set_integer(time, "samples", timing->samples);
    set_integer(time, "calls_per_sample", timing->calls_per_sample);
    set_real(time, "create_ms", result_create_ms(result));
    if (result->operations > 0 && timing->median_ms > 0)
        set_real(item, "gflops", result_gflops(result));
    if (timing->median_ms > 0)
        set_real(item, "gbps", result_gbps(result));
}

static void add(void *state, const struct record *record) {
    struct json_report *report = state;
    const struct result *result = record->result;
    json_t *item = json_object();
    set_text(item, "id", record->id);
    set_text(item, "name", record->problem->name);
    set_text(item, "repro", record->line);
    set_text(item, "status", outcome_status_name(result->outcome.status));
    set_text(item, "reason", result->outcome.reason);
    set_text(item, "limit", outcome_skip_owner(result->outcome.skip));
    set_text(item, "kernel", result->kernel);
    set_text(item, "known_deviation", result->deviation);
    if (result->is_reference_kernel)
        json_object_set_new(item, "reference_kernel", json_true());
    if (record->device) {
        json_t *library = add_object(item, "library");
        set_text(library, "path", record->device->library_path);
        set_text(library, "version", record->device->library_version);
        set_text(item, "isa", record->device->isa);
        set_integer(item, "threads", record->device->threads);
        set_integer(item, "seed", record->problem->settings.seed);
    }
    if (result->finding.passes || result->finding.expected)
        set_check(add_object(item, "check"), &result->finding);
    if (result->timing.samples)
        set_time(item, result);
    fputs(report->cases++ ? ",\n  " : "\n  ", report->stream);
    dump(report->stream, item, 0);
}

static void end(void *state, const struct totals *totals) {
    struct json_report *report = state;
    json_t *tail = json_object();
    json_t *summary = add_object(tail, "summary");
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (totals->by_status[status])
            set_integer(summary, outcome_status_name(status), totals->by_status[status]);
    }
    if (totals->is_partial)
        json_object_set_new(tail, "partial", json_true());
    fputs("\n ],\n ", report->stream);
    dump(report->stream, tail, JSON_EMBED);
    fputs("}\n", report->stream);
    free(report);
}

const struct report_format report_json = {OPTION_JSON, begin, add, end};
