#include "report/console/fuzzed.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "results/field.h"

enum section { SECTION_NEW, SECTION_FAILURES, SECTION_FIXED, SECTION_KNOWN, SECTION_COUNT };

static enum section section_of(const json_t *entry) {
    const char *change = field_text(entry, "change");
    return strcmp(change, "new") == 0            ? SECTION_NEW
           : strcmp(change, "fixed") == 0        ? SECTION_FIXED
           : field_get(entry, "known_deviation") ? SECTION_KNOWN
                                                 : SECTION_FAILURES;
}

static void print_finding(struct text *text, const json_t *entry, int width) {
    const int64_t occurrences = field_integer(entry, "occurrences");
    const char *known = field_text(entry, "known_deviation");
    const char *kernel = field_text(entry, "kernel");
    struct text notes = {0};
    text_printf(&notes, "  %s%s%s%s%s, %" PRId64 " time%s", known, *known ? ": " : "",
                field_text(entry, "status"), *kernel ? " in " : "", kernel, occurrences,
                occurrences == 1 ? "" : "s");
    if (field_get(entry, "change"))
        text_printf(&notes, "; %s in the other library", field_text(entry, "other_status"));
    text_add(&notes, "\n");
    if (!*known) {
        details_print_reason(&notes, entry, "    ");
        details_print(&notes, entry, "    ");
    }
    terminal_wrap(text, notes.data, 0, 6, width);
    text_printf(text, "    reproduce: dnnprobe %s\n", field_text(entry, "repro"));
    text_free(&notes);
}

// Returns how many findings it has.
static int print_section(FILE *stream, struct document *document, enum section section) {
    static const char *const titles[SECTION_COUNT] = {
        "New in the second library", "Failures", "Fixed in the second library",
        "Known bugs, which docs/deviations.md describes"};
    struct text text = {0};
    int count = 0;
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        if (section_of(entry) == section) {
            count++;
            print_finding(&text, entry, terminal_width(stream));
        }
        json_decref(entry);
    }
    if (count)
        fprintf(stream, "\n%s (%d):\n%s", titles[section], count, text.data);
    text_free(&text);
    return count;
}

void fuzzed_describe_run(struct text *text, const json_t *head) {
    const json_t *fuzz = field_get(head, "fuzz");
    const char *separator = ": ";
    text_printf(text, "%" PRId64 " random cases in %.1f s", field_integer(fuzz, "cases"),
                field_number(head, "elapsed_s"));
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        const char *name = outcome_status_name(status);
        const int64_t count = field_integer(field_get(fuzz, "statuses"), name);
        if (count) {
            text_printf(text, "%s%" PRId64 " %s", separator, count, name);
            separator = ", ";
        }
    }
    text_printf(text, ". They reached %" PRId64 " kernel%s", field_integer(fuzz, "kernels"),
                field_integer(fuzz, "kernels") == 1 ? "" : "s");
    if (field_get(fuzz, "pairs"))
        text_printf(text, ", and %" PRId64 " pairs of features on a kernel",
                    field_integer(fuzz, "pairs"));
    text_add(text, ".");
}

void fuzzed_print(FILE *stream, struct document *document) {
    int counts[SECTION_COUNT];
    for (enum section section = 0; section < SECTION_COUNT; section++)
        counts[section] = print_section(stream, document, section);
    struct text summary = {0};
    struct text text = {0};
    fuzzed_describe_run(&summary, document->head);
    const int64_t refusals = field_integer(document->head, "fuzz.unexplained_refusals");
    if (refusals)
        text_printf(
            &summary,
            "\nThe library refused %" PRId64
            " problem%s that no rule covers; those are failures only with --fail-on=skipped.",
            refusals, refusals == 1 ? "" : "s");
    text_printf(&summary, "\n%d distinct failure%s", document->count,
                document->count == 1 ? "" : "s");
    if (json_array_size(field_get(document->head, "fuzz.libraries")) > 1)
        text_printf(&summary, ": %d new, %d fixed, and %d in both libraries", counts[SECTION_NEW],
                    counts[SECTION_FIXED], counts[SECTION_FAILURES] + counts[SECTION_KNOWN]);
    else if (document->count && !details_is_plugin(document->head))
        text_printf(&summary, ", %d of them known", counts[SECTION_KNOWN]);
    text_add(&summary, ".\n");
    const json_t *warnings = field_get(document->head, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        text_add(&summary, "warning: ");
        text_add_visible(&summary, json_string_value(json_array_get(warnings, i)));
        text_add(&summary, "\n");
    }
    terminal_wrap(&text, summary.data, 0, 2, terminal_width(stream));
    fprintf(stream, "\n%sTo repeat this run: %s\n", text.data,
            field_text(document->head, "fuzz.repeat"));
    text_free(&summary);
    text_free(&text);
}
