// The table of commands, which dispatch, the manual and completion all read.
#pragma once

#include "base/names.h"

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    int (*run)(int count, char **arguments);
};

struct commands {
    const struct command *at;
    int count;
};

struct commands commands_all(void);
