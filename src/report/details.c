#include "report/details.h"

#include <math.h>
#include <string.h>

#include "report/advice.h"
#include "report/kernel_steps.h"
#include "results/field.h"

static void print_element(struct text *text, const char *tensor, const json_t *element) {
    const json_t *index = field_get(element, "index");
    const double expected = field_number(element, "expected");
    const double low = field_number(element, "low");
    const double high = field_number(element, "high");
    text_add_visible(text, tensor);
    text_add(text, "[");
    for (size_t axis = 0; axis < json_array_size(index); axis++)
        text_printf(text, "%s%lld", axis ? "," : "",
                    json_integer_value(json_array_get(index, axis)));
    text_printf(text, "]: expected %.10g, got %.10g, allowed ", expected,
                field_number(element, "got"));
    if (!isfinite(expected))
        text_add(text, "any NaN or infinity\n");
    else if (low == high)
        text_add(text, "only that\n");
    else
        text_printf(text, "%.10g to %.10g\n", low, high);
}

// Adds nothing for an empty value.
static void print_line(struct text *text, const char *indent, const char *prefix,
                       const char *value) {
    if (!*value)
        return;
    text_printf(text, "%s%s", indent, prefix);
    text_add_visible(text, value);
    text_add(text, "\n");
}

static void print_check(struct text *text, const json_t *entry, const char *indent) {
    const json_t *check = field_get(entry, "check");
    const json_t *elements = field_get(check, "elements");
    const char *expected = field_text(check, "expected");
    char diagnosis[512] = "";
    for (size_t i = 0; i < json_array_size(elements); i++) {
        text_add(text, indent);
        print_element(text, field_text(check, "tensor"), json_array_get(elements, i));
    }
    print_line(text, indent, "where: ", field_text(check, "where"));
    if (*field_text(check, "diagnosis"))
        text_format(diagnosis, sizeof diagnosis, "%s. %s", field_text(check, "diagnosis"),
                    field_text(check, "advice"));
    print_line(text, indent, "diagnosis: ", diagnosis);
    print_line(text, indent, "known: this looks like a known oneDNN bug; see docs/deviations.md#",
               field_text(entry, "known_deviation"));
    if (*expected)
        text_printf(text, "%sexpected: the reference %s the output in --data\n", indent,
                    strcmp(expected, "agrees") == 0 ? "agrees with" : "differs from");
    print_line(text, indent, "saved: ", field_text(check, "saved"));
    print_line(text, indent, "note: ", field_text(check, "note"));
}

void details_print(struct text *text, const json_t *entry, const char *indent) {
    const enum gate gate = entry_gate(entry);

    kernel_steps_print(text, entry, indent);
    print_check(text, entry, indent);
    print_line(text, indent, "declared: ", field_text(entry, "arithmetic"));
    print_line(text, indent,
               gate >= GATE_SLOWER  ? "fails the run: "
               : gate == GATE_FIXED ? "fixed: "
                                    : "",
               field_text(entry, "gate_reason"));
    print_line(text, indent, "cannot tell: ", field_text(entry, "unclear"));
    print_line(text, indent, "known bug: ", gate != GATE_OK ? field_text(entry, "known_bug") : "");
}

void details_print_all(struct text *text, const json_t *entry) {
    text_add(text, "");
    details_print_reason(text, entry, "");
    details_print(text, entry, "");
    advice_print(text, entry, 100);
    if (entry_gate(entry) == GATE_OK)
        return;
    print_line(text, "", "kernel: ", field_text(entry, "kernel"));
    if (*field_text(entry, "file")) {
        char place[PATH_SIZE];
        text_format(place, sizeof place, "%s:%lld", field_text(entry, "file"),
                    (long long)field_integer(entry, "line"));
        print_line(text, "", "from: ", place);
    }
    print_line(text, "", "reproduce: dnnprobe ", field_text(entry, "repro"));
}

const char *details_headline(const json_t *entry) {
    const enum gate gate = entry_gate(entry);
    const char *const lines[] = {
        gate == GATE_KNOWN_BUG || gate == GATE_FIXED ? field_text(entry, "known_bug") : "",
        field_text(entry, "gate_reason"), field_text(entry, "reason")};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        if (*lines[i])
            return lines[i];
    }
    return "";
}

const char *details_status(const json_t *entry) {
    const enum status status = entry_status(entry);
    switch (entry_gate(entry)) {
    case GATE_KNOWN_BUG: return "known bug";
    case GATE_FIXED: return "FIXED";
    case GATE_SLOWER: return "SLOWER";
    case GATE_FAILED: return outcome_is_failure(status) ? field_text(entry, "status") : "UNMET";
    default:
        return status == STATUS_EXECUTED && field_get(entry, "time") ? "unchecked"
                                                                     : field_text(entry, "status");
    }
}

const char *details_library(const json_t *object) {
    return *field_text(object, "library.name") ? field_text(object, "library.name") : "oneDNN";
}

bool details_is_plugin(const json_t *object) {
    return strcmp(details_library(object), PLUGIN_LIBRARY_NAME) == 0;
}

void details_print_library(struct text *text, const json_t *object) {
    struct text raw = {0};
    text_printf(&raw, "%s %s", details_library(object), field_text(object, "library.version"));
    if (details_is_plugin(object) && *field_text(object, "library.with"))
        text_printf(&raw, " (%s)", field_text(object, "library.with"));
    text_add_visible(text, raw.data);
    text_free(&raw);
}

void details_print_reason(struct text *text, const json_t *entry, const char *indent) {
    print_line(text, indent, "", field_text(entry, "reason"));
}

const char *details_time_mark(const json_t *entry) {
    return entry_is_disturbed(entry) ? " [busy]" : "";
}

void details_print_rate(struct text *text, double rate, int width) {
    text_printf(text, "%*.*f", width, rate >= 99.95 ? 0 : rate >= 9.995 ? 1 : 2, rate);
}
