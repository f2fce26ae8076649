// The commands. Each takes the arguments after its own name, and returns the exit code.
#pragma once

#include "results/document.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_WRONG = 1,     // a wrong result, a crash, a time-out, a refusal or an unmet expectation
    EXIT_BAD_INPUT = 2, // nothing was run
    EXIT_SLOWER = 3,    // all is correct, but slower than the baseline
    EXIT_UNUSABLE = 4,  // the library, the device or an output file
};

int command_benchdnn(int count, char **arguments);
int command_run(int count, char **arguments);
int command_compare(int count, char **arguments);
int command_explain(int count, char **arguments);
int command_fuzz(int count, char **arguments);
int command_shrink(int count, char **arguments);
int command_replay(int count, char **arguments);
int command_export(int count, char **arguments);
int command_template(int count, char **arguments);
int command_report(int count, char **arguments);
int command_schema(int count, char **arguments);
int command_info(int count, char **arguments);
int command_help(int count, char **arguments);

// Prints the error, and returns `code`.
int cli_fail(enum exit_code code, const struct error *error);

// Prints a line on standard error, with any control characters in it spelled out.
void cli_say(const char *format, ...) PRINTF_LIKE(1);

// What the cases of a run come to.
int cli_exit_code(const struct case_counts *counts);
