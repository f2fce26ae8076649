#include "report/console/accuracy_text.h"

#include <string.h>

#include "results/accuracy_entry.h"
#include "results/field.h"

static bool is_shown(const json_t *entry) {
    return field_get(entry, "accuracy") &&
           (field_get(entry, "params.precision") ||
            strcmp(field_text(entry, "accuracy.data"), "generated") != 0);
}

// Beside the figures of other precisions, that of a kernel alone would flatter it.
static bool is_in_table(const json_t *entry) {
    return is_shown(entry) &&
           (accuracy_entry_is_of_originals(entry) || !field_get(entry, "params.precision"));
}

static void print_sqnr(struct text *text, const json_t *entry) {
    if (field_number(entry, "accuracy.max_error") == 0)
        text_add(text, "exact");
    else
        text_printf(text, "%.1f dB", field_number(entry, "accuracy.sqnr_db"));
}

void accuracy_text_print_line(struct text *text, const json_t *entry) {
    if (!is_shown(entry))
        return;
    const char *precision = field_text(entry, "params.precision");
    const bool is_named =
        *precision && accuracy_entry_is_of_originals(entry) && !field_get(entry, "precision_unfit");
    text_printf(text, "    accuracy%s%s%s: SQNR ", is_named ? " of " : "",
                is_named ? precision : "",
                accuracy_entry_is_of_originals(entry) ? "" : " of the kernel alone");
    print_sqnr(text, entry);
    text_printf(text, ", max error %.3g, cosine %.6f, on %s data%s\n",
                field_number(entry, "accuracy.max_error"), field_number(entry, "accuracy.cosine"),
                accuracy_entry_has_generated_data(entry) ? field_text(entry, "accuracy.data")
                                                         : "your",
                accuracy_entry_is_rough(entry) ? ", from few outputs" : "");
}

void accuracy_text_print_cells(struct text *sqnr, struct text *max_error, const json_t *entry) {
    if (!is_in_table(entry))
        return;
    print_sqnr(sqnr, entry);
    text_add(sqnr, accuracy_entry_has_generated_data(entry) ? "*" : "");
    text_printf(max_error, "%.2g", field_number(entry, "accuracy.max_error"));
}

// Adds a line for each distinct text at `path`, with the precisions that have it unless all do.
static void print_distinct(struct text *text, const json_t *group, const char *path,
                           const char *subject) {
    struct words done = {0};
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *entry = json_array_get(group, i);
        const char *value = field_text(entry, path);
        const bool is_accuracy = text_starts_with(path, "accuracy");
        if (!*value || words_contain(&done, value) || (is_accuracy && !is_shown(entry)))
            continue;
        words_add(&done, value, 0);
        struct words names = {0};
        bool is_of_all = is_accuracy;
        for (size_t j = 0; j < json_array_size(group); j++) {
            const char *name = field_text(json_array_get(group, j), "params.precision");
            const char *other = field_text(json_array_get(group, j), path);
            is_of_all = is_of_all && (!*other || strcmp(other, value) == 0);
            if (*name && strcmp(other, value) == 0 && !words_contain(&names, name))
                words_add(&names, name, 0);
        }
        text_printf(text, "  %s%s",
                    is_accuracy && is_in_table(entry) && accuracy_entry_has_generated_data(entry)
                        ? "* "
                        : "",
                    subject);
        for (int j = 0; !is_of_all && j < names.count; j++)
            text_printf(text, "%s%s", j ? ", " : " under ", names.items[j].text);
        text_printf(text, ": %s.\n", value);
        words_free(&names);
    }
    words_free(&done);
}

void accuracy_text_print_footnotes(struct text *text, const json_t *group) {
    print_distinct(text, group, "accuracy.note", "Accuracy");
    print_distinct(text, group, "precision_unfit", "Left as it is");
}
