#include "commands.h"

#include "cli.h"
#include "help/help.h"

static const struct command commands[] = {
    {"run", "INPUT...", "check and time, as a table", command_run},
    {"compare", "INPUT...", "set kernels, libraries or options side by side", command_compare},
    {"explain", "INPUT...", "say why this kernel, and what gets a faster one", command_explain},
    {"fuzz", "[--DRIVER]...", "hunt for bugs with random cases", command_fuzz},
    {"shrink", "INPUT...", "find the smallest case that still fails", command_shrink},
    {"replay", "LOG...", "show where the time of a verbose log goes", command_replay},
    {"export", "INPUT", "print a C program that reproduces a case without dnnprobe",
     command_export},
    {"report", "RESULT.json...", "merge or convert stored results", command_report},
    {"info", "[--lib=PATH]", "show the library, ISA, threads and shipped suites", command_info},
    {"schema", "", "print the JSON Schema of case files", command_schema},
    {"help", "[man|markdown|bash]", "print this text in another form, or bash completion",
     command_help},
};

struct commands commands_all(void) {
    return (struct commands){commands, COUNT_OF(commands)};
}

int command_help(int count, char **arguments) {
    return help_print(commands_all(), count, arguments);
}
