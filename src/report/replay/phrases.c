#include "report/replay/phrases.h"

#include <inttypes.h>

#include "base/number.h"
#include "report/console/terminal.h"
#include "report/duration.h"
#include "results/field.h"

// These lines also go into files, so they do not follow the terminal's width.
enum { WIDTH = 100 };

void phrases_count(struct portion *portion, const json_t *entry) {
    portion->cases++;
    portion->calls +=
        number_max(0, number_min(field_integer(entry, "calls"), INT64_MAX - portion->calls));
    portion->ms += field_number(entry, "logged.total_ms");
    portion->share += field_number(entry, "logged.share");
    if (field_get(entry, "logged.wall_share"))
        portion->wall_share += field_number(entry, "logged.wall_share");
    portion->has_times |= field_get(entry, "logged.median_ms") != NULL;
}

void phrases_add_count(struct text *text, int64_t count, const char *noun) {
    text_printf(text, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void phrases_add_share(struct text *text, double share) {
    if (share > 0 && share < 0.0005)
        text_add(text, "<0.1%");
    else if (share >= 0.9995 && share < 1 - 1e-7)
        text_add(text, ">99.9%");
    else
        text_printf(text, "%.1f%%", 100 * share);
}

void phrases_add_portion(struct text *text, const struct portion *portion) {
    if (portion->calls) {
        phrases_add_count(text, portion->calls, "call");
        text_add(text, " in ");
    }
    phrases_add_count(text, portion->cases, "case");
    if (!portion->has_times)
        return;
    text_add(text, ", ");
    duration_print(text, portion->ms, false);
    text_add(text, ", ");
    phrases_add_share(text, portion->share);
    text_add(text, " of the logged time");
    if (portion->wall_share > 0 && portion->wall_share <= 1) {
        text_add(text, " and ");
        phrases_add_share(text, portion->wall_share);
        text_add(text, " of the wall time");
    }
}

void phrases_add_time(struct text *text, const char *before, double ms, const char *after) {
    text_add(text, before);
    duration_print(text, ms, false);
    text_add(text, after);
}

void phrases_end(struct text *text, struct text *sentence, int indent) {
    struct text line = {0};
    text_printf(&line, "%*s%s", indent, "", text_string(sentence));
    terminal_move_wrapped(text, &line, indent + 4, WIDTH);
    text_free(sentence);
}
