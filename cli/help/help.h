// `dnnprobe help` and `--help`.
#pragma once

#include "commands.h"

// Returns the exit code.
int help_print(struct commands commands, int count, char **arguments);
