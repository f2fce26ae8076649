// The table of commands, which dispatch, the manual and completion all read.
#pragma once

#include "base/names.h"

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    int (*run)(int count, char **arguments);
};

struct names commands_names(void);
const struct command *commands_at(int index);
