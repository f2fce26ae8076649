#include "cli.h"

#include <stdarg.h>

void cli_say(const char *format, ...) {
    char message[4096];
    struct text visible = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_add_visible(&visible, message);
    fflush(stdout);
    fprintf(stderr, "dnnprobe: %s\n", visible.data);
    text_free(&visible);
}

int cli_fail(enum exit_code code, const struct error *error) {
    cli_say("%s", error->message);
    return (int)code;
}

int cli_exit_code(const struct case_counts *counts) {
    return counts->by_gate[GATE_FAILED] || counts->compared_nothing ? EXIT_WRONG
           : counts->by_gate[GATE_SLOWER]                           ? EXIT_SLOWER
                                                                    : EXIT_OK;
}
