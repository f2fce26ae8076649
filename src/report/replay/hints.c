#include "report/replay/hints.h"

#include "report/details.h"
#include "report/replay/finding.h"
#include "results/field.h"

void hints_conclude(struct document *document) {
    json_object_del(document->head, "findings");
    if (!field_get(document->head, "log"))
        return;
    json_t *findings = json_array();
    finding_of_refusals(findings, document);
    if (json_is_true(field_get(document->head, "replays"))) {
        finding_of_coverage(findings, document->head);
        finding_of_headroom(findings, document);
        finding_of_weights(findings, document);
        if (!details_is_plugin(document->head))
            finding_of_kernels(findings, document);
        finding_of_times(findings, document);
    }
    json_object_set_new(document->head, "findings", findings);
}

static void print_line(struct text *text, const char *sentence, int indent) {
    struct text line = {0};
    text_add(&line, sentence ? sentence : "");
    phrases_end(text, &line, indent);
}

static void print_example(struct text *text, const json_t *example) {
    const json_t *notes = field_get(example, "notes");
    print_line(text, field_text(example, "text"), 4);
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_line(text, json_string_value(json_array_get(notes, i)), 6);
    if (!field_get(example, "command"))
        return;
    // In one piece, so that it can be copied.
    text_add(text, "        dnnprobe ");
    text_add_visible(text, field_text(example, "command"));
    text_add(text, "\n");
}

void hints_print(struct text *text, const json_t *head) {
    const json_t *findings = field_get(head, "findings");
    text_add(text, json_array_size(findings) ? "\nFindings:\n" : "");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const json_t *examples = field_get(finding, "examples");
        struct text line = {0};
        text_printf(&line, "%s%s", field_text(finding, "text"),
                    !examples                        ? ""
                    : field_get(finding, "has_more") ? " The first:"
                                                     : " They are:");
        phrases_end(text, &line, 2);
        for (size_t j = 0; j < json_array_size(examples); j++)
            print_example(text, json_array_get(examples, j));
    }
}
