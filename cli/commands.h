// The table of commands, which dispatch, the manual and completion all read.
#pragma once

#include "base/names.h"

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    int (*run)(int count, char **arguments);

    // For its own help.
    const char *description;
    const char *examples[3]; // without the program's name
    const char *options;     // those that matter most to it, separated by spaces
};

struct commands {
    const struct command *at;
    int count;
};

struct commands commands_all(void);
