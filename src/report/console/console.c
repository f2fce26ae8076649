#include "report/console/console.h"

#include <string.h>

#include "backend/threading/threading.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "report/roof.h"
#include "report/run_summary.h"
#include "results/field.h"

enum { SHORT_RUN = 20, LISTED_CASES = 100 };

void console_print_device(FILE *stream, const struct device_info *device) {
    if (!device)
        return;
    json_t *head = json_object();
    struct text text = {0};
    entry_set_library(head, device);
    details_print_library(&text, head);
    if (device->gpu[0] && device->companions[0] && !details_is_plugin(head))
        text_printf(&text, ", %s", device->companions);
    if (device->gpu[0])
        text_printf(&text, ", on %s", device->gpu);
    else
        text_printf(&text, "%s%s, %s", device->isa[0] ? ", " : "", device->isa,
                    threading_describe(device).text);
    fprintf(stream, "%s\n", text.data);
    text_free(&text);
    json_decref(head);
}

int console_status_width(const struct suite *suite) {
    enum status widest = STATUS_MISTRUSTED;
    for (int i = 0; i < suite->count; i++)
        widest = suite->cases[i].mode == MODE_INITIALIZE ? STATUS_INITIALIZED : widest;
    return (int)strlen(outcome_status_name(widest));
}

void console_print_title(struct text *text, const char *name, const char *problem, int width) {
    struct text title = {0};
    text_printf(&title, "%s%s%s", name, *name ? ": " : "", problem);
    text_add(text, "\n");
    terminal_move_wrapped(text, &title, 4, width);
}

void console_print_notes(struct text *text, const json_t *entry, int width) {
    struct text notes = {0};
    details_print_reason(&notes, entry, "    ");
    details_print(&notes, entry, "    ");
    roof_print_excess(&notes, entry, "    ");
    terminal_wrap(text, text_string(&notes), 0, 6, width);
    text_free(&notes);
    // In one piece, so that it can be copied.
    if (entry_gate(entry) == GATE_FAILED)
        text_printf(text, "    reproduce: dnnprobe %s\n", field_text(entry, "repro"));
}

void console_print_closing(FILE *stream, const struct run_end *run) {
    struct run_summary summary;
    struct text text = {0};
    run_summary_make(&summary, run->document, LISTED_CASES);
    // A short run needs no second list of its failures.
    if (run->counts.cases > SHORT_RUN || summary.baseline.length || summary.conclusions.length ||
        summary.warnings.count)
        run_summary_print(&text, &summary, false);
    text_add(&text, "\n");
    terminal_wrap(&text, summary.counts.data, 0, 2, terminal_width(stream));
    fputs(text.data, stream);
    text_free(&text);
    run_summary_free(&summary);
}
