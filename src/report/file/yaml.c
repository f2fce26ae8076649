// The cases of a run as a case file, without the settings that they ran with.
#include <stdlib.h>
#include <string.h>

#include "problem/line.h"
#include "problem/op.h"
#include "report/details.h"
#include "report/report.h"
#include "results/field.h"

// YAML reads JSON's strings and lists, but takes some letters beyond ASCII for a line's end.
static void write_value(FILE *stream, const char *key, const json_t *value) {
    if (!value)
        return;
    const char *text = json_string_value(value);
    const bool is_plain = text && !strpbrk(text, "\x7F\xC2\xE2\xEF");
    fprintf(stream, "%s: ", key);
    json_dumpf(value, stream, JSON_ENCODE_ANY | (is_plain ? 0 : JSON_ENSURE_ASCII));
    fputs("\n", stream);
}

static void write_case(FILE *stream, const json_t *entry, const char *line) {
    json_t *arguments = json_string(line);
    write_value(stream, "  - args", arguments);
    json_decref(arguments);
    if (field_integer(entry, "calls") > 0)
        write_value(stream, "    calls", field_get(entry, "calls"));
    write_value(stream, "    labels", field_get(entry, "labels"));
    if (field_get(entry, "occurrences") && field_get(entry, "known_bug")) {
        fputs("    expect:\n", stream);
        write_value(stream, "      known-bug", field_get(entry, "known_bug"));
    }
}

// What `fuzz` has found may need its seed, its threads and its instruction set. A plug-in is
// left out, since stored results must not bring one into a case file.
static void print_line(struct text *line, const json_t *entry, struct problem *problem) {
    option_apply(OPTION_LIB, "", problem, &(struct error){""});
    option_apply(OPTION_PLUGIN, "", problem, &(struct error){""});
    // Such a filter only names one contender's kernel.
    if (field_get(entry, "contest") && details_is_plugin(entry))
        problem->filter = op_defaults(problem->op)->filter;
    line_print(line, problem, field_get(entry, "occurrences") ? LINE_WHOLE : LINE_ID);
}

static void write_yaml(FILE *stream, struct document *document) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct lookup variants = {0};
    struct text line = {0};
    if (json_is_true(field_get(document->head, "partial")))
        fputs("# The run was partial, so cases are missing.\n", stream);
    if (details_is_plugin(document->head))
        fputs("# These cases ran on a plug-in, which --plugin has to name again.\n", stream);
    fprintf(stream, "version: 1\ncases:%s\n", document->count ? "" : " []");
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        const char *pairing = field_text(entry, "contest");
        text_clear(&line);
        if (field_integer(entry, "choice") <= 1 && !field_get(entry, "time.estimated") &&
            suite_parse_line(field_text(entry, "repro"), problem, &(struct error){""}))
            print_line(&line, entry, problem);
        // Contenders that differ only in settings are one case.
        const uint64_t digest = lookup_digest(lookup_digest(0, pairing), text_string(&line));
        if (line.length && (!*pairing || !(*lookup_at_digest(&variants, digest))++))
            write_case(stream, entry, line.data);
        json_decref(entry);
    }
    text_free(&line);
    lookup_free(&variants);
    free(problem);
}

const struct file_format report_yaml = {OPTION_YAML, write_yaml};
