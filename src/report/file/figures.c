#include "report/file/figures.h"

#include <string.h>

#include "report/duration.h"
#include "report/history_text.h"
#include "report/roof.h"
#include "results/accuracy_entry.h"
#include "results/field.h"

bool figures_has_telling_accuracy(const json_t *entry) {
    return field_get(entry, "accuracy.sqnr_db") &&
           (accuracy_entry_is_of_originals(entry) ||
            strcmp(field_text(entry, "accuracy.data"), "generated") != 0);
}

static void end_line(struct text *text, struct text *line) {
    text_add_visible(text, text_string(line));
    text_add(text, line->length ? "\n" : "");
    text_clear(line);
}

void figures_print(struct text *text, const json_t *entry) {
    struct text line = {0};
    if (*field_text(entry, "params.precision"))
        text_printf(&line, "precision: %s%s%s", field_text(entry, "params.precision"),
                    *field_text(entry, "precision_unfit") ? "; " : "",
                    field_text(entry, "precision_unfit"));
    end_line(text, &line);
    if (roof_is_known(entry)) {
        const bool is_compute = strcmp(field_text(entry, "roof.limit"), "compute") == 0;
        text_printf(&line, "roof: %.0f%%, bound by %s (%s); the machine allows ",
                    100 * field_number(entry, "roof.share"), field_text(entry, "roof.limit"),
                    field_text(entry, is_compute ? "roof.type" : "roof.level"));
        duration_print(&line, field_number(entry, "roof.ms"), false);
    }
    end_line(text, &line);
    roof_print_excess(text, entry, "");
    if (figures_has_telling_accuracy(entry))
        text_printf(&line, "accuracy: SQNR %.1f dB, largest error %.3g, cosine %.6f. %s",
                    field_number(entry, "accuracy.sqnr_db"),
                    field_number(entry, "accuracy.max_error"),
                    field_number(entry, "accuracy.cosine"), field_text(entry, "accuracy.note"));
    end_line(text, &line);
    if (field_get(entry, "history"))
        text_add(text, "history:\n");
    history_text_print(text, entry, "  ");
    text_free(&line);
}
