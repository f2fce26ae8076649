#include "report/replay/finding.h"

#include <inttypes.h>
#include <string.h>

#include "results/field.h"

enum { MOST_REASONS = 6 };

json_t *group_add_example(struct group *group, struct text *line) {
    json_t *example = NULL;
    group->has_more = json_array_size(group->examples) == MOST_EXAMPLES;
    if (!group->has_more) {
        example = json_object();
        group->examples = group->examples ? group->examples : json_array();
        field_set_text(example, "text", text_string(line));
        json_array_append_new(group->examples, example);
    }
    text_free(line);
    return example;
}

// Most frameworks ask for their own scratchpad in every call, so that says nothing of one.
void finding_add_id(struct text *text, const json_t *entry) {
    const char *id = field_text(entry, "id");
    static const char unsaid[] = " --attr-scratchpad=user";
    const char *gap = strstr(id, unsaid);
    text_printf(text, "%.*s%s", (int)(gap ? (size_t)(gap - id) : strlen(id)), id,
                gap ? gap + strlen(unsaid) : "");
}

json_t *group_add_case(struct group *group, const json_t *entry, struct text *line) {
    struct text whole = {0};
    phrases_count(&group->portion, entry);
    if (field_get(entry, "logged.never_ran")) {
        text_printf(&whole, "%s, line %" PRId64, field_text(entry, "file"),
                    field_integer(entry, "line"));
    } else {
        if (field_get(entry, "logged.median_ms"))
            phrases_add_share(&whole, field_number(entry, "logged.share"));
        text_add(&whole, whole.length ? ", " : "");
        phrases_add_count(&whole, field_integer(entry, "calls"), "call");
    }
    text_add(&whole, ": ");
    if (line) {
        text_add(&whole, text_string(line));
        text_free(line);
    } else {
        finding_add_id(&whole, entry);
    }
    json_t *example = group_add_example(group, &whole);
    if (example)
        field_set_text(example, "id", field_text(entry, "id"));
    return example;
}

void group_report(json_t *findings, const char *kind, const char *title, struct group *group,
                  const char *advice) {
    const struct portion *portion = &group->portion;
    struct text line = {0};
    if (!portion->cases && !group->examples)
        return;
    text_printf(&line, "%s%s", title, portion->cases ? ": " : "");
    if (portion->cases)
        phrases_add_portion(&line, portion);
    text_printf(&line, ".%s", advice);
    json_t *finding = finding_add(findings, kind, &line);
    if (portion->cases) {
        field_set_integer(finding, "cases", portion->cases);
        field_set_integer(finding, "calls", portion->calls);
    }
    if (portion->has_times) {
        field_set_real(finding, "ms", portion->ms);
        field_set_real(finding, "share", portion->share);
    }
    if (group->examples)
        json_object_set_new(finding, "examples", group->examples);
    if (group->has_more)
        json_object_set_new(finding, "has_more", json_true());
    *group = (struct group){0};
}

json_t *finding_add(json_t *findings, const char *kind, struct text *sentence) {
    json_t *finding = json_object();
    field_set_text(finding, "kind", kind);
    field_set_text(finding, "text", text_string(sentence));
    json_array_append_new(findings, finding);
    text_free(sentence);
    return finding;
}

void finding_add_note(json_t *example, struct text *note) {
    if (example)
        field_append_text(field_list(example, "notes"), text_string(note));
    text_free(note);
}

// Kernels that give one reason share a note, which names the first of them.
void finding_add_refusals(json_t *example, const json_t *entry) {
    const json_t *refusals = field_get(entry, "logged.refusals");
    struct lookup counts = {0};
    struct text note = {0};
    int reasons = 0;
    for (size_t i = 0; example && i < json_array_size(refusals); i++)
        ++*lookup_at(&counts, field_text(json_array_get(refusals, i), "reason"));
    for (size_t i = 0; example && i < json_array_size(refusals); i++) {
        const json_t *refusal = json_array_get(refusals, i);
        const char *kernel = field_text(refusal, "kernel");
        int *count = lookup_at(&counts, field_text(refusal, "reason"));
        if (*count && ++reasons <= MOST_REASONS) {
            text_printf(&note, "%s declined it: %s", *kernel ? kernel : "A kernel",
                        field_text(refusal, "reason"));
            if (field_get(refusal, "source"))
                text_printf(&note, " (%s)", field_text(refusal, "source"));
            if (*count > 1)
                text_printf(&note, "; so did %d more", *count - 1);
            finding_add_note(example, &note);
        }
        *count = 0;
    }
    if (reasons > MOST_REASONS) {
        text_printf(&note, "--json has all %d reasons", reasons);
        finding_add_note(example, &note);
    }
    lookup_free(&counts);
}
