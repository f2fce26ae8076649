// The console of `dnnprobe explain`.
#include "report/advice.h"
#include "report/console/console.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "report/duration.h"
#include "results/field.h"

static void *begin(FILE *stream, const struct run_start *start) {
    console_print_device(stream, start->device);
    return stream;
}

static void add(void *stream, const struct record *record) {
    const json_t *entry = record->entry;
    const struct result *result = record->result;
    const int width = terminal_width(stream);
    struct text text = {0};
    console_print_title(&text, field_text(entry, "name"), field_text(entry, "id"), width);
    if (result->kernel[0])
        text_printf(&text, "  It runs on %s%s: ", result->kernel,
                    result->is_reference_kernel ? ", a reference kernel" : "");
    else
        text_add(&text, "  It has no kernel: ");
    if (result->timing.samples) {
        duration_print(&text, result->timing.median_ms, false);
        text_printf(&text, "%s, %.3g %s, ", details_time_mark(entry),
                    result->operations > 0 ? result_gflops(result) : result_gbps(result),
                    result->operations > 0 ? "GFLOP/s" : "GB/s");
    }
    text_printf(&text, "%s\n", details_status(entry));
    console_print_notes(&text, entry, width);
    advice_print(&text, entry, width);
    fputs(text.data, stream);
    text_free(&text);
}

static void end(void *stream, const struct run_end *run) {
    console_print_closing(stream, run);
}

const struct console_format console_explained = {true, begin, add, end};
