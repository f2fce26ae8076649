// The commands. Each takes the arguments after its own name, and returns the exit code.
#pragma once

#include "base/error.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_WRONG = 1,     // a wrong result, a crash, a time-out or an unexplained refusal
    EXIT_BAD_INPUT = 2, // nothing was run
    EXIT_UNUSABLE = 4,  // the library, the device or an output file
};

int command_benchdnn(int count, char **arguments);
int command_run(int count, char **arguments);
int command_shrink(int count, char **arguments);
int command_info(int count, char **arguments);
int command_help(int count, char **arguments);

// Prints the error, and returns `code`.
int cli_fail(enum exit_code code, const struct error *error);
